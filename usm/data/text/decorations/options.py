"""The answer options of a multiple-choice question."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

_MOST_CHARACTERS = 60
_SERIES = (
    *map(list, ("ABCDEFGH", "abcdefgh", "12345678", "①②③④⑤⑥⑦⑧", "ＡＢＣＤＥＦＧＨ")),
    ["i", "ii", "iii", "iv", "v"],
)
_LETTER = "[A-Ha-hＡ-Ｈ]"
# Finds a second option's marker. A pattern that starts with one set of characters is fastest.
_SECOND = re.compile(r"[BbＢ2②i](?:(?<=[BbＢ]) ?[)）\].:．、：]|(?<=[2i])[)）]|(?<=②)|(?<=\sB)\s)")
_MARKER = re.compile(
    rf"[(（\[] ?({_LETTER}|[1-8]|i{{1,3}}|i?v) ?[)）\]][.:]?|([①-⑧])"
    rf"|(?:(?<![A-Za-z])|(?<=[0-9]))({_LETTER})(?: ?[)）]|[.:．、：](?![a-z]\.))"
    r"|(?<=\s)([1-8])[)）]|(?<=\n)([A-H])(?=\s)|(?<=[?0-9%] )([A-H])(?= [-$€£]?[0-9])"
)
# Markers after a bullet, with a dash, or of a numbered list: "- A) 47", "A - 47", "1. 47".
_LIST_MARKER = re.compile(
    rf"(?<!\S)[-*+•–] +(?:\[ ?\] )?(?:[(（]?({_LETTER}|[1-8])(?:[)）]|[.:]\s)|({_LETTER}) ?[-–—] )"
    rf"|(?<!\S)({_LETTER})(?: ?[-–—] |[-–—](?=[$€£]?[0-9]))|(?<=\n) *([1-8])(?:[.:]| [-–—]) "
)
_MAY_HAVE_LIST = re.compile(r"[\nBb](?:(?<=\n)| ?[-–—]|(?<=[-*+•–] .)|(?<=[-*+•–] \(.))")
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
_MOST_OPTIONS = 8
_LIST_BEGINS = re.compile(r"\n|[?？:：]\s*(?:•|[(\[]?[A-Za-z][)\].:])")
_ANY_LETTER = re.compile(r"(?<![^\s?？])[(\[]?([A-Za-z])[)\].:](?![a-z]\.)")
_ALPHABETS = (ascii_uppercase, ascii_uppercase.replace("I", "").replace("O", ""))
_ASKED = re.compile(r"(?s)(.*[?？])\s*(?:(?i:options|choices) ?:)?[ \t]*([\n•][^?？]*)")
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
    return bool(_SECOND.search(text) or _LIST_BEGINS.search(text) or _MAY_HAVE_LIST.search(text))


def split_options(text: str, *, any_list: bool = True) -> tuple[str, AnswerOptions]:
    """Return the text without the options at its end, and those options."""
    if any_list and _LIST_BEGINS.search(text):
        whole = _PROMPT.sub("", text)
        if found := _with_other_letters(whole) or _unlettered(whole):
            return found
    if not _SECOND.search(text):
        return text, ()
    whole = _PROMPT.sub("", text)
    for run in _runs(whole):
        stem, options = whole[: run[0].start()].rstrip(), _options(whole, run)
        stem, headed = _HEADING.subn("", stem)
        is_asked = bool(headed) or stem.rstrip(" )）(（").endswith(("?", "？"))
        if run[0][0].strip("(（[ ")[0] in "1①i":
            is_plain = is_asked and len(run) > 2
        else:
            is_plain = is_asked or len(run) > 2 or whole[: run[0].start()].endswith("\n")
        if stem.strip() and is_plain and all(_is_answer(option.text) for option in options):
            return _EMPTY_BRACKETS.sub("", stem.rstrip()).rstrip(), options
    return text, ()


def split_list(text: str) -> tuple[str, AnswerOptions]:
    """Like `split_options`, for the markers that lists of data and of steps have too."""
    if not _MAY_HAVE_LIST.search(text):
        return text, ()
    whole = _PROMPT.sub("", text)
    for run in _runs(whole, _LIST_MARKER):
        before, options = whole[: run[0].start()].rstrip(" "), _options(whole, run)
        stem, headed = _HEADING.subn("", before.rstrip())
        is_asked = bool(headed) or stem.endswith(("?", "？"))
        if options[0].label == "1":
            numbers = sum(bool(re.match(r"\W*\d", option.text)) for option in options)
            is_plain = is_asked and _is_whole(stem) and numbers >= max(2, len(options) - 1)
        else:
            is_data = not _is_whole(stem) or re.search(rf"\b{options[1].label}\b", stem)
            is_plain = (is_asked or before.endswith("\n")) and bool(run[0][1] or not is_data)
        if stem.strip() and is_plain and all(_is_answer(option.text) for option in options):
            return _EMPTY_BRACKETS.sub("", stem.rstrip()).rstrip(), options
    return text, ()


def listed_options(text: str) -> AnswerOptions:
    """Read a text that holds options alone: `a ) 3 , b ) 4`."""
    runs = [run for run in _runs(text) if not text[: run[0].start()].strip("[]'\" ")]
    return _options(text, runs[0]) if runs else ()


def lettered(texts: Sequence[str]) -> AnswerOptions:
    """Letter a list of options, unless they bring their letters."""
    listed = listed_options("\n".join(texts))
    if len(listed) == len(texts):
        return listed
    return tuple(AnswerOption(chr(ord("A") + place), text) for place, text in enumerate(texts))


def _with_other_letters(text: str) -> tuple[str, AnswerOptions] | None:
    """Split off options with unusual letters, such as F, G, H, J, or out of order: A, C, B, D."""
    markers = list(_ANY_LETTER.finditer(text))[-_MOST_OPTIONS:]
    for run in (markers[first:] for first in range(len(markers) - 2)):
        letters, before = "".join(map(_label, run)), text[: run[0].start()].rstrip(" \t")
        in_order = "".join(sorted(letters.upper()))
        is_a_run = any(in_order in alphabet for alphabet in _ALPHABETS)
        if not (is_a_run and (letters.isupper() or letters.islower())):
            continue
        if in_order == letters.upper() and in_order[0] == "A":
            return None  # the usual series
        options = tuple(sorted(_options(text, run)))
        stem = _HEADING.sub("", before.rstrip()).rstrip()
        is_listed = before.endswith(("\n", "?", "？")) and (in_order[0] == "A" or _is_whole(stem))
        if stem and is_listed and all(_is_answer(option.text) for option in options):
            return stem, options
    return None


def _unlettered(text: str) -> tuple[str, AnswerOptions] | None:
    """Split off bullets or lines after the question that differ only in their numbers."""
    if not (asked := _ASKED.fullmatch(text)) or not _is_whole(stem := asked[1]):
        return None
    lines = [_BULLET.sub("", line.strip()) for line in re.split("[\n\t•]", asked[2])]
    items = [line for line in lines if line]
    numbers = [item for item in items if re.search("[0-9]", item)]
    units = {re.sub(r"[-−0-9.,/ ]|s\b", "", item) for item in numbers}
    is_alike = len(units) == 1 and len(numbers) >= max(2, len(items) - 1)
    if not (is_alike and len(items) <= _MOST_OPTIONS and all(map(_is_answer, items))):
        return None
    return stem, tuple(AnswerOption(chr(ord("A") + at), item) for at, item in enumerate(items))


def _is_whole(stem: str) -> bool:
    """Say whether the stem has its own numbers. If not, the list after it is its data."""
    return bool(_A_NUMBER.search(stem) and not _POINTS_TO_A_LIST.search(stem))


def _runs(text: str, pattern: re.Pattern[str] = _MARKER) -> list[list[re.Match[str]]]:
    """Return each series' last run of markers, such as A, B, C."""
    markers, runs = list(pattern.finditer(text)), []
    for series in _SERIES:
        run: list[re.Match[str]] = []
        for marker in markers:
            if _label(marker) == series[0]:
                run = [marker]
            elif run and _label(marker) in series[len(run) : len(run) + 1]:
                run.append(marker)
        if len(run) > 1:
            runs.append(run)
    return runs


def _label(marker: re.Match[str]) -> str:
    return marker[marker.lastindex or 0]


def _options(text: str, run: list[re.Match[str]]) -> AnswerOptions:
    ends = [*(marker.start() for marker in run[1:]), len(text)]
    options = []
    for marker, end in zip(run, ends, strict=True):
        # Some data sets print a marker twice.
        written = " ".join(text[marker.end() : end].split()).removeprefix(marker[0])
        written = written.rstrip(" ,;，；.。．'\"]").removesuffix(" or").rstrip(" ,")
        options.append(AnswerOption(_label(marker), written.strip()))
    return tuple(options)


def _is_answer(text: str) -> bool:
    return 0 < len(text) <= _MOST_CHARACTERS and not _MORE_THAN_AN_ANSWER.search(text)
