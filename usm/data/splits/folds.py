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
    """The other labels leave no trace: their variants go with them."""
    labeled = list(compress(data.labeled, is_kept))
    own = {each.problem.text for each in variants_of(labeled, config.data, config.seed)}
    varied = [each for each in data.streams.get("variant", ()) if each.problem.text in own]
    return replace(
        data,
        labeled=labeled,
        rows=list(compress(data.rows, is_kept)),
        is_fresh=data.is_fresh[np.concatenate([is_kept, np.ones(len(data.pool), dtype=bool)])],
        streams=data.outside | ({"variant": varied} if varied else {}),
    )


def with_withheld_labels(parts: Split) -> TrainingData:
    """For a teacher alone: their problems are still in the pool. The streams stay as they are."""
    data, rows = parts.training, parts.withheld
    more = examples_of(rows)
    own, pool = np.split(data.is_fresh, [len(data.labeled)])
    return replace(
        data,
        labeled=[*data.labeled, *more],
        rows=[*data.rows, *rows],
        is_fresh=np.concatenate([own, np.zeros(len(more), dtype=bool), pool]),
    )


def folds(data: TrainingData, count: int, config: Config) -> Iterator[TrainingData]:
    """Yield the data with each share of the labels in turn as its validation set.

    Copies of a problem stay together, and leave the pool. Too few labels give fewer folds.
    """
    keys = [twin_keys(row.problem).exact for row in data.held_out_in_turn if row.problem]
    labeled_keys = [twin_keys(each.problem).exact for each in data.labeled]
    distinct = sorted(set(keys))
    random.Random(derive_seed(config.seed, "folds")).shuffle(distinct)
    for fold in range(min(count, len(distinct))):
        held_out = set(distinct[fold::count])
        rest = with_labels(data, [key not in held_out for key in labeled_keys], config)
        valid = list(compress(data.held_out_in_turn, (key in held_out for key in keys)))
        if rest.labeled:
            yield replace(_without_answers_to(held_out, rest), valid=valid)


def _without_answers_to(keys: set[int], data: TrainingData) -> TrainingData:
    """Take out of the pool the copies of these problems that have an answer or a proposal."""
    table = data.pool.table
    is_answered = np.array(table["given"].is_valid())
    is_answered[list(data.proposals)] = True
    is_kept = ~(is_answered & np.isin(table["exact"].to_numpy(), list(keys)))
    places = np.cumsum(is_kept) - 1
    return replace(
        data,
        pool=Pool(table.filter(is_kept)),
        is_fresh=data.is_fresh[np.concatenate([np.ones(len(data.labeled), dtype=bool), is_kept])],
        proposals={int(places[at]): votes for at, votes in data.proposals.items() if is_kept[at]},
    )
