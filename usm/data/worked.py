"""A worked solution in prose, as GSM8K and chat logs have them: its final answer and its sums."""

import re

from usm.data.decorations.removal import without_markup
from usm.errors import DataError

MAX_CHARACTERS = 20_000

_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_ANNOUNCED = re.compile(
    r"(?:\banswer(?: is\b|\W{0,3}[:=])|答案?[是为：:])[ :：*]*\n?(.+?)(?=\. +[A-Z]|[。\n]|$)", re.I
)
_TAGGED = re.compile(r"<answer>([^<]*)</answer>")
_ANNOTATION = re.compile("<<([^<>]*)>>")
_NUMBER = r"[$€£]?(?:[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|\.[0-9]+)%?"
_TERM = rf"\(*{_NUMBER}(?: [A-Za-z]{{2,}}(?:/[a-z]+)?){{0,3}}\)*"
_SUM = re.compile(
    rf"(?<![\w.,)$/*+×÷^-])(?<![-+*/×÷^] ){_TERM}(?:(?: ?[-+*/×÷xX·^–] ?|(?=\()){_TERM}){{1,30}}"
    rf" ?= ?-?{_NUMBER}(?:/[0-9]+)?(?![0-9]|[.,][0-9]| ?[-+*/×÷] ?[0-9(]|[a-z]\b)"
)
_RESTATEMENT = re.compile(r"<<[0-9.]+=[0-9.]+>>")


def final_answer(solution: str) -> str | None:
    """Return what the solution marks as its answer."""
    if len(solution) > MAX_CHARACTERS:
        raise DataError(f"it is over the limit of {MAX_CHARACTERS:,} characters")
    if marked := re.findall(r"(?<!#)####[ \t]*(.+)(?:\nThe answer is.*)?\s*\Z", solution):
        return str(marked[-1]).strip()
    for pattern in (_BOXED, _TAGGED, _ANNOUNCED):
        if found := pattern.findall(solution):
            return str(found[-1]).strip(' *"\n').rstrip(".")
    return None


def sums_in(solution: str) -> list[str]:
    """Return each `3+4=7`, in order. Where a line has them in `<<..>>`, those are exact."""
    sums = []
    for line in solution.splitlines():
        if annotated := _ANNOTATION.findall(line := _RESTATEMENT.sub("", line)):
            sums += annotated
        elif "=" in line and len(line) < 1000:
            try:
                sums += _SUM.findall(without_markup(line))
            except DataError:
                continue  # the other lines may still reach the answer
    return sums


def annotations_in(solution: str) -> list[str]:
    return _ANNOTATION.findall(solution)
