"""The answer options of a multiple-choice question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_MOST_CHARACTERS = 60
_SERIES = (
    *map(list, ("ABCDEFGH", "abcdefgh", "12345678", "①②③④⑤⑥⑦⑧", "ＡＢＣＤＥＦＧＨ")),
    ["i", "ii", "iii", "iv", "v"],
)
_LETTER = "[A-Ha-hＡ-Ｈ]"
# The second option's marker, by its first character: that is searched for much the fastest.
_SECOND = re.compile(r"[BbＢ2②i](?:(?<=[BbＢ]) ?[)）\].:．、：]|(?<=[2i])[)）]|(?<=②)|(?<=\sB)\s)")
_MARKER = re.compile(
    rf"[(（\[] ?({_LETTER}|[1-8]|i{{1,3}}|i?v) ?[)）\]][.:]?|([①-⑧])"
    rf"|(?:(?<![A-Za-z])|(?<=[0-9]))({_LETTER})(?: ?[)）]|[.:．、：](?![a-z]\.))"
    r"|(?<=\s)([1-8])[)）]|(?<=\n)([A-H])(?=\s)|(?<=[?0-9%] )([A-H])(?= [-$€£]?[0-9])"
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


class Option(NamedTuple):
    label: str
    text: str


Options = tuple[Option, ...]


def split_options(text: str) -> tuple[str, Options]:
    """Return the text without the options at its end, and those options."""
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
        if stem.strip() and is_plain and all(_is_answer(each.text) for each in options):
            return _EMPTY_BRACKETS.sub("", stem.rstrip()).rstrip(), options
    return text, ()


def listed_options(text: str) -> Options:
    """Read a text that holds options alone: `a ) 3 , b ) 4`."""
    runs = [run for run in _runs(text) if not text[: run[0].start()].strip("[]'\" ")]
    return _options(text, runs[0]) if runs else ()


def lettered(texts: Sequence[str]) -> Options:
    """Letter a list of options, unless they bring their letters."""
    own = listed_options("\n".join(texts))
    if len(own) == len(texts):
        return own
    return tuple(Option(chr(ord("A") + place), text) for place, text in enumerate(texts))


def _runs(text: str) -> list[list[re.Match[str]]]:
    """Return each series' last run of markers, such as A, B, C."""
    markers, runs = list(_MARKER.finditer(text)), []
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


def _options(text: str, run: list[re.Match[str]]) -> Options:
    ends = [*(marker.start() for marker in run[1:]), len(text)]
    options = []
    for marker, end in zip(run, ends, strict=True):
        # Some data sets print a marker twice.
        written = " ".join(text[marker.end() : end].split()).removeprefix(marker[0])
        written = written.rstrip(" ,;，；.。．'\"]").removesuffix(" or").rstrip(" ,")
        options.append(Option(_label(marker), written.strip()))
    return tuple(options)


def _is_answer(text: str) -> bool:
    return 0 < len(text) <= _MOST_CHARACTERS and not _MORE_THAN_AN_ANSWER.search(text)
