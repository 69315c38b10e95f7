"""Divides labeled rows: to learn from, to validate on, or to hide."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from usm.config.settings import DataSettings
from usm.data.rows.row import Row
from usm.data.splits.sources import Source
from usm.data.text.problem import Problem
from usm.errors import DataError
from usm.hashing import derive_seed

IsLearned = Callable[[Problem | None], bool]
"""Says whether the model that training starts from has learned a problem's label."""


def within_budget(
    file: Source, settings: DataSettings, seed: int
) -> tuple[list[Row], list[Row], list[Row]]:
    """Return the labels that `data.label_ratio` keeps, those that it hides, and as large a share
    of the unusable rows. One order serves every ratio, so a smaller share lies within a larger.
    """
    rows = shuffled(_hiding_equations(file.rows, settings.equation_ratio, seed), seed)
    budget = round(settings.label_ratio * len(rows))
    unusable = shuffled(file.unusable, seed)[: round(settings.label_ratio * len(file.unusable))]
    return rows[:budget], rows[budget:], unusable


def too_few_labels(file: Source, settings: DataSettings, kept: int) -> DataError:
    label = "equation or answer" if settings.use_answers else "equation"
    cure = "`usm data check` shows how the file is read."
    if file.tally.counts["answer_only"] and not settings.use_answers:
        cure = "To learn from its answer keys, set data.use_answers=true."
    return DataError(
        f"{file.name} has {len(file.rows)} rows with a usable {label}, of which "
        f"data.label_ratio={settings.label_ratio} keeps {kept}: too few to train and "
        f"validate on. {cure}"
    )


def shuffled(rows: Sequence[Row], seed: int) -> list[Row]:
    random.Random(derive_seed(seed, "labels")).shuffle(rows := list(rows))
    return rows


def validation_part(rows: Sequence[Row], share: float, is_learned: IsLearned) -> set[int]:
    """Return the places of evenly spaced rows, so that the validation sets are nested too."""
    unseen = [place for place, row in enumerate(rows) if not is_learned(row.problem)]
    turns = (1 + int(count / share) for count in range(len(unseen)))
    return {unseen[turn] for turn in turns if turn < len(unseen)}


def corrected(rows: Sequence[Row], added: Sequence[Row]) -> list[Row]:
    """Give every copy of a problem the label that was added last, unless it has that label."""
    places = defaultdict(list)
    for place, row in enumerate(rows):
        if row.problem:
            places[row.twin_keys.exact].append(place)
    result = list(rows)
    for row in added:
        for place in places[row.twin_keys.exact]:
            was = rows[place]
            is_same = row.equation == was.equation if row.equation else row.answer == was.answer
            result[place] = was if is_same and not was.disagrees else row
    return result


def _hiding_equations(rows: Sequence[Row], ratio: float, seed: int) -> list[Row]:
    """Leave all but this share of the equations their answer alone. The other rows follow."""
    solved = [row for row in rows if row.equation]
    order = random.Random(derive_seed(seed, "equations")).sample(range(len(solved)), len(solved))
    for place in order[round(ratio * len(solved)) :]:
        solved[place] = solved[place].as_key()
    return solved + [row for row in rows if not row.equation]
