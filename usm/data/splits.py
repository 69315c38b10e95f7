"""Divides the rows that were read into labeled, pool, validation and test problems."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from usm.data.problem import Example, Language, Problem
from usm.data.reading import Dataset, Row
from usm.data.twins import exact_key
from usm.errors import DataError
from usm.hashing import derive_seed, fingerprint
from usm.settings import DataSettings


@dataclass(frozen=True)
class TrainingData:
    """All that the method may see: no test problem, and no label of the pool."""

    labeled: list[Example]
    pool: list[Problem]
    valid: list[Row]
    language: Language
    corpus: list[Problem]  # to pretrain on: labeled and pool, less copies of held-out problems

    @cached_property
    def valid_problems(self) -> list[Problem]:
        return [row.problem for row in self.valid if row.problem]

    @cached_property
    def valid_examples(self) -> list[Example]:
        return _examples(self.valid)

    @cached_property
    def labeled_fingerprint(self) -> str:
        """Covers the validation rows too."""
        labeled = [(each.problem.text, each.equation) for each in self.labeled]
        return fingerprint(labeled, [(row.text, row.equation, row.answer) for row in self.valid])

    @cached_property
    def pool_fingerprint(self) -> str:
        return fingerprint([problem.text for problem in self.pool])


@dataclass(frozen=True)
class Split:
    """`hidden` holds the pool's rows, in its order, for diagnostics alone."""

    training: TrainingData
    hidden: list[Row]
    test: list[Row]
    notes: list[str]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "labeled": len(self.training.labeled),
            "unlabeled": len(self.training.pool),
            "valid": len(self.training.valid),
            "test": len(self.test),
        }


def split(datasets: Mapping[str, Dataset], settings: DataSettings, seed: int) -> Split:
    """`datasets` has `train`, and any of `valid`, `test` and `unlabeled`."""
    if "train" not in datasets:
        raise DataError("Other data files are set, but data.train is not. Name a labeled file.")
    rows = {role: dataset.rows for role, dataset in datasets.items()}
    for role in {"valid", "test"} & set(rows):
        require_answers(datasets[role])
    solved = [row for row in rows["train"] if row.equation is not None]
    random.Random(derive_seed(seed, "labels")).shuffle(solved)
    # One order for every ratio, so that a smaller share lies within a larger one.
    budget = round(settings.label_ratio * len(solved))
    labeled, valid = solved[:budget], rows.get("valid")
    if valid is None:
        labeled, valid = _carve(labeled, settings.valid_share)
    if not labeled or not valid:
        raise DataError(
            f"{datasets['train'].source} has {len(solved)} rows with a usable equation, of which "
            f"data.label_ratio={settings.label_ratio} keeps {budget}: "
            "too few to train and validate "
            "on. `usm data check` shows how the file is read."
        )
    test = rows.get("test", [])
    brought = [row for row in rows["train"] if row.equation is None] + rows.get("unlabeled", [])
    brought, notes = _without_copies(brought, [*valid, *test])
    hidden = solved[budget:] + brought
    examples = _examples(labeled)
    pool = [row.problem for row in hidden if row.problem]
    language = main_language([each.problem for each in examples])
    corpus = pretraining_corpus([*labeled, *hidden], [*valid, *test])
    return Split(TrainingData(examples, pool, valid, language, corpus), hidden, test, notes)


def main_language(problems: list[Problem]) -> Language:
    return Counter(problem.language for problem in problems).most_common(1)[0][0]


def pretraining_corpus(rows: list[Row], held_out: list[Row]) -> list[Problem]:
    return [row.problem for row in _without_copies(rows, held_out)[0] if row.problem]


def require_answers(dataset: Dataset) -> None:
    if all(row.answer is None for row in dataset.rows):
        raise DataError(
            f"{dataset.source} has no answer or equation to score against. Add either column."
        )


def _examples(rows: list[Row]) -> list[Example]:
    return [Example(row.problem, row.equation) for row in rows if row.problem and row.equation]


def _carve(rows: list[Row], share: float) -> tuple[list[Row], list[Row]]:
    """Hold out evenly spaced rows, so that the validation sets are nested too."""
    held = {1 + int(count / share) for count in range(len(rows))}
    return (
        [row for place, row in enumerate(rows) if place not in held],
        [row for place, row in enumerate(rows) if place in held],
    )


def _without_copies(rows: list[Row], held_out: list[Row]) -> tuple[list[Row], list[str]]:
    """Return the rows that have a readable text which is no copy of a held-out one."""
    keys = {exact_key(row.problem) for row in held_out if row.problem}
    kept: list[Row] = []
    copies: list[Row] = []
    for row in rows:
        if row.problem:
            (copies if exact_key(row.problem) in keys else kept).append(row)
    if not copies:
        return kept, []
    ids = ", ".join(row.id for row in copies[:10]) + (", ..." if len(copies) > 10 else "")
    note = f"{len(copies):,} copies of validation or test problems were kept out of the pool"
    return kept, [f"{note} (ids {ids})."]
