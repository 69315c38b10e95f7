"""The page to type a problem into, and what it is sent of an answer."""

from typing import Any

from usm.data.text.decimal_marks import SETTING
from usm.data.text.problem import Language, Problem
from usm.equations.numerals import format_number
from usm.inference.decoding import Solution
from usm.report.solution import worded
from usm.report.templates import render

_LANGUAGES = {"en": "English", "zh": "Chinese"}


def page_html(languages: list[Language], sample: str) -> str:
    values = {"language": " or ".join(_LANGUAGES[it] for it in languages), "sample": sample}
    return render("usm.serving", "page.html", "page.js", **values)


def for_the_page(problem: Problem | str, solution: Solution) -> dict[str, Any]:
    """`read` is the plain text in pieces, each with its value if it is a quantity."""
    pieces: list[tuple[str, str | None]] = []
    if isinstance(problem, Problem):
        *before, last = problem.between_quantities()
        for text, each in zip(before, problem.quantities, strict=True):
            pieces += [
                (text, None),
                (problem.text[each.start : each.end], format_number(each.value)),
            ]
        pieces.append((last, None))
    reason = solution.reason and _without_commands(solution.reason)
    return worded(solution)._asdict() | {
        "read": pieces,
        "reason": reason,
        "chance": solution.confidence,
    }


def _without_commands(reason: str) -> str:
    """A cure that takes a command line is of no use to someone at the page."""
    cause, _, cure = reason.replace(f"set {SETTING}", "tick “Decimal comma”").partition("; ")
    return cause if not cure or "--" in cure or "`usm " in cure else f"{cause}; {cure}"
