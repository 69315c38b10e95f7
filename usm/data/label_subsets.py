"""A run's training data with fewer or more labels."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from usm.config.settings import Config
from usm.data.problem import Example
from usm.data.splits import Split, TrainingData
from usm.data.streams import variants_of
from usm.data.twins import twin_keys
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
    more = [Example(row.problem, row.equation) for row in rows if row.problem and row.equation]
    own, pool = np.split(data.is_fresh, [len(data.labeled)])
    return replace(
        data,
        labeled=[*data.labeled, *more],
        rows=[*data.rows, *rows],
        is_fresh=np.concatenate([own, np.zeros(len(more), dtype=bool), pool]),
    )


def folds(data: TrainingData, count: int, config: Config) -> Iterator[TrainingData]:
    """Yield the data with each share of the labels in turn as its validation set.

    Copies of a problem stay together. Too few labels give fewer folds, and one label none.
    """
    keys = [twin_keys(each.problem).exact for each in data.labeled]
    distinct = sorted(set(keys))
    if not count or len(distinct) < 2:
        return
    random.Random(derive_seed(config.seed, "folds")).shuffle(distinct)
    fold_of = {key: place % count for place, key in enumerate(distinct)}
    for fold in range(min(count, len(distinct))):
        is_held_out = [fold_of[key] == fold for key in keys]
        rest = with_labels(data, [not each for each in is_held_out], config)
        yield replace(rest, valid=list(compress(data.rows, is_held_out)))
