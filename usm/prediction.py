"""A saved model applied to a whole file."""

from typing import Any

from usm.data.reading import Dataset
from usm.data.splits import require_answers
from usm.evaluation.analysis import analyse
from usm.evaluation.decoding import Solution
from usm.evaluation.metrics import accuracies, grade_all, problems_of
from usm.model import Model
from usm.observer import Observer


def predict(model: Model, dataset: Dataset, observer: Observer) -> list[dict[str, Any]]:
    """Return a row for each row, in order: the user's columns, then the solution's.

    Where the file has a column of the same name, it is kept, as `given_NAME`.
    """
    ours = Solution().to_dict()
    taken = {name.casefold() for row in dataset.rows for name in row.record.fields} | set(ours)

    def kept(name: str) -> str:
        if name.casefold() in ours:
            while name.casefold() in taken:
                name = f"given_{name}"
        return name

    sheets = {row.record.sheet for row in dataset.rows}
    return [
        ({"sheet": row.record.sheet} if len(sheets) > 1 else {})
        | {kept(name): cell for name, cell in row.record.fields.items()}
        | solution.to_dict()
        for row, solution in zip(dataset.rows, _solve(model, dataset, observer), strict=True)
    ]


def evaluate(model: Model, dataset: Dataset, observer: Observer) -> dict[str, Any]:
    require_answers(dataset)
    rows, solutions = dataset.rows, _solve(model, dataset, observer)
    ungradable = sum(not row.problem or row.answer is None for row in rows)
    return (
        accuracies(grade_all(rows, solutions))
        | {"ungradable": ungradable}
        | analyse(rows, solutions)
    )


def _solve(model: Model, dataset: Dataset, observer: Observer) -> list[Solution]:
    with observer.task("solving", len(dataset.rows)) as advance:
        return model.solve_problems(problems_of(dataset.rows), advance)
