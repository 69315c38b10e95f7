"""Quotation marks around a whole problem, and the tag that names its contest or exam."""

import re

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」|«([^«»]+)»|\'([^\']+)\'|‘([^‘]+)’')
_BRACKETS = r"[(（\[【]([^()（）\[\]【】]{4,80})[)）\]】]"
_FIRST, _LAST = re.compile(rf"{_BRACKETS}\s*(?=\S)"), re.compile(rf"(?<=[?？.。．])\s*{_BRACKETS}$")
_YEAR_OR_NUMBER = re.compile(
    r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])|(?i:question|problem|\bq|#) ?[0-9]|第.{1,4}[题届]"
)
_NAME = re.compile(
    r"[A-Z][A-Za-z]{2}|[0-9春秋年] ?[•·] ?[\u4e00-\u9fff]|[赛杯]|[中高月联统]考|期[中末]|模拟"
)
# A bracket with other lower-case words, or with a clause, is a part of the story.
_STORY = re.compile(
    r"\b(?!(?:of|the|and|question|problem|round|grade|level|paper|contest|exam|test)\b)[a-z]{2,}"
    r"|^(?:In|Use|Take|Assume|Hint|Note)\b|[=，有是为按]"
)


def unwrapped(text: str) -> str:
    if text[:1] in "\"“「«'‘" and (quoted := _QUOTED.fullmatch(text)):
        return quoted[quoted.lastindex or 0]
    if text[:1] in "(（[【" and (first := _FIRST.match(text)) and _is_tag(first[1]):
        return text[first.end() :]
    if text[-1:] in ")）]】" and (last := _LAST.search(text)) and _is_tag(last[1]):
        return text[: last.start()]
    return text


def _is_tag(text: str) -> bool:
    return bool(_YEAR_OR_NUMBER.search(text) and _NAME.search(text) and not _STORY.search(text))
