"""Divides the labeled rows: to learn from, to validate on, to test on, or to hide."""

import random
from collections.abc import Callable, Sequence
from itertools import compress
from operator import not_
from typing import NamedTuple

from usm.config.settings import DataSettings
from usm.data.rows.row import Row, scored_rows
from usm.data.splits.corrections import correct
from usm.data.splits.pool import copies_note, is_copy, pack_rows
from usm.data.splits.sources import Source, Sources, in_role
from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys
from usm.errors import DataError
from usm.hashing import derive_seed

IsLearned = Callable[[Problem | None], bool]
"""Says whether the model that training starts from has learned a problem's label."""


class Labels(NamedTuple):
    train: Sequence[Row] = ()  # with an equation, or with an answer key alone
    valid: Sequence[Row] = ()
    withheld: Sequence[Row] = ()  # by `data.label_ratio`
    without_equation: Sequence[Row] = ()  # labeled, but in the pool
    test: Sequence[Row] = ()
    added: Sequence[Row] = ()  # the new problems of `data.added`
    copies: Sequence[Row] = ()  # of training rows, and so kept out of validation
    learned: int = 0  # test problems that are left out


def divide_labels(
    sources: Sources, settings: DataSettings, seed: int, is_learned: IsLearned
) -> tuple[Labels, list[str]]:
    """Return the divided rows, corrected by `data.added`, and notes for the user."""
    labels = Labels()
    notes: list[str] = []
    if has_labels(sources, settings) or not in_role(sources, "proposed"):
        labels = _divide_training_file(sources, settings, seed, is_learned)
    if "valid" in sources:
        valid, _ = _unseen(sources["valid"], "valid", is_learned, notes)
        labels = labels._replace(valid=valid)
    if "test" in sources:
        test, learned = _unseen(sources["test"], "test", is_learned, notes)
        labels = labels._replace(test=test, learned=learned)

    if "unlabeled" in sources:
        labels = _with_more_keys(labels, sources, settings, seed, is_learned, notes)

    added = [
        row
        for source in in_role(sources, "added")
        for row in (*source.keys(settings), *source.rows)
    ]
    corrected, added, changed = correct([*labels.train, *labels.valid], added)
    train, with_copies = corrected[: len(labels.train)], corrected[len(labels.train) :]
    keys = {twin_keys(row.problem).exact for row in train if row.problem}
    is_own = [not row.problem or twin_keys(row.problem).exact not in keys for row in with_copies]
    valid, copies = (
        list(compress(with_copies, is_own)),
        list(compress(with_copies, map(not_, is_own))),
    )
    if changed:
        notes.append(f"data.added corrects {changed:,} labels.")
    if copies:
        notes.append(f"{len(copies):,} copies of labeled problems were kept out of validation.")
    return labels._replace(train=train, valid=valid, added=added, copies=copies), notes


def has_labels(sources: Sources, settings: DataSettings) -> bool:
    return "train" in sources and bool(sources["train"].rows or sources["train"].keys(settings))


def _unseen(
    source: Source, role: str, is_learned: IsLearned, notes: list[str]
) -> tuple[list[Row], int]:
    """Return the rows to score on, and the count of learned ones. Note what is left out."""
    scored = scored_rows(source.name, source.rows)
    unseen = [row for row in scored if not is_learned(row.problem)]
    for cause, count in {
        "have no label": len(source.rows) - len(scored),
        "were learned by the model of training.start_from": len(scored) - len(unseen),
    }.items():
        if count:
            notes.append(f"{count:,} rows of data.{role} {cause}, and are not scored.")
    return unseen, len(scored) - len(unseen)


def _divide_training_file(
    sources: Sources, settings: DataSettings, seed: int, is_learned: IsLearned
) -> Labels:
    """Rows that cannot be learned from still validate, since a model will meet their like."""
    if "train" not in sources:
        raise DataError("Other data files are set, but data.train is not. Name a labeled file.")
    file = sources["train"]
    solved = [*_hiding_equations(file.rows, settings.equation_ratio, seed), *file.keys(settings)]
    others = [row for row in file.without_equation if not (row.is_key and settings.use_answers)]
    for rows in (solved, others):
        random.Random(derive_seed(seed, "labels")).shuffle(rows)
    # One order for every ratio, so that a smaller share lies within a larger one.
    budget = round(settings.label_ratio * len(solved))
    if budget < (1 if "valid" in sources else 2):
        label = "equation or answer" if settings.use_answers else "equation"
        cure = "`usm data check` shows how the file is read."
        if any(row.is_key for row in others):
            cure = "To learn from its answer keys, set data.use_answers=true."
        raise DataError(
            f"{file.name} has {len(solved)} rows with a usable {label}, of which "
            f"data.label_ratio={settings.label_ratio} keeps {budget}: too few to train and "
            f"validate on. {cure}"
        )
    labeled, others = solved[:budget], others[: round(settings.label_ratio * len(others))]
    if "valid" in sources:
        return Labels(labeled, [], solved[budget:], others)
    labeled, valid = _carve(labeled, settings.valid_share, is_learned)
    others, more = _carve(others, settings.valid_share, is_learned)
    return Labels(labeled, [*valid, *more], solved[budget:], others)


def _hiding_equations(rows: Sequence[Row], ratio: float, seed: int) -> list[Row]:
    """Leave all but this share of the rows their answer alone."""
    order = random.Random(derive_seed(seed, "equations")).sample(range(len(rows)), len(rows))
    hidden = set(order[round(ratio * len(rows)) :])
    return [row.as_key() if place in hidden else row for place, row in enumerate(rows)]


def _with_more_keys(
    labels: Labels,
    sources: Sources,
    settings: DataSettings,
    seed: int,
    is_learned: IsLearned,
    notes: list[str],
) -> Labels:
    """The answer keys of `data.unlabeled` are labels too."""
    keys = sources["unlabeled"].keys(settings)
    held_out = pack_rows([*labels.valid, *labels.test] if keys else [])
    new = list(compress(keys, ~is_copy(pack_rows(keys), held_out)))
    notes += copies_note(pack_rows(keys), held_out, "training")
    random.Random(derive_seed(seed, "labels")).shuffle(new)
    train, valid = (
        (new, []) if "valid" in sources else _carve(new, settings.valid_share, is_learned)
    )
    return labels._replace(train=[*labels.train, *train], valid=[*labels.valid, *valid])


def _carve(rows: list[Row], share: float, is_learned: IsLearned) -> tuple[list[Row], list[Row]]:
    """Hold out evenly spaced rows, so that the validation sets are nested too."""
    unseen = [place for place, row in enumerate(rows) if not is_learned(row.problem)]
    turns = (1 + int(count / share) for count in range(len(unseen)))
    held = {unseen[turn] for turn in turns if turn < len(unseen)}
    return (
        [row for place, row in enumerate(rows) if place not in held],
        [row for place, row in enumerate(rows) if place in held],
    )
