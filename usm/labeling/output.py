"""The labels as a file: a row for each row of the input, in order."""

from collections import Counter
from collections.abc import Container, Iterator
from typing import Any

from usm.data.files.columns import Columns
from usm.data.files.formats.chat import is_chat
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.dataset import Dataset
from usm.data.rows.proposals import LABEL_SOURCE, MODEL_LABELLED
from usm.data.rows.row import Row
from usm.data.rows.writing import unreserved_names, write_rows
from usm.data.text.decorations.options import AnswerOptions
from usm.labeling.replies import equation_text
from usm.labeling.teacher import Teacher
from usm.observer import Observer
from usm.storage.location import Location

_NOT_ASKED = "not asked yet"
_LABEL_COLUMNS = (
    *("equation", "answer", "agreement", "samples", "proposals"),
    *(LABEL_SOURCE, "label_model", "reason"),
)


def write_labels(
    dataset: Dataset, pool: Container[str], teacher: Teacher, out: Location, observer: Observer
) -> dict[str, Any]:
    """`pool` has the texts that are to be asked about. Return counts of the rows.

    `reasons` counts the rows that were asked about and have no label.
    """
    first = ["id", "text", "options"] if dataset.has_options else ["id", "text"]
    kept = _kept_columns(dataset)
    counts = {"rows": dataset.count, "labelled": 0, "unfinished": 0}
    reasons: Counter[str] = Counter()
    is_sheet = out.suffix != ".jsonl"

    def rows() -> Iterator[dict[str, Any]]:
        with observer.task("writing", dataset.count) as advance:
            for done, row in enumerate(dataset, start=1):
                cells: dict[str, Any] = dict.fromkeys([*first, *_LABEL_COLUMNS])
                cells |= {"id": row.id, "text": row.text, "samples": 0, "proposals": []}
                cells |= {LABEL_SOURCE: MODEL_LABELLED, "label_model": teacher.settings.model}
                if row.problem and row.text in pool:
                    label, is_finished = _label(row, teacher)
                    cells |= label
                    counts["labelled"] += cells["equation"] is not None
                    counts["unfinished"] += not is_finished
                    if cells["reason"] not in (None, _NOT_ASKED):
                        reasons[cells["reason"]] += 1
                else:
                    cells["reason"] = _why_not_asked(row)
                if row.problem and (options := row.problem.options):
                    cells["options"] = _in_one_cell(options) if is_sheet else dict(options)
                if is_sheet:
                    # Semicolons part the proposals, so commas must part a system's equations.
                    proposals = (text.replace(";", ",") for text in cells["proposals"])
                    cells["proposals"] = "; ".join(proposals) or None
                # A chat cell is dropped: reading the output would take its reply for a label.
                yield cells | {
                    kept[name]: cell
                    for name, cell in row.record.fields.items()
                    if name in kept and not is_chat({name: cell})
                }
                advance(done)

    write_rows(out, rows(), [*first, *_LABEL_COLUMNS, *kept.values()])
    return counts | {"reasons": dict(reasons.most_common())}


def _label(row: Row, teacher: Teacher) -> tuple[dict[str, Any], bool]:
    assert row.problem
    vote = teacher.vote(row.problem)
    cells: dict[str, Any] = {"samples": vote.samples, "agreement": vote.agreement}
    cells["proposals"] = [equation_text(proposal, row.problem) for proposal in vote.proposals]
    if winner := vote.winner:
        cells["equation"] = equation_text(winner, row.problem)
        cells["answer"] = answer_cell(winner.answer)
    else:
        cells["reason"] = vote.reason or teacher.journal.failure(row.text) or _NOT_ASKED
    return cells, vote.is_finished


def _why_not_asked(row: Row) -> str | None:
    if not row.problem:
        return row.reason
    return "it is one of the examples" if row.problem.quantities else "the text has no quantity"


def _kept_columns(dataset: Dataset) -> dict[str, str]:
    """Map each input column that is copied to its name in the output.

    Columns that have a role, or would have one when the output is read, are left out. So the
    user's own labels are never taken for the model's.
    """
    others = [name for name in dataset.names if name not in dataset.roles]
    kept = [name for name in others if not Columns().layout([name]).roles]
    return unreserved_names(kept, _LABEL_COLUMNS)


def _in_one_cell(options: AnswerOptions) -> str:
    return "\n".join(
        f"({label}) {text}" if label.isalnum() and not "①" <= label <= "⑧" else f"{label} {text}"
        for label, text in options
    )
