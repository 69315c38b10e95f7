"""An answer as a teacher would write it."""

from fractions import Fraction

from usm.data.text.asked import asks_for_fraction
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, Solved, as_asked
from usm.equations.numerals import format_number, plain_number

ANSWER_TEXT = "answer_text"  # the column of `predict` that has the answers which are no number

_LONGEST_EXACT = 15  # characters. A root's fraction is no more exact than its decimals.


def answer_text(answer: Answer, problem: Problem | None = None) -> str:
    """`3 1/2`, `4.50`, `6 r 2`, `2:3`, `4:15` or `30, 10`. Numbers follow the problem's style."""
    is_chinese = problem is not None and problem.language == "zh"
    if isinstance(answer, Solved):
        choices = (answer_text(choice, problem) for choice in answer.answers)
        return ("或" if is_chinese else " or ").join(choices)
    if isinstance(answer, Fraction):
        return _number_text(answer, problem)
    if answer.kind == "clock":
        minutes, seconds = divmod(round(answer.values[0] * 3600), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    if answer.kind == "amount":
        return answer.written
    if answer.kind == "percentage":
        return f"{_number_text(100 * answer.values[0], None)}%"
    joints = {"several": ", ", "ratio": ":", "within": " ± "}
    joint = joints.get(answer.kind, "……" if is_chinese else " r ")
    in_style_of = problem if answer.kind == "several" else None
    return joint.join(_number_text(value, in_style_of) for value in answer.values)


def answer_cell(answer: Answer | None) -> int | float | str | None:
    """Return what a file's answer column should hold, so that it is read as the same key."""
    if answer is None:
        return None
    if isinstance(asked := as_asked(answer), Fraction):
        return plain_number(asked)
    # These spellings are read beside any question, and no spreadsheet takes them for its times.
    text = answer_text(asked)
    spellings = {"several": f"[{text}]", "ratio": text.replace(":", "∶"), "clock": f"at {text}"}
    return spellings.get(asked.kind, text)


def _number_text(value: Fraction, problem: Problem | None) -> str:
    text = problem.text if problem else ""
    if "百分之几" in text and 10_000 % (percent := 100 * value).denominator == 0:
        return f"{format_number(percent)}%"
    exact = format_number(value)
    if value.denominator == 1:
        return exact
    if len(exact) > _LONGEST_EXACT:
        return f"about {float(value):.10g}"
    if "/" in exact or (problem and _is_in_fractions(problem)):
        whole, rest = divmod(abs(value), 1)
        return f"{'-' if value < 0 else ''}{whole} {rest}" if whole else str(value)
    is_money = any(sign in text for sign in "$€£")
    return f"{exact}0" if is_money and exact[-2] == "." else exact


def _is_in_fractions(problem: Problem) -> bool:
    """Half of $5 is 2.50, and a problem with decimals beside its fractions is in decimals."""
    kinds = {quantity.kind for quantity in problem.quantities if not quantity.in_words}
    has_money = any(sign in problem.text for sign in "$€£元")
    is_written_so = "fraction" in kinds and "decimal" not in kinds and not has_money
    return is_written_so or asks_for_fraction(problem)
