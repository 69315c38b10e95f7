"""Cuts a worksheet at its problems' numbers, and a problem at the letters of its parts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from usm.data.text.decorations.numbering import numbering_at
from usm.serving.worksheets.keys import VALUE
from usm.serving.worksheets.lines import asks, count_quantities, is_heading

_MAY_START = re.compile(
    r"(?m)^[ \t]*|(?<=[.?!=_)])[ \t]+|(?<=[。？！])[ \t]*|(?<=\S)(?:\t| {2})\s*"
)
_BARE_NUMBER = re.compile(r"[0-9]{1,3}\s+(?=[A-Z])")
_DIGITS = re.compile(r"[0-9]+(?:\.[0-9]+)*[a-z]?|[一二三四五六七八九十]+")
_PART = re.compile(r"(?:^|(?<=[\s。？：，]))(?:[(（]?([a-h1-8])[)）]|(?<=\n)([a-h1-8])\.(?=\s))")
_BROKEN = re.compile(r"[a-z,] ?\n\Z")
_MOST_STYLES = 3  # that are tried


class Marker(NamedTuple):
    """`style` is the marker with 0 for its number, such as `(0)`."""

    number: str
    style: str
    start: int
    end: int
    starts_line: bool

    def follows(self, other: "Marker") -> bool:
        numbers = self.number + other.number
        return numbers.isdigit() and int(self.number) == int(other.number) + 1


def split_numbered(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the text before the first number, and each problem's number and text.

    Options, steps and data are numbered too. So the numbering is that which sets off the most
    whole problems, and there is none if it only goes on with a story.
    """
    markers = list(_markers(text))
    styles = Counter(marker.style for marker in markers).most_common(_MOST_STYLES)
    runs = [run for style, _ in styles if (run := _run(text, markers, style))]
    if not runs:
        return text, []
    cuts = [(text[: run[0].start], _items(text, run)) for run in runs]
    counts = [
        sum(asks(item) and count_quantities(item) > 1 for _, item in items) for _, items in cuts
    ]
    before, items = cuts[counts.index(max(counts))]
    has_story = any(count_quantities(line) and not is_heading(line) for line in before.split("\n"))
    asking = sum(asks(item) for _, item in items)
    is_list_of_data = 0 < asking <= len(items) / 2
    if 2 * max(counts) < len(items) and (has_story or is_list_of_data):
        return text, []
    return before, items


def split_parts(text: str) -> list[tuple[str, str]]:
    """Return each lettered question after the story that they share, or else the whole text."""
    story, *pieces = _PART.split(text)
    parts = [
        (bracketed or dotted, part.strip())
        for bracketed, dotted, part in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]
    if len(parts) < 2 or re.search("[?？]", story) or not all(asks(part) for _, part in parts):
        return [("", text)]
    return [
        (f"({label})" if label.isdigit() else label, f"{story.strip()} {part}".strip())
        for label, part in parts
    ]


def _markers(text: str) -> Iterator[Marker]:
    end = 0
    for place in _MAY_START.finditer(text):
        start, starts_line = place.end(), text[place.start() - 1 : place.start()] in ("", "\n")
        bare = _BARE_NUMBER.match(text, start) if starts_line else None
        written = numbering_at(text, start) or (bare[0] if bare else "")
        if not written or start < end:
            continue
        end = start + len(written)
        if VALUE.fullmatch(text[end : end + 80].partition("\n")[0].strip()):
            continue  # an option
        plain = unicodedata.normalize("NFKC", written).strip()
        number = _DIGITS.findall(plain)[0]
        yield Marker(number, plain.replace(number, "0"), start, end, starts_line)


def _run(text: str, markers: Sequence[Marker], style: str) -> list[Marker]:
    """Follow one numbering. It may change its style, and start again after a whole problem."""
    run: list[Marker] = []
    inner: set[str] = set()  # the styles within the last problem
    for marker in markers:
        if not run:
            # A sentence that ends in a number may have been broken just before it.
            is_broken = _BROKEN.search(text, max(0, marker.start - 3), marker.start)
            may_be_first = marker.number == "1" or (marker.starts_line and not is_broken)
            is_next = marker.style == style and may_be_first
        elif marker.follows(run[-1]):
            is_next = marker.style == style or (marker.starts_line and marker.style not in inner)
        else:
            is_next = marker.style == style != "0" and marker.starts_line
            is_next = is_next and asks(text[max(run[-1].end, marker.start - 1000) : marker.start])
        if is_next:
            run.append(marker)
        inner = set() if is_next else inner | {marker.style}
    # A number without a stop may as well be a quantity, or the key of the problem above.
    return run if style != "0" or (len(run) > 1 and run[0].number == "1") else []


def _items(text: str, run: Sequence[Marker]) -> list[tuple[str, str]]:
    ends = [*(marker.start for marker in run[1:]), len(text)]
    return [
        (marker.number, text[marker.end : end].strip())
        for marker, end in zip(run, ends, strict=True)
    ]
