"""A run's training data with fewer or more labels."""

import random
from collections.abc import Iterator
from dataclasses import replace

from usm.config.settings import Config
from usm.data.rows.row import Row
from usm.data.splits.pool import Pool, exact_keys, without
from usm.data.splits.streams import variants_of
from usm.data.splits.training_data import TrainingData, examples_of
from usm.hashing import derive_seed


def with_labels(data: TrainingData, rows: list[Row], config: Config) -> TrainingData:
    """Keep these of the labeled rows, and the variants of those alone."""
    streams = dict(data.streams)
    if varied := streams.pop("variant", None):
        made = variants_of(examples_of(rows), config.data, config.seed)
        texts = {variant.problem.text for variant in made}
        if kept := [variant for variant in varied if variant.problem.text in texts]:
            streams["variant"] = kept
    return replace(data, rows=rows, streams=streams)


def with_hidden_labels(data: TrainingData, rows: list[Row]) -> TrainingData:
    """Move these rows of the pool to the labeled ones."""
    pool = Pool(without(data.pool.table, exact_keys(rows)))
    return replace(data, rows=[*data.rows, *rows], pool=pool)


def folds(data: TrainingData, count: int, config: Config) -> Iterator[TrainingData]:
    """Yield the data with each share of the labels in turn as its validation set.

    Copies of a problem stay together, and no proposal gives one away. Too few labels give fewer
    folds.
    """
    keys = sorted(exact_keys(data.cross_validation_rows)) if count else []
    random.Random(derive_seed(config.seed, "folds")).shuffle(keys)
    for fold in range(min(count, len(keys))):
        held_out = set(keys[fold::count])
        if rows := [row for row in data.rows if row.twin_keys.exact not in held_out]:
            valid = [row for row in data.cross_validation_rows if row.twin_keys.exact in held_out]
            pool = Pool(without(data.pool.table, held_out & data.votes.keys()))
            yield replace(with_labels(data, rows, config), valid=valid, pool=pool)
