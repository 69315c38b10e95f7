"""Numbers in the words of a lexicon, alone or with digits: `doscientos cinco`, `5 हज़ार`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import accumulate

from usm.data.text.lexicons import Lexicon, folded, word_values
from usm.data.text.quantity import PERCENT, Quantity
from usm.data.text.scripts import segments

_LONGEST_WORD = 40
_POWERS = {10**power for power in range(1, 13)}


def with_lexicon(text: str, found: Iterable[Quantity], lexicon: Lexicon) -> tuple[Quantity, ...]:
    """Add the numbers in words to those in digits, and join the pieces of each number."""
    pieces = list(found)
    pieces += [word for word in _number_words(text, lexicon) if not any(map(word.overlaps, pieces))]
    numbers: list[list[Quantity]] = []
    for piece in sorted(pieces, key=lambda piece: piece.start):
        if numbers and _continues(text, numbers[-1][-1], piece, lexicon):
            numbers[-1].append(piece)
        else:
            numbers.append([piece])
    joined = (_with_percent(text, _joined(number), lexicon) for number in numbers)
    # In all these languages "one" is the article too, and a solver has 1 as a constant.
    return tuple(number for number in joined if not (number.in_words and number.value == 1))


def _number_words(text: str, lexicon: Lexicon) -> Iterator[Quantity]:
    """A word may be made of several number words, which then share its span."""
    skipped = f"{lexicon.percent_after}|{lexicon.percent_before}|{lexicon.homonyms}"
    words = segments(re.sub(skipped, lambda match: " " * len(match[0]), text))
    values, (single, compound) = word_values(lexicon), _patterns(lexicon)
    for word, end in zip(words, accumulate(map(len, words)), strict=True):
        if len(word) < _LONGEST_WORD and (match := compound.fullmatch(folded(word))):
            for part in single.findall(match["number"]):
                value = values[part]
                is_power = value in _POWERS and value >= lexicon.least_scale
                scale = value if is_power or part in folded(lexicon.dozen).split() else None
                yield replace(Quantity.from_words(value, end - len(word), end), scale=scale)


@cache
def _patterns(lexicon: Lexicon) -> tuple[re.Pattern[str], re.Pattern[str]]:
    word = "|".join(sorted(word_values(lexicon), key=len, reverse=True))
    prefix = lexicon.link if lexicon.has_units_first else "(?!)"
    compound = f"(?:{prefix})?(?P<number>(?>{word})+)(?:{folded(lexicon.suffix)})?"
    return re.compile(word), re.compile(compound)


def _is_scale(piece: Quantity) -> bool:
    return piece.in_words and piece.value == piece.scale


def _continues(text: str, last: Quantity, piece: Quantity, lexicon: Lexicon) -> bool:
    gap = text[last.end : piece.start].strip(" -")
    if last.is_percent or (gap and not re.fullmatch(lexicon.link, gap)):
        return False
    if _is_scale(piece) and not gap:
        return True
    if _is_scale(last) and not gap:
        return 1 <= piece.value < last.value
    if not (last.in_words and piece.in_words and piece.value >= 1):
        return False
    if lexicon.has_units_first and last.value < 10:
        return piece.value in range(10, 100, 10)
    return last.value > 0 and last.value % 10 ** len(str(piece.value)) == 0


def _joined(pieces: list[Quantity]) -> Quantity:
    first, last = pieces[0], pieces[-1]
    if len(pieces) == 1:
        return replace(first, scale=None) if _is_scale(first) else first
    if len(pieces) == 2 and not first.in_words:
        return replace(first.scaled(last.value), end=last.end)
    terms: list[Fraction] = []
    for piece in pieces:
        count = Fraction(0)
        while _is_scale(piece) and terms and terms[-1] < piece.value:
            count += terms.pop()
        terms.append((count or 1) * piece.value)
    in_words = all(piece.in_words for piece in pieces)
    return Quantity(sum(terms, Fraction(0)), first.start, last.end, in_words=in_words)


def _with_percent(text: str, number: Quantity, lexicon: Lexicon) -> Quantity:
    if number.is_percent:
        return number
    if after := re.match(f" ?(?:{lexicon.percent_after})", text[number.end :]):
        return replace(number.scaled(PERCENT), end=number.end + after.end())
    if before := re.search(f"(?:{lexicon.percent_before}) ?$", text[: number.start]):
        return replace(number.scaled(PERCENT), start=before.start())
    return number
