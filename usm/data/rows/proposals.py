"""Labels that a machine or a crowd proposed, several for a problem. None of them is gold."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from usm.data.files.cells import cell_text
from usm.data.files.columns import Layout
from usm.data.rows.dataset import Dataset
from usm.data.rows.labels import Conventions, read_labels
from usm.data.rows.row import Row
from usm.equations.answer import Compound, as_asked, same_answer
from usm.equations.tree import Expression, Operation
from usm.errors import DataError

LABEL_SOURCE, MODEL_LABELLED = "label_source", "model-labelled"
MOST_PROPOSALS = 100  # in a row

_ALL_IN_ONE = "proposals"
_NUMBERED = re.compile(r"(equation|answer|proposal)[ _-]?[0-9]{1,3}", re.I)


class Proposal(NamedTuple):
    """`equation` has slots. It is None where just an answer was proposed."""

    answer: Fraction | Compound
    equation: Expression | None


class Votes(NamedTuple):
    """The proposals that give one answer: how many, and their commonest equation."""

    size: int
    answer: Fraction | Compound
    equation: Expression | None


def require_gold(name: str, row: Row) -> None:
    """Refuse a proposal where it would be taken for the truth."""
    is_marked = cell_text(row.record.fields.get(LABEL_SOURCE)) == MODEL_LABELLED
    if is_marked and row.answer is not None:
        raise DataError(
            f"{name}, {row.place}: its label is {MODEL_LABELLED}, so it cannot count as gold. "
            f"Train on the file as data.proposed, or empty {LABEL_SOURCE} in rows that you checked."
        )


def require_gold_rows(dataset: Dataset) -> None:
    for row in dataset if LABEL_SOURCE in dataset.names else ():
        require_gold(dataset.source, row)


def take_proposals(row: Row, dataset: Dataset) -> list[Proposal]:
    """Return the row's proposals, and give the row the first usable one as its label.

    The row also gets a warning if another proposal cannot be read.
    """
    if row.problem is None:
        return []
    cells = _proposed_cells(row.record.fields, dataset.columns.layout(row.record.fields))
    if len(cells) > MOST_PROPOSALS:
        row.reason = f"it is over the limit of {MOST_PROPOSALS} proposals"
        return []
    if not cells:
        return [_proposal(row)] if row.answer is not None and not row.reason else []
    conventions, read = Conventions(dataset.decimal_mark(row)), {}
    for cell, role in cells:
        if (cell_text(cell), role) not in read:
            read[cell_text(cell), role] = parsed = Row(row.record, row.id, row.text, row.problem)
            read_labels(parsed, conventions, **{role: cell})
    rows = [read[cell_text(cell), role] for cell, role in cells]
    usable = [parsed for parsed in rows if parsed.answer is not None and not parsed.reason]
    first = (usable or rows)[0]
    row.equation, row.value, row.answer = first.equation, first.value, first.answer
    row.reason = first.reason
    faults = filter(None, (parsed.reason or parsed.warning for parsed in rows))
    row.warning = None if row.reason else next(faults, None)
    return list(map(_proposal, usable))


def count_votes(proposals: Iterable[Proposal]) -> list[Votes]:
    """Return the votes for each answer, the most first."""
    groups: list[list[Proposal]] = []
    for proposal in proposals:
        alike = (group for group in groups if same_answer(group[0].answer, proposal.answer))
        if group := next(alike, None):
            group.append(proposal)
        else:
            groups.append([proposal])
    return sorted(map(_votes, groups), key=lambda votes: -votes.size)


def _votes(group: Sequence[Proposal]) -> Votes:
    equations = [proposal.equation for proposal in group if proposal.equation]
    return Votes(len(group), group[0].answer, max(equations, key=equations.count, default=None))


def _proposal(row: Row) -> Proposal:
    """An equation's value overrides a result written after it. A bare number is an answer."""
    answer = row.answer if row.value is None else row.value
    assert answer is not None
    return Proposal(as_asked(answer), row.equation if isinstance(row.equation, Operation) else None)


def _proposed_cells(fields: dict[str, Any], layout: Layout) -> list[tuple[Any, str]]:
    """Return the cells with a row's proposals, each with its role: `equation` or `answer`."""
    by_name = {name.strip().casefold(): cell for name, cell in fields.items()}
    if cell_text(listed := by_name.get(_ALL_IN_ONE)):
        items = listed if isinstance(listed, list) else re.split("[;；\n]", cell_text(listed))
        return [(item, "equation") for item in items if cell_text(item)]
    for column, role in ((layout.equation, "equation"), (layout.answer, "answer")):
        if column and isinstance(fields[column], list) and fields[column]:
            return [(item, role) for item in fields[column] if cell_text(item)]
    numbered = [
        (cell, "answer" if kind[1] == "answer" else "equation")
        for name, cell in by_name.items()
        if (kind := _NUMBERED.fullmatch(name)) and cell_text(cell)
    ]
    # Numbered answers only repeat the numbered equations, if the row has those.
    return [(cell, role) for cell, role in numbered if role == "equation"] or numbered
