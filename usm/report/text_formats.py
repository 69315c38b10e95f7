"""The report's tables as Markdown."""

import re
from collections.abc import Mapping, Sequence

from usm.report.summary import Table


def markdown(
    title: str, opening: Sequence[str], tables: Mapping[str, Table], notes: Sequence[str]
) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&!])", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(plain, cells))} |"

    parts = [f"# {plain(title)}", *map(plain, opening)]
    for name, (header, rows) in tables.items():
        lines = [line(header), line(["---"] * len(header)), *map(line, rows)]
        parts += [f"## {plain(name)}", "\n".join(lines)]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)]) + "\n"
