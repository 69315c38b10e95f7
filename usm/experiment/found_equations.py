"""The sheet with the equation that a run's model takes each answer key's problem to mean."""

from typing import Any

from usm.data.rows.answer_text import answer_cell
from usm.data.rows.proposals import LABEL_SOURCE, MODEL_LABELLED
from usm.data.rows.row import Row
from usm.data.rows.writing import write_rows
from usm.data.splits.split import Split
from usm.equations.solving import answer_of
from usm.equations.tree import fill
from usm.inference.decoding import Solution
from usm.method.answer_keys.choosing import Choice, choose_equations
from usm.method.answer_keys.stage import read_keys
from usm.method.stages.inputs import Inputs
from usm.nn.spec import SolverSpec
from usm.storage.location import Location

_COLUMNS = ("id", "text", "answer", "equation", "steps", "confidence", LABEL_SOURCE, "place")


def write_equations(file: Location, inputs: Inputs, spec: SolverSpec, parts: Split) -> None:
    """The keys that were trained on and those that were held out, in their rows' order."""
    held_out = [row for row in (*inputs.data.valid, *parts.copies) if row.is_key]
    labels = inputs.labels_from("key")
    labels += read_keys(held_out, inputs.branch, inputs.untrained, inputs.runner)
    choices = choose_equations(inputs, spec, labels)
    chosen = zip([*inputs.data.keyed, *held_out], choices, strict=True)
    in_order = sorted(chosen, key=lambda pair: (pair[0].record.origin, pair[0].record.number))
    write_rows(file, (_cells(row, choice) for row, choice in in_order), _COLUMNS)


def _cells(row: Row, choice: Choice) -> dict[str, Any]:
    assert row.problem and row.answer is not None
    solution = Solution()
    if choice.equation:
        equation = fill(choice.equation, row.problem.values)
        solution = Solution.of(equation, answer_of(equation), choice.confidence)
    return {
        "id": row.id,
        "text": row.text,
        "answer": answer_cell(row.answer),
        "equation": solution.equation,
        "steps": "; ".join(solution.steps) or None,
        "confidence": solution.confidence and round(solution.confidence, 4),
        LABEL_SOURCE: solution.equation and MODEL_LABELLED,
        "place": row.place,
    }
