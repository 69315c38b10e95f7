"""The page to type a problem into, and what it is sent of an answer."""

from typing import Any

from usm.data.text.decimal_marks import SETTING
from usm.data.text.languages import Writing
from usm.data.text.problem import Problem
from usm.equations.numerals import format_number
from usm.inference.decoding import Solution
from usm.inference.wording import worded
from usm.report.templates import render


def page_html(writings: list[Writing], sample: str) -> str:
    names = " or ".join(writing.name for writing in writings)
    return render("usm.serving", "page.html", "page.js", language=names, sample=sample)


def for_the_page(problem: Problem | str, solution: Solution) -> dict[str, Any]:
    """`read` is the plain text in pieces, each with its value if it is a quantity."""
    pieces: list[tuple[str, str | None]] = []
    if isinstance(problem, Problem):
        *before, last = problem.between_quantities()
        for text, quantity in zip(before, problem.quantities, strict=True):
            written = problem.text[quantity.start : quantity.end]
            pieces += [(text, None), (written, format_number(quantity.value))]
        pieces.append((last, None))
    reason = solution.reason and _without_commands(solution.reason)
    return worded(solution)._asdict() | {
        "read": pieces,
        "reason": reason,
        "chance": solution.confidence,
    }


def _without_commands(reason: str) -> str:
    """Drop advice that needs a command line, which someone at the page does not have."""
    cause, _, advice = reason.replace(f"set {SETTING}", "tick “Decimal comma”").partition("; ")
    return cause if not advice or "--" in advice or "`usm " in advice else f"{cause}; {advice}"
