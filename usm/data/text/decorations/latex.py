"""LaTeX as plain text, with its numbers intact."""

import re
from functools import lru_cache
from typing import Any

from usm.errors import DataError

_FRACTIONS = ("frac", "dfrac", "tfrac", "cfrac", "nicefrac", "sfrac")
_WRAPPERS = (
    *("text", "textbf", "textit", "textrm", "textnormal", "texttt", "emph", "underline", "mbox"),
    *("mathrm", "mathbf", "mathit", "boxed", "fbox", "operatorname", "num", "ensuremath"),
)
_SIGNS = {"!": "", ",": "\u2009", "cdot": "·", "degree": "°", "euro": "€", "pounds": "£"}
_SIGNS |= dict.fromkeys(["displaystyle", "left", "right", "noindent", "bf", "rm", "it"], "")
_SIGNS |= dict.fromkeys(["quad", "qquad", ";", ":", " ", "item", "newline", "par"], " ")
_COMMANDS = "|".join([*_FRACTIONS, *_WRAPPERS, "times|div|cdot|sqrt|pi|circ|begin|q?quad|[lg]eq?"])
_TELLTALE = re.compile(rf"\\(?:[$%()\[\]]|[,!][0-9]|(?:{_COMMANDS})(?![A-Za-z]))|\^\{{|\{{,\}}")
# As in Pandoc, a pair of $ marks math if no space is just inside it and no digit follows it.
_MATH = re.compile(
    r"(?<!\\)\$\$((?:\\.|[^$\\])+)\$\$"
    r"|(?:(?<=\\\$)|(?<![\\0-9$]))\$(?!\s)((?:\\.|[^$\\])+)(?<![\s(/-])\$(?![0-9]|\.[0-9])"
    r"|(?<![\\0-9$])\$ ((?:[^$\\A-Za-z]*\\[A-Za-z]+)+[^$\\A-Za-z]*) \$(?! ?[0-9])"
)
_PROSE = re.compile(r"[A-Za-z]{3} |[\u4e00-\u9fff]")
_REPEATING = re.compile(r"\.[0-9]*\\(?:overline|bar|dot)\b")


def without_latex(text: str) -> str:
    if "\\" not in text and "{" not in text and text.count("$") < 2:
        return text
    bare = _MATH.sub(_without_dollars, text)
    has_math_command = any("\\" in match[0] for match in _MATH.finditer(text))
    return _converted(bare) if has_math_command or _TELLTALE.search(bare) else bare


def _without_dollars(match: re.Match[str]) -> str:
    inner = match[1] or match[2] or match[3]
    return match[0] if "\\" not in inner and _PROSE.search(inner) else inner


def _converted(text: str) -> str:
    from pylatexenc.latexwalker import LatexWalker, LatexWalkerError

    if _REPEATING.search(text):
        raise DataError("its LaTeX has a repeating decimal; write it as a fraction")
    parsing, printing, converter = _converter()
    text = re.sub(r"\\textbackslash(?:\{\})? ?(?=\\?%)", "", text)  # a sign that was escaped twice
    text = re.sub(r"\\\\|\\[()\[\]]", lambda sign: "\n" if sign[0] == "\\\\" else "", text)
    text = re.sub(r"(?<!\\)[$%&#]", r"\\\g<0>", text)  # people leave them unescaped
    text = re.sub(r"\^\s*(?:\{\\circ\}|\\circ)", "°", text)
    text = re.sub(r"\^\{(?![\w.]+\})((?:[^{}]|\{[^{}]*\})*)\}", r"^{(\1)}", text)
    for command in re.findall(r"\\([A-Za-z]+)", text):
        if command not in ("begin", "end") and printing.get_macro_spec(command) is None:
            raise DataError(f"its LaTeX has the unknown command '\\{command}'; write that in words")
    try:
        nodes, _, _ = LatexWalker(text, parsing, tolerant_parsing=False).get_latex_nodes()
        return str(converter.nodelist_to_text(nodes))
    except (LatexWalkerError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise DataError("its LaTeX is incomplete or nests too deeply; check the braces") from error


@lru_cache(maxsize=1)
def _converter() -> tuple[Any, Any, Any]:
    """The library's own rules run `2\\frac{1}{2}` together as 21/2, and drop some boxes' text."""
    from pylatexenc import latex2text, latexwalker, macrospec

    parsing = latexwalker.get_default_latex_context_db()
    arguments = dict.fromkeys(_FRACTIONS, "{{") | dict.fromkeys(_WRAPPERS, "{")
    parsing.add_context_category(
        "usm", [macrospec.MacroSpec(*spec) for spec in arguments.items()], prepend=True
    )
    printing = latex2text.get_default_latex_context_db()
    rules = dict.fromkeys(_FRACTIONS, _fraction) | dict.fromkeys(_WRAPPERS, "%s") | _SIGNS
    printing.add_context_category(
        "usm", [latex2text.MacroTextSpec(*rule) for rule in rules.items()], prepend=True
    )
    converter = latex2text.LatexNodes2Text(printing, strict_latex_spaces="based-on-source")
    return parsing, printing, converter


def _fraction(node: Any, l2tobj: Any) -> str:
    """pylatexenc passes its converter to a parameter that is named `l2tobj`."""
    parts = [l2tobj.nodelist_to_text([part]).strip() for part in node.nodeargd.argnlist]
    over, under = (part if re.fullmatch(r"[\w.]+", part) else f"({part})" for part in parts)
    return f"({over}/{under})"
