"""The report's tables as LaTeX, to be `\\input` into a paper."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from usm.report.summary import Table

_PREAMBLE = r"""% These need \usepackage{booktabs,graphicx}.
% Under pdfLaTeX, an unusual character is shown as its code. For Chinese, add \usepackage{ctex}.
\DeclareRobustCommand{\usmglyph}[2]{\ifdefined\Umathcode#1\else
  \ifdefined\CJKfamily#1\else[U+#2]\fi\fi}"""
# For other characters, pylatexenc writes commands of packages that a paper may lack.
_NEEDS_A_FONT = re.compile("[^ -~±×–—‘’“”…≤≥α-ωßÀ-ÏÑ-Ýà-ïñ-ýÿ]")
_GLYPHS = [(_NEEDS_A_FONT, lambda found: rf"\usmglyph{{{found[0]}}}{{{ord(found[0]):04X}}}")]
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_REGEX, _GLYPHS), "defaults"]
)
_TERMS = ("±", "twin", "control", "published", "students")
_MOST_LINES = 32
_MOST_FLOATS = 10  # LaTeX holds back only so many
_HEADING_WIDTH, _CELL_WIDTH = 16, 48  # characters


def latex(tables: Mapping[str, Table], settings: Sequence[str], notes: Sequence[str]) -> str:
    """Under each table stand the `settings` and the notes on its terms. Other notes come last."""
    floats, used = [], set[str]()
    for name, (header, rows) in tables.items():
        text = " ".join(cell for row in (header, *rows) for cell in row).lower()
        terms = [term for term in _TERMS if term in text]
        foot = [note for note in notes if any(term in note.lower() for term in terms)]
        used.update(foot)
        for number, part in enumerate(_pages(rows)):
            caption = f"{name}, continued" if number else name
            floats.append(_float(caption, Table(header, part), [*settings, *foot]))
            if len(floats) % _MOST_FLOATS == 0:
                floats[-1] += "\n\\clearpage"
    closing = [rf"\noindent {_plain(note)}\par" for note in notes if note not in used]
    return "\n\n".join([_PREAMBLE, *floats, "\n".join(closing)]) + "\n"


def _pages(rows: list[list[str]]) -> list[list[list[str]]]:
    """A float cannot run on to another page, so a long table becomes several."""
    pages: list[list[list[str]]] = []
    room = 0
    for row in rows:
        height = max(len(_lines(cell, _CELL_WIDTH)) for cell in row)
        if height > room:
            pages.append([])
            room = _MOST_LINES
        pages[-1].append(row)
        room -= height
    return pages


def _float(caption: str, table: Table, foot: Sequence[str]) -> str:
    def line(cells: Iterable[str]) -> str:
        # Without the braces, a first cell such as [a] or * would be read as part of the rule above.
        return "{}" + " & ".join(cells) + r" \\"

    columns = zip(*table.rows, strict=True)
    sides = ["l" if any(cell[:1].isalpha() for cell in column) else "r" for column in columns]
    headings = [
        _stacked(heading, side, _HEADING_WIDTH, "b")
        for heading, side in zip(table.header, sides, strict=True)
    ]
    rows = [line(_stacked(cell, "l", _CELL_WIDTH, "t") for cell in row) for row in table.rows]
    return "\n".join(
        [
            rf"\begin{{table}}[htbp]\centering\small\caption{{{_plain(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(sides)}}}",
            *(r"\toprule", line(headings), r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_plain(' '.join(foot))}}}",
            r"\end{table}",
        ]
    )


def _stacked(text: str, side: str, width: int, level: str) -> str:
    """Break a long cell into lines, or the table would be scaled down until none could read it."""
    if len(lines := _lines(text, width)) < 2:
        return _plain(text)
    body = r"\\{}".join(map(_plain, lines))
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def _lines(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]


def _plain(text: str) -> str:
    printable = "".join(filter(str.isprintable, " ".join(text.split())))
    return str(_ENCODER.unicode_to_latex(printable))
