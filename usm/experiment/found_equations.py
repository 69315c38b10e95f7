"""What a run tells of its answer keys, and the sheet with the equation that it found for each."""

from collections.abc import Iterator, Sequence
from typing import Any

from usm.data.rows.answer_text import answer_cell
from usm.data.rows.proposals import LABEL_SOURCE, MODEL_LABELLED
from usm.data.rows.row import Row
from usm.data.rows.writing import write_rows
from usm.equations.solving import answer_of
from usm.equations.tree import ARITHMETIC, fill
from usm.inference.decoding import Solution
from usm.method.answer_keys.choosing import Choice, choose_equations
from usm.method.stages.inputs import Inputs
from usm.nn.spec import SolverSpec
from usm.storage.location import Location
from usm.storage.results import KeysSummary

_COLUMNS = ("id", "text", "answer", "equation", "steps", "confidence", LABEL_SOURCE, "place")


def describe_keys(inputs: Inputs) -> KeysSummary:
    vocabulary = inputs.solver.vocabulary
    return {
        "searched": len(inputs.data.keyed),
        "with_equation": sum(bool(label.candidates) for label in inputs.keys.labels),
        "left_out_as_wrong": [inputs.data.keyed[place].id for place in inputs.keys.wrong],
        "constants": vocabulary.numbers,
        "school_operators": vocabulary.operators[len(ARITHMETIC) :],
    }


def write_found_equations(
    target: Location, inputs: Inputs, spec: SolverSpec, held_out: Sequence[Row]
) -> None:
    """Write the keys that were trained on and those that were held out, in their rows' order."""
    others = [row for row in held_out if row.is_key and row.problem]
    labels = [*inputs.keys.labels, *inputs.read_keys(others).labels]
    chosen = zip([*inputs.data.keyed, *others], choose_equations(inputs, spec, labels), strict=True)
    in_order = sorted(chosen, key=lambda pair: (pair[0].record.origin, pair[0].record.number))
    write_rows(target, _sheet(in_order), _COLUMNS)


def _sheet(chosen: list[tuple[Row, Choice]]) -> Iterator[dict[str, Any]]:
    for row, choice in chosen:
        assert row.problem and row.answer is not None
        solution = Solution()
        if choice.equation:
            equation = fill(choice.equation, row.problem.values)
            solution = Solution.of(equation, answer_of(equation), choice.confidence)
        yield {
            "id": row.id,
            "text": row.text,
            "answer": answer_cell(row.answer),
            "equation": solution.equation,
            "steps": "; ".join(solution.steps) or None,
            "confidence": solution.confidence and round(solution.confidence, 4),
            LABEL_SOURCE: solution.equation and MODEL_LABELLED,
            "place": row.place,
        }
