"""Checks the roles of a file's columns against the cells of its first records."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns
from usm.data.files.formats.headerless import kind_of
from usm.data.rows.answer_text import ANSWER_TEXT

Sample = Sequence[dict[str, Any]]
"""The cells of some records, by column name."""

_BARE_NUMBER = re.compile(r"[#(]?(?:[A-Za-z]{1,2} ?)?[0-9][0-9.,]*[a-z]?\)?")
_LABEL_NAME = re.compile(
    r"(?<![a-z])ans(?![a-z])|answer|equa|formul|solut|result|label|target|gold|correct|truth|答|解|式|结果"
)
_OTHER_NAME = re.compile(
    r"id$|^no\b|index|idx|^#|^unnamed|grade|level|year|page|type|class|group|fold|count|len|difficult"
    r"|version|date|revision|source|^(?:guess|current|given)(?:_|$)|^chance_|^place$"
    r"|confidence|^label_(source|model)$|^numbers$|^row$|年级|难度"
)


def rule_out_numbers(sample: Sample, columns: Columns) -> None:
    """A column of bare numbers is never the text, whatever it is called."""
    while sample and (text := columns.layout(sample[0]).text):
        cells = [cell for fields in sample if (cell := cell_text(fields.get(text)))]
        if not cells or not all(map(_BARE_NUMBER.fullmatch, cells)):
            return
        columns.rule_out_as_text(text)


def unused_labels(sample: Sample, roles: Mapping[str, str]) -> Iterator[str]:
    """Warn of each column without a role that looks like labels, by its name or by its cells."""
    for name in dict.fromkeys(name for fields in sample for name in fields):
        is_read = name in roles or (name == ANSWER_TEXT and "answer" in roles.values())
        if is_read or _OTHER_NAME.search(name.lower()):
            continue
        role = _role_by_cells([fields.get(name) for fields in sample])
        if _LABEL_NAME.search(name.lower()) or (role and role not in roles.values()):
            typed = shlex.quote(name) if re.search(r"[^\w.-]", name) else name
            mapping = f"{role or 'answer'}={typed}"
            yield (
                f"the column {name!r} looks like labels and was not used. To use it: "
                f"--column {mapping}, or data.columns.{mapping} in a run"
            )


def _role_by_cells(cells: Sequence[Any]) -> str | None:
    kinds = Counter(filter(None, map(kind_of, cells)))
    kind, count = kinds.most_common(1)[0] if kinds else ("", 0)
    counts_rows = len(cells) > 1 and any(
        list(map(cell_text, cells)) == [str(start + place) for place in range(len(cells))]
        for start in (0, 1)
    )
    roles = {"number": "answer", "equation": "equation", "solution": "solution"}
    return roles.get(kind) if count > 0.7 * kinds.total() and not counts_rows else None
