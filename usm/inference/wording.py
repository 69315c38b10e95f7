"""One solution in words, as `usm solve` and the server's page both show it."""

from typing import NamedTuple

from usm.equations.numerals import format_number
from usm.inference.decoding import Solution

_LONGEST_EXACT = 15  # characters. A root's fraction is no more exact than its decimals.


class Worded(NamedTuple):
    answer: str
    confidence: str
    steps: list[str]
    option: str


def worded(solution: Solution) -> Worded:
    """A part that the solution lacks is empty."""
    confidence = "" if solution.confidence is None else f"confidence {solution.confidence:.2f}"
    if solution.exact is None:
        return Worded("", confidence, [], "")
    value, option = solution.exact[1], ""
    answer = format_number(value)
    if value.denominator > 1 and len(answer) > _LONGEST_EXACT:
        answer = f"about {solution.answer:.10g}"
    elif "/" in answer:
        answer += f", about {solution.answer:.6g}"
    if "option" in solution.to_dict():
        option = f"That is option {solution.option}." if solution.option else "That is no option."
    elif solution.options:
        option = "Some options could not be read as numbers, and that is none of the others."
    steps = solution.steps if len(solution.steps) > 1 else []
    return Worded(f"{solution.equation} = {answer}", confidence, steps, option)
