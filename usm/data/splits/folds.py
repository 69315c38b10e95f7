"""A run's training data with fewer or more labels."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from usm.config.settings import Config
from usm.data.splits.pool import Pool
from usm.data.splits.streams import variants_of
from usm.data.splits.training_data import Split, TrainingData, examples_of
from usm.data.text.twins import twin_keys
from usm.hashing import derive_seed


def with_labels(data: TrainingData, is_kept: Sequence[bool], config: Config) -> TrainingData:
    """Keep some of the labeled rows, and the variants of those alone."""
    rows = list(compress(data.rows, is_kept))
    texts = {
        variant.problem.text for variant in variants_of(examples_of(rows), config.data, config.seed)
    }
    varied = [
        variant for variant in data.streams.get("variant", ()) if variant.problem.text in texts
    ]
    return replace(
        data,
        rows=rows,
        not_in_valid_or_test=data.not_in_valid_or_test[
            np.concatenate([is_kept, np.ones(len(data.pool), dtype=bool)])
        ],
        streams=data.outside | ({"variant": varied} if varied else {}),
    )


def with_withheld_labels(parts: Split) -> TrainingData:
    """Add the hidden labels. Their problems stay in the pool, so train only a teacher on this."""
    data, rows = parts.training, parts.withheld
    of_rows, pool = np.split(data.not_in_valid_or_test, [len(data.rows)])
    return replace(
        data,
        rows=[*data.rows, *rows],
        not_in_valid_or_test=np.concatenate([of_rows, np.zeros(len(rows), dtype=bool), pool]),
    )


def folds(data: TrainingData, count: int, config: Config) -> Iterator[TrainingData]:
    """Yield the data with each share of the labels in turn as its validation set.

    Copies of a problem stay together. Too few labels give fewer folds.
    """
    keys = [twin_keys(row.problem).exact for row in data.cross_validation_rows if row.problem]
    labeled_keys = [twin_keys(problem).exact for problem in data.problems]
    distinct = sorted(set(keys))
    random.Random(derive_seed(config.seed, "folds")).shuffle(distinct)
    for fold in range(min(count, len(distinct))):
        held_out = set(distinct[fold::count])
        rest = with_labels(data, [key not in held_out for key in labeled_keys], config)
        valid = list(compress(data.cross_validation_rows, (key in held_out for key in keys)))
        if rest.rows:
            yield replace(_without_proposals_for(held_out, rest), valid=valid)


def _without_proposals_for(keys: set[int], data: TrainingData) -> TrainingData:
    """Take out of the pool the copies of these problems that have a proposal."""
    table = data.pool.table
    is_proposed = np.isin(np.arange(len(table)), list(data.proposals))
    is_kept = ~(is_proposed & np.isin(table["exact"].to_numpy(), list(keys)))
    places = np.cumsum(is_kept) - 1
    return replace(
        data,
        pool=Pool(table.filter(is_kept)),
        not_in_valid_or_test=data.not_in_valid_or_test[
            np.concatenate([np.ones(len(data.rows), dtype=bool), is_kept])
        ],
        proposals={int(places[at]): votes for at, votes in data.proposals.items() if is_kept[at]},
    )
