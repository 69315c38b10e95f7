"""A run's training data with only some of its labels."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from usm.config.settings import Config
from usm.data.splits import TrainingData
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
