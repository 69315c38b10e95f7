"""The report's tables as Markdown and as LaTeX."""

import re
from collections.abc import Mapping, Sequence

from pylatexenc.latexencode import unicode_to_latex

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


def latex(tables: Mapping[str, Table]) -> str:
    def plain(text: str) -> str:
        return str(unicode_to_latex(" ".join(text.split()), unknown_char_warning=False))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(plain, cells)) + r" \\"

    def side(column: Sequence[str]) -> str:
        return "l" if any(re.match("[a-zA-Z]", cell) for cell in column) else "r"

    parts = [r"% These need \usepackage{booktabs,graphicx}."]
    for name, (header, rows) in tables.items():
        sides = [side(column) for column in zip(*rows, strict=True)]
        parts += [
            rf"\begin{{table}}\centering\caption{{{plain(name)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(sides)}}}",
            *(r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"),
            "\\end{tabular}}\n\\end{table}\n",
        ]
    return "\n".join(parts)
