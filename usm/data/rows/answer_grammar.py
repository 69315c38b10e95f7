"""The grammar of an answer cell. A character that no rule accounts for makes the cell no label."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, Literal

from usm.data.text.problem import Problem
from usm.data.text.quantities import find_quantities
from usm.data.text.quantity import Quantity
from usm.errors import DataError

RANGE = "it is a bound, a range or a choice, not one number"
CLOCK = "it may be a time of day or a duration; add a.m. or p.m., or give a duration's unit"
UNSURE = "the words around its number may change its meaning; give the number alone"
NOT_ONE_NUMBER = "it is not one number"
_REFUSALS = {
    "BOUND": RANGE,
    "OR": RANGE,
    "PLUS_OR_MINUS": RANGE,
    "CLOCK": CLOCK,
    "SYMBOL": "it has π, a root or a power that is no plain number; write its value",
    "REMAINDER": "it has a remainder; give the one number that the question asks for",
}

# Numbers are found as in a problem's text, and then masked at their own length. The mask of a
# NUMBER ends with \x01. That of an ECHO, the 7 of "168 melons in 7 crates", ends with \x03.
_LETTER = r"[^\W\d_²³¹⁰-⁹¼-¾⅐-ↂ①-⓿π\u4e00-\u9fff]"
_GRAMMAR = rf"""
cell: lead value unit
lead: (_word | SCALE | UNKNOWN | ECHO | EQUALS | COLON)*
value: _term ((OPERATOR | MINUS | EQUALS | COLON) _term)*
_term: MINUS? (CURRENCY MINUS?)? (NUMBER | OPEN value CLOSE)
unit: SCALE? (_word | CURRENCY | BELOW_ZERO | PREPOSITION ECHO | NUMBER PRECISION | note)*
note: OPEN (_word | SCALE)* (value (_word | PRECISION)* | CURRENCY | "%")? CLOSE
_word: WORD | JOINER | LINK | MARKS | PREPOSITION | STOP
compound: lead CURRENCY? item item+
item: MINUS? NUMBER (_word | _joint | UNKNOWN | EQUALS | CURRENCY | OPEN _word+ CLOSE)*
_joint: COLON | REMAINDER | PLUS_OR_MINUS | OR
refused: BOUND | CLOCK | SYMBOL

NUMBER: /\x02*\x01/
ECHO: /\x02*\x03/
MINUS.2: /[-–]|(minus|negative)\b|零下|[负負](?![\u4e00-\u9fff])/i
BELOW_ZERO.4: /below (zero|0)\b/i
OPERATOR.2: /\*\*|[+*\/^×÷]|x(?= ?[\x01\x02(])/
EQUALS: /[=≈]/
COLON: /[:：∶]/
OPEN: /[(\[]/
CLOSE: /[)\]]/
CURRENCY.2: /(us)?[$€£¥￥₹]|(rs\.?|inr|usd|eur|gbp)(?![a-z])/i
SCALE.4: /-?(halves|(ten|dozen|hundred|thousand|[mb]illion|quarter)s)\b/i
    | /-?(third|(four|fif|six|seven|eigh|nin|ten|eleven|twelf|hundred)th)(s|(?! [a-z]{{3}}))\b/i
PRECISION.2: /(d\.? ?p|s\.? ?f|decimal places?|sig(nificant|\.)? fig(ure)?s?)\b|位小数/i
MARKS.2: /(mark|point|pt)s?\b|分/i
UNKNOWN.1: /(?<=\x01)[a-fi-kn-rt-z]\b|[xyzn]\b/
PREPOSITION.2: /(?<!\x01 )(in(?! all)|for|among|after|from|on|across)( all| the| these)*\b/i
LINK.2: /(answer|ans|is|are|was|were|be|ha(s|ve|d)|about|approx(imately)?|around|exactly|only)\b/i
    | /(equal|get|need|cost|make|take|earn|weigh|save|spend|sell|buy|give|use|fill|hold|owe)s?\b/i
    | /(pays?|paid|made|spent|got|sold|took|bought|needed|left with|total( of)?|in all)\b/i
    | /(so|therefore|thus|hence|altogether)\b|[~是有剩下为共要用约了需得答]/i
WORD: /{_LETTER}+((?<=[dimnst])(\^?[23]\b|[²³]))?|米(\^[23]|[²³])|[\u4e00-\u9fff°℃℉¢'’&]/
JOINER.3: /[-\/](?={_LETTER}{{2}}|[ghlms]²?\b|[\u4e00-\u9fff])|(?<={_LETTER})-(?={_LETTER})/
STOP: /\.(?![\x01\x02])|[,;!。，；！．।、"“”]/

OR.4: /or\b(?! (more|less|fewer))|或者?/i
PLUS_OR_MINUS.4: /±|\+\/?-/
BOUND.3: /[<>≤≥≠]|(n?or|not?|never|cannot|\w+n['’]t|below|up to|at (least|most)|plus)\b/i
    | /((more|less|fewer|greater) than|and (up|over|above|under|more))\b/i
    | /[大小多少]于|[不或]|以[上下内]|(?<=\x01)多/
CLOCK.3: /(?<=[\x01 ])([ap]\.?m\b|o.clock)|(?<=\x01)点[钟半]/i
SYMBOL.3: /[√π∞\\]|(pi|sqrt|root)\b|(?<=\x01)(!| squared| cubed)/i
REMAINDER.5: /(?<=\x01)[ ,]*(r|rem|remainder|余|…+|\.{{3,}})\.? ?(?=[\x01\x02\d])/i
SPACE.3: /\s|^\+/
%ignore SPACE
"""
# The grammar reads signs and colons itself, so they are hidden while the numbers are found.
_HIDDEN = re.compile(r"[:：∶负負]|零下|\b(?:minus|negative|below (?:zero|0))\b|r(?=[0-9])", re.I)
_BRACKETED_FRACTION = re.compile(r"(?<![0-9.])([0-9]+[ 又]?)?\(([0-9]+)/([0-9]+)\)")


def parse_cell(
    text: str, problem: Problem | None, start: Literal["cell", "compound"] = "cell"
) -> tuple[Any, dict[int | None, Fraction]]:
    """Return lark's tree of the cell, and the value of each number by where that starts.

    A token's `value` is its own part of the text.
    """
    from lark import UnexpectedInput

    visible = _HIDDEN.sub(lambda sign: "|" * len(sign[0]), text)
    visible = _BRACKETED_FRACTION.sub(_apart_unless_mixed, visible)
    numbers = find_quantities(visible, chinese=bool(re.search("[\u4e00-\u9fff]", text)))
    echoes = _echoes(text, numbers, problem) if problem and len(numbers) > 1 else []
    # Vowel signs, as in Hindi, are parts of words, but patterns do not take them for letters.
    masked = ["ʰ" if unicodedata.category(sign)[0] == "M" else sign for sign in text]
    for number in numbers:
        last = "\x03" if number in echoes else "\x01"
        masked[number.start : number.end] = last.rjust(number.end - number.start, "\x02")
    try:
        parser = _parser().parse_interactive("".join(masked), start=start)
        for token in parser.iter_parse():
            token.value = text[token.start_pos : token.end_pos]
            if start == "cell" and token.type in _REFUSALS:
                raise DataError(_REFUSALS[token.type])
        return parser.feed_eof(), {number.start: number.value for number in numbers}
    except UnexpectedInput as error:
        raise DataError(UNSURE if len(numbers) == 1 else NOT_ONE_NUMBER) from error


def _apart_unless_mixed(match: re.Match[str]) -> str:
    """`3 (1/2)` is one number, but the brackets of `13 (91/7)` and `0.5 (1/2)` hold a note."""
    is_mixed = match[1] and int(match[2]) < int(match[3])
    return match[0] if is_mixed else match[0].replace("(", "|")


def _echoes(text: str, numbers: Sequence[Quantity], problem: Problem) -> list[Quantity]:
    """Return the numbers that the problem has too, before the same word, unless all are so."""

    def phrase(source: str, number: Quantity) -> tuple[Fraction, str] | None:
        word = re.match(" ?([a-z]+|[\u4e00-\u9fff])", source[number.end :])
        return (number.value, word[1]) if word else None

    given = {phrase(problem.text, quantity) for quantity in problem.quantities} - {None}
    echoes = [number for number in numbers if phrase(text, number) in given]
    return echoes if len(echoes) < len(numbers) else []


@cache
def _parser() -> Any:
    from lark import Lark

    # The basic lexer keeps a word such as "or" reserved wherever it stands.
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", start=["cell", "compound", "refused"])
