"""Divides plain text into problems and their keys. Whatever is in neither is listed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from usm.serving.worksheets.keys import split_key, split_key_list
from usm.serving.worksheets.lines import asks, count_quantities, is_addition, is_heading, sentences
from usm.serving.worksheets.numbered import split_numbered, split_parts

# Where a PDF or an e-mail has broken a sentence. A lower-case letter may also mark an option.
_WRAPPED = re.compile(
    r"(?<=[a-z0-9,])[ \t]*\n(?=[a-z]+[ ,.?]{1,2}[a-z0-9$]|[a-z]{2,}\b)"
    r"|(?<=[a-z,]) ?\n(?=\$?[0-9]+ [a-z])"
)
_LEAST_SHARE_OF_WHOLE = 0.7
_GOES_ON = re.compile(
    r"(?i)\s*(?:(?:he|she|they|it|if|then|and|how|what|now|later)\b|[如照再又他她])"
)


class Entry(NamedTuple):
    number: str
    text: str
    key: str


class Division(NamedTuple):
    entries: list[Entry]
    left_out: list[str]


@dataclass
class _Draft:
    """A problem's text so far."""

    text: str = ""
    asks: bool = False
    quantities: int = 0

    @property
    def is_whole(self) -> bool:
        return self.asks and self.quantities > 0

    def add(self, piece: str) -> None:
        self.text += piece
        self.asks = self.asks or asks(piece)
        self.quantities += count_quantities(piece)


def divide(text: str) -> Division:
    body, listed = split_key_list(text)
    before, numbered = split_numbered(body)
    drafts, left_out = _unnumbered(before)
    if numbered:
        left_out += [draft.text.strip() for draft in drafts if not draft.is_whole]
        drafts = [draft for draft in drafts if draft.is_whole]
    problems = [("" if numbered else str(at), draft.text) for at, draft in enumerate(drafts, 1)]
    for number, item in numbered:
        problem, headings = _without_next_heading(item)
        problems.append((number, problem))
        left_out += headings
    entries = [
        Entry(number + label, *split_key(part))
        for number, problem in problems
        for label, part in split_parts(problem.strip())
    ]
    if not entries:
        return Division([Entry("1", text.strip(), "")], [])
    entries, unmatched = _with_listed_keys(entries, listed)
    return Division(entries, left_out + unmatched)


def _unnumbered(text: str) -> tuple[list[_Draft], list[str]]:
    """Return the problems and the headings.

    A problem goes on until it has asked something, unless the others each have a paragraph: not
    every way of asking is recognised. A text that asks nothing has one problem a line.
    """
    text = _WRAPPED.sub(" ", text)
    paragraphs = [paragraph.split("\n") for paragraph in re.split(r"\n\s*\n", text)]
    ends_with_line = not asks(text)
    ends_with_paragraph = ends_with_line or _are_problems(list(map("\n".join, paragraphs)))
    drafts: list[_Draft] = []
    headings = []
    for paragraph in paragraphs:
        for place, line in enumerate(filter(str.strip, paragraph)):
            has_ended = ends_with_line if place else ends_with_paragraph
            if drafts and (is_addition(line) or not (has_ended or drafts[-1].is_whole)):
                drafts += _run_on_problems(f"\n{line}", drafts.pop())
            elif is_heading(line):
                headings.append(line.strip())
            else:
                drafts += _run_on_problems(line, _Draft())
    return drafts, headings


def _are_problems(pieces: Sequence[str]) -> bool:
    """Say whether most of them are whole problems."""
    filled = list(filter(str.strip, pieces))
    whole = sum(asks(piece) and count_quantities(piece) > 1 for piece in filled)
    return whole > _LEAST_SHARE_OF_WHOLE * len(filled)


def _run_on_problems(line: str, first: _Draft) -> list[_Draft]:
    """Add the line to the first problem, up to where it begins another that stands alone."""
    pieces = [first]
    for place, sentence in enumerate(sentences(line)):
        if place and pieces[-1].is_whole and not is_addition(sentence):
            pieces.append(_Draft())
        pieces[-1].add(sentence)
    drafts = [first]
    for piece in pieces[1:]:
        if piece.is_whole and (piece.quantities > 1 or not _GOES_ON.match(piece.text)):
            drafts.append(piece)
        else:
            drafts[-1].text += piece.text
    return drafts


def _without_next_heading(item: str) -> tuple[str, list[str]]:
    """Take off the lines that only lead to the next problem, such as "Part B"."""
    lines = item.split("\n")
    end = len(lines)
    while end > 1 and (
        not (line := lines[end - 1].strip())
        or (is_heading(line) and not is_addition(line) and not line[0].islower())
    ):
        end -= 1
    if not asks(problem := "\n".join(lines[:end])):
        return item, []
    return problem, [line.strip() for line in lines[end:] if line.strip()]


def _with_listed_keys(
    entries: Sequence[Entry], listed: Sequence[tuple[str, str]]
) -> tuple[list[Entry], list[str]]:
    """Match keys by their numbers, or else by their order. Also return those that fit no problem.

    A number that recurs, as in a second section, must recur as often among the keys.
    """
    if len(listed) == len(entries) and not any(number for number, _ in listed):
        listed = [(entry.number, key) for entry, (_, key) in zip(entries, listed, strict=True)]
    wanted = Counter(entry.number for entry in entries if not entry.key)
    given = Counter(number for number, _ in listed)
    keys: dict[str, list[str]] = {}
    unmatched = []
    for number, key in listed:
        if number and wanted[number] == given[number]:
            keys.setdefault(number, []).append(key)
        else:
            unmatched.append(f"the key {key}" + (f" of number {number}" if number else ""))
    return [
        entry._replace(key=entry.key or (keys.get(entry.number) or [""]).pop(0))
        for entry in entries
    ], unmatched
