"""Finds what may be a number, or may change one, and is part of no quantity.

Ordinals, dates, names such as `MP3`, and powers of units are known to be no quantities.
"""

import re

from usm.data.text.languages import english_words, other_language
from usm.data.text.lexicons import cardinals, folded, lexicon_of
from usm.data.text.problem import Problem
from usm.data.text.scripts import LATIN, segments

# In these patterns, \0 stands for a character of a quantity.
_POWERS, _OTHER_NUMERALS = "²³¹⁰⁴-⁹ⁿ", "⅟↉፩-፼௰-௲৴-৹൰-൸廿卅"
_SIGNS = (
    rf"\0\)?[{_POWERS}]+|[√∛∜±∓] ?\(?\0|\0\)? ?[%٪％‰‱؉؊\u0305\u0307]|∞|[{_OTHER_NUMERALS}]+"
    r"|\0 [,.]\0{3}(?!\0)"
)
_ENGLISH = re.compile(
    r"\0[- ](?:(?:thousand|[mb]illion|trillion)s|grand|point \0|\w+(?:ieth|teenth)s"
    r"|(?:halves|hundreds) of (?:an?|the))(?!\w)|\b(?:fourty|ninty)\b"
    r"|(?<=[a-z] )an? (?:third|fifth|eighth|tenth)(?=[.,?])"
    # Glued to a word, or to the letter of a currency, a number looks like a name.
    rf"|\b(?:(?:[a-z]{{2,4}}|[RPNK](?=[0-9]{{2}}))(?<![cdkm]m|mp)[0-9]+)\b|{_SIGNS}"
)
_CHINESE = re.compile(
    r"\0分之(?![几多\0])|翻了?[一两二三\0]番|[壹贰貳叁肆伍陆陸柒捌玖][拾佰仟万萬元圆]"
    r"|(?<=[是为加减乘以比有了])[二三四五六七八九十]{1,3}(?=[，。．？]|$|[的和与加减乘除]\0)"
    rf"|{_SIGNS}"
)
# Most Chinese texts have none of these, and one set of characters is quick to look for.
_MAY_BE_UNREAD = re.compile(
    f"[{_POWERS}{_OTHER_NUMERALS}√∛∜±∓%٪％‰‱؉؊\u0305\u0307∞之番拾佰仟壹贰貳叁肆伍陆陸柒捌玖二三四五六七八九十]"
)


def unread_number(problem: Problem) -> str | None:
    """Return a warning that quotes the first such piece of the text, if it has one."""
    text, is_chinese = problem.text, problem.language == "zh"
    if is_chinese and not _MAY_BE_UNREAD.search(text):
        return None
    masks = ["\0" * (quantity.end - quantity.start) for quantity in problem.quantities]
    pieces = zip(problem.between_quantities(), [*masks, ""], strict=True)
    masked = "".join(piece + mask for piece, mask in pieces)
    match = (_CHINESE if is_chinese else _ENGLISH).search(masked)
    if not (match or is_chinese):
        match = _in_third_language(problem, masked)
    if not match:
        return None
    before, after = masked[: match.start()].rstrip("\0"), masked[match.end() :].lstrip("\0")
    written = text[len(before) : len(text) - len(after)]
    return f"{written!r} in the text was not read as one number; write it in plain digits"


def _in_third_language(problem: Problem, masked: str) -> re.Match[str] | None:
    """A language without a lexicon has none of its number words read."""
    if lexicon := lexicon_of(problem.text, problem.script or LATIN):
        return re.search(rf"(?:{lexicon.unread})", masked)
    if english_words(problem.text) or not (code := other_language(problem.text, "en")):
        return None
    values = cardinals(code)
    words = [word for word in segments(masked) if values.get(folded(word), 0) > 1]
    return re.search(rf"(?<!\w){re.escape(words[0])}", masked) if words else None
