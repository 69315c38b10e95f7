"""Decimal commas: whether a file has them, and its numbers rewritten with points."""

import re
from dataclasses import dataclass

from usm.data.text.reading_options import DecimalMark

SETTING = "--decimal-mark comma, or data.decimal_mark=comma in a run"

_START, _END = r"(?<![0-9])(?<![0-9][.,])", r"(?![0-9]|[.,][0-9])"
_GROUPED = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+"
_CONTINENTAL = re.compile(
    rf"{_START}(?:(?:{_GROUPED}|[1-9][0-9]{{0,2}}(?:\s[0-9]{{3}})+(?!/))(?:,[0-9]+)?|[0-9]+,[0-9]+){_END}"
)
_UNGROUPED = r"[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})"
_COMMA = re.compile(rf"{_START}{_UNGROUPED}{_END}")
POINTS_IN_THOUSANDS = re.compile(rf"{_START}{_GROUPED}\.[0-9]{{3}}{_END}")
_SURE_COMMA = re.compile(rf"{_START}(?:{_GROUPED}(?:\.[0-9]{{3}}|,[0-9]+)|0,[0-9]+){_END}")
_SURE_POINT = re.compile(
    rf"{_START}(?:[0-9]+\.(?:[0-9]{{1,2}}|[0-9]{{4,}})|0\.[0-9]+"
    rf"|[0-9]{{1,3}}(?:,[0-9]{{3}})+(?:,[0-9]{{3}}|\.[0-9]+)){_END}"
)
EITHER_WAY = re.compile(rf"{_START}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}{_END}")
# A comma that cannot group thousands, or points that can only do so.
_HINT_OF_COMMAS = re.compile(
    r",(?<=[0-9],)(?=[0-9])(?:(?![0-9]{3}(?![0-9]))|(?<=\b0,)|(?<=\.[0-9]{3},))|\.[0-9]{3}\.[0-9]"
)
_MARK = re.compile("[0-9][.,][0-9]")
_IN_SYSTEM = re.compile(r"=[^=;\n]*[0-9],[0-9]+[a-z][^=;\n]*=")  # x+y=40,3y=x
_CALL = re.compile(r"[A-Za-z]{2} ?[(\[]")


def with_points(text: str, mark: DecimalMark | None) -> str:
    """Rewrite the numbers so that they need no setting: `1.250,5` becomes `1250.5`."""
    if mark == "comma":
        return _CONTINENTAL.sub(_with_point, text)
    return _COMMA.sub(lambda match: match[0].replace(",", ", "), text) if mark else text


def _with_point(number: re.Match[str]) -> str:
    written = re.sub(r"[.\s]", "", number[0]).replace(",", ".")
    # Write 1.2500, since 1.250 would become 1250 if the output were read with commas again.
    return f"{written}0" if re.fullmatch(_GROUPED, written) else written


def label_with_points(label: str, mark: DecimalMark | None) -> str:
    """Rewrite a label, unless it has a call: the comma in `GCD(12,18)` separates arguments."""
    return label if mark != "comma" or _CALL.search(label) else with_points(label, mark)


@dataclass
class MarkCounts:
    """Counts of a file's rows that can only be read with one mark, or could be with either."""

    has_semicolons: bool
    commas: int = 0
    points: int = 0
    either: int = 0
    has_hint: bool = False

    def add(self, text: str, equation: str, answer: str) -> None:
        if not _MARK.search(row := f"{text}\n{equation}\n{answer}"):
            return
        self.has_hint |= bool(_HINT_OF_COMMAS.search(row))
        text = "" if re.search("[\u4e00-\u9fff]", text) else text  # commas end clauses in Chinese
        equation = "" if _CALL.search(equation) or _IN_SYSTEM.search(equation) else equation
        row = f"{text}\n{equation}\n{answer}"
        in_text = set(_COMMA.findall(text))
        self.commas += bool(
            _SURE_COMMA.search(row)
            or (_COMMA.search(equation) and re.search("[-+*/×÷=]", equation))
            or (self.has_semicolons and (in_text or _COMMA.fullmatch(answer)))
            or (in_text and _COMMA.fullmatch(answer))
        )
        self.points += bool(_SURE_POINT.search(row))
        self.either += any("," in number for number in EITHER_WAY.findall(row))

    @property
    def shows_commas(self) -> bool:
        """Say whether the mark is a comma. One stray row must not turn every `1,250` into 1.25."""
        is_enough = self.has_semicolons or (self.has_hint and self.commas > self.either)
        return self.commas > 0 and not self.points and is_enough

    @property
    def is_in_doubt(self) -> bool:
        may_have_commas = self.has_semicolons or (self.has_hint and self.commas > 0)
        return may_have_commas and self.commas >= self.points and not self.shows_commas
