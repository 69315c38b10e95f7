"""What a run tells of its answer keys, and the sheet with the equation that it found for each."""

from collections.abc import Iterator
from typing import Any

from usm.data.rows.answer_text import answer_cell
from usm.data.rows.proposals import LABEL_SOURCE, MODEL_LABELLED
from usm.data.rows.row import Row
from usm.data.rows.writing import write_rows
from usm.data.splits.split import Split
from usm.equations.solving import answer_of
from usm.equations.tree import ARITHMETIC, fill
from usm.experiment.run_folder import RunFolder
from usm.inference.decoding import Solution
from usm.method.answer_keys.choosing import Choice, choose_equations
from usm.method.pipeline import Pipeline
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel
from usm.storage.location import Files
from usm.storage.results import EQUATIONS, KeysSummary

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


def equations_file(
    pipeline: Pipeline, model: TrainedModel, parts: Split, folder: RunFolder
) -> Files:
    """The keys that were trained on and those that were held out, in their rows' order."""
    inputs = pipeline.inputs_of(model)
    if not inputs.data.keyed:
        return {}
    others = [row for row in (*inputs.data.valid, *parts.copies) if row.is_key]
    labels = [*inputs.keys.labels, *inputs.read_keys(others).labels]
    choices = choose_equations(inputs, model.parts.spec, labels)
    chosen = zip([*inputs.data.keyed, *others], choices, strict=True)
    in_order = sorted(chosen, key=lambda pair: (pair[0].record.origin, pair[0].record.number))
    return folder.drafted(EQUATIONS, lambda file: write_rows(file, _sheet(in_order), _COLUMNS))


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
