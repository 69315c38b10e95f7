"""The answer options of a multiple-choice question."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from usm.data.text.decorations.option_grammar import ANY_LETTER, Marker, cell_values, find_markers

_MOST_CHARACTERS, _MOST_OPTIONS = 60, 8
_SERIES = (
    *map(list, ("ABCDEFGH", "abcdefgh", "12345678", "①②③④⑤⑥⑦⑧", "ＡＢＣＤＥＦＧＨ")),
    ["i", "ii", "iii", "iv", "v"],
)
_ALPHABETS = (ascii_uppercase, ascii_uppercase.replace("I", "").replace("O", ""))
# These spare most texts the search. A pattern that starts with one set of characters is fastest.
_FIRST = re.compile("[AaＡ①i]|1 ?[)）\\]]")
_SECOND = re.compile(r"[BbＢ2②i](?:(?<=[BbＢ]) ?[)）\].:．、：]|(?<=[2i])[)）]|(?<=②)|(?<=\sB)\s)")
_LIST = re.compile(
    r"[\n•?？:：Bb](?:(?<=[\n•])|(?<![Bb])\s*[(\[]?[A-Za-z][)\].:]|(?<=[Bb]) ?[-–—])"
)
_HEADING = re.compile(
    r"(?:\b(?:answer )?(?:options|choices)(?: are)?|\bchoose (?:one|from)|选项|選項)\s*[:：]?$",
    re.I,
)
_EMPTY_BRACKETS = re.compile(r"[(（]\s*[)）](?=[.。．]?$)")
# What may follow the last option: a blank for the answer, or instructions without a number.
_PROMPT = re.compile(
    r"\s(?:(?:answer|答案)\s*[:：]\s*|(?:show|explain|choose|select|circle|pick|answer with|please"
    r"|let's)\b[^0-9?]{1,100})$",
    re.I,
)
# Sub-questions, and lists in the middle of a story, are lettered too.
_MORE_THAN_AN_ANSWER = re.compile(
    r"[?？]|[.。．]\s*(?:[A-Z][a-z]+ |[\u4e00-\u9fff]{3})|多少|求"
    r"|\b(?i:how|what|find|calculate|work out)\b"
)
_ASKED = re.compile(r"(?s)(.*[?？])\s*(?:[^\W\d_][^\d\n?？:：]{0,40}[:：])?[ \t]*([\n•][^?？]*)")
_BULLET = re.compile(r"^(?:[-*+–]\s+)?(?:[◦○●▪■□☐‣·◯]|\[ ?\]|\( ?\))?\s*")
_A_NUMBER = re.compile(
    r"(?i)[0-9二两三四五六七八九十]|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|\w+ty)\b"
)
_POINTS_TO_A_LIST = re.compile(
    r"(?i)(?<!which of )(?<!which of the )\b(?:these|following|below|listed)\b|下列|以下|如下"
)


class AnswerOption(NamedTuple):
    label: str
    text: str


AnswerOptions = tuple[AnswerOption, ...]


def may_have_options(text: str) -> bool:
    return bool((_SECOND.search(text) and _FIRST.search(text)) or _LIST.search(text))


def split_options(text: str, *, lists: bool, bullets: bool) -> tuple[str, AnswerOptions]:
    """Return the text without the options at its end, and those options.

    Revision 3 added `lists` without the usual letters, and revision 4 `bullets` and dashes.
    """
    if not may_have_options(text):
        return text, ()
    markers = find_markers(whole := _PROMPT.sub("", text))
    readings = [*_bulleted(whole, markers)] if bullets else []
    readings += [*_with_other_letters(whole, markers), *_unlettered(whole)] if lists else []
    readings += _in_series(whole, markers) if _SECOND.search(text) else []
    for stem, options in readings:
        if stem and all(_is_answer(option.text) for option in options):
            return stem, options
    return text, ()


def listed_options(cell: str | Sequence[str]) -> AnswerOptions:
    """Read options that stand alone: `a ) 3 , b ) 4`, `3; 4`, or a list with or without letters."""
    text = cell if isinstance(cell, str) else "\n".join(cell)
    for run in _runs(_usual(text, find_markers(text))):
        is_whole = isinstance(cell, str) or len(run) == len(cell)
        if is_whole and not text[: run[0].start].strip("[]'\" "):
            return _options(text, run)
    if isinstance(cell, str) and len(cell := cell_values(cell)) < 2:
        return ()
    return tuple(AnswerOption(chr(ord("A") + place), text) for place, text in enumerate(cell))


def _in_series(text: str, markers: list[Marker]) -> Iterator[tuple[str, AnswerOptions]]:
    for run in _runs(_usual(text, markers)):
        before = text[: run[0].start]
        stem, headed = _HEADING.subn("", before.rstrip())
        is_asked = headed or stem.rstrip(" )）(（").endswith(("?", "？"))
        is_numbered, is_long = run[0].label in "1①i", len(run) > 2
        if (is_asked and is_long) if is_numbered else (is_asked or is_long or before[-1:] == "\n"):
            yield _EMPTY_BRACKETS.sub("", stem.rstrip()).rstrip(), _options(text, run)


def _bulleted(text: str, markers: list[Marker]) -> Iterator[tuple[str, AnswerOptions]]:
    """Lists of data and of steps have such markers too, so more must speak for options."""
    listed = [
        marker._replace(start=marker.opening)
        for marker in markers
        if marker.opening < marker.start or marker.kind in ("DASHED", "NUMBERED")
    ]
    for run in _runs(listed):
        before, options = text[: run[0].start].rstrip(" "), _options(text, run)
        stem, headed = _HEADING.subn("", before.rstrip())
        is_asked = headed or stem.endswith(("?", "？"))
        if run[0].label == "1":
            numbers = sum(bool(re.match(r"\W*\d", option.text)) for option in options)
            is_plain = is_asked and _is_whole(stem) and numbers >= max(2, len(options) - 1)
        else:
            is_data = not _is_whole(stem) or re.search(rf"\b{run[1].label}\b", stem)
            is_set_apart = is_asked or before[-1:] == "\n"
            is_plain = is_set_apart and not (run[0].kind == "DASHED" and is_data)
        if is_plain:
            yield _EMPTY_BRACKETS.sub("", stem.rstrip()).rstrip(), options


def _with_other_letters(text: str, markers: list[Marker]) -> Iterator[tuple[str, AnswerOptions]]:
    """Find letters that start elsewhere, such as F, G, H, J, or are out of order: A, C, B, D."""
    lettered = [marker for marker in markers if ANY_LETTER.match(text, marker.start)]
    lettered = lettered[-_MOST_OPTIONS:]
    for run in (lettered[first:] for first in range(len(lettered) - 2)):
        letters = "".join(marker.label for marker in run)
        in_order, before = "".join(sorted(letters.upper())), text[: run[0].start].rstrip(" \t")
        if letters.upper() == in_order and ascii_uppercase.startswith(in_order):
            return  # the usual series
        is_a_run = any(in_order in alphabet for alphabet in _ALPHABETS)
        stem = _HEADING.sub("", before.rstrip()).rstrip()
        is_listed = before.endswith(("\n", "?", "？")) and (in_order[0] == "A" or _is_whole(stem))
        if is_a_run and is_listed and (letters.isupper() or letters.islower()):
            yield stem, tuple(sorted(_options(text, run)))


def _unlettered(text: str) -> Iterator[tuple[str, AnswerOptions]]:
    """Find bullets or lines after the question that differ only in their numbers."""
    if (asked := _ASKED.fullmatch(text)) and _is_whole(asked[1]):
        lines = [_BULLET.sub("", line.strip()) for line in re.split("[\n\t•]", asked[2])]
        items = [line for line in lines if line]
        numbers = [item for item in items if re.search("[0-9]", item)]
        units = {re.sub(r"[-−0-9.,/ ]|s\b", "", item) for item in numbers}
        are_alike = len(units) == 1 and len(numbers) >= max(2, len(items) - 1)
        if are_alike and len(items) <= _MOST_OPTIONS:
            yield asked[1], tuple(map(AnswerOption, ascii_uppercase, items))


def _is_whole(stem: str) -> bool:
    """Say whether the stem has its own numbers. If not, the list after it is its data."""
    return bool(_A_NUMBER.search(stem) and not _POINTS_TO_A_LIST.search(stem))


def _usual(text: str, markers: list[Marker]) -> list[Marker]:
    return [
        marker
        for marker in markers
        if marker.kind in ("BRACKETED", "CLOSED", "BARE")
        or (marker.kind == "DASHED" and re.match(r"\n[A-H] ", text[marker.start - 1 : marker.end]))
    ]


def _runs(markers: list[Marker]) -> Iterator[list[Marker]]:
    """Yield each series' last run of markers, such as A, B, C."""
    for series in _SERIES:
        run: list[Marker] = []
        for marker in markers:
            if marker.label == series[0]:
                run = [marker]
            elif run and marker.label in series[len(run) : len(run) + 1]:
                run.append(marker)
        if len(run) > 1:
            yield run


def _options(text: str, run: list[Marker]) -> AnswerOptions:
    options = []
    for marker, end in zip(run, [*(marker.start for marker in run[1:]), len(text)], strict=True):
        # Some data sets print a marker twice.
        written = " ".join(text[marker.end : end].split())
        written = written.removeprefix(text[marker.start : marker.end])
        written = written.rstrip(" ,;|，；.。．'\"]").removesuffix(" or").rstrip(" ,")
        options.append(AnswerOption(marker.label, written.strip()))
    return tuple(options)


def _is_answer(text: str) -> bool:
    return 0 < len(text) <= _MOST_CHARACTERS and not _MORE_THAN_AN_ANSWER.search(text)
