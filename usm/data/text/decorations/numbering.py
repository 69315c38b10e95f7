"""A question's number on its worksheet, and the marks that it is worth."""

import re

_NUMBER = r"[0-9０-９]{1,4}"
_SECTION = rf"{_NUMBER}(?:\.[0-9]{{1,3}}){{0,2}}[a-z]?"
_HAN = "\u4e00-\u9fff"
_NAMED = r"(?i:question|problem|exercise|example|task|item|ex|qn?|no)\.? ?(?:#|(?i:no)\.?)? ?"
_OPENING = rf"[A-Z{_HAN}$€£\"“《]"
# What follows the number in "(5) times 3" and "3. 和4", where it is a quantity.
_SUM_GOES_ON = (
    r"\s*(?:[-+*/×÷=^%]|(?:times|plus|minus|divided|of|and)\b"
    r"|班|[的与和乘除加减是比](?!.{0,3}[有店]))"
)
_NUMBERING = re.compile(
    rf"(?:\*\*)?(?:{_NAMED}{_SECTION}(?:\s*[:：)]|\.(?![0-9])|\s+[-–—](?=\s)|(?=\s+{_OPENING}))"
    rf"|#{_SECTION}[.:)]?(?=\s)"
    rf"|(?:第\s*(?:{_NUMBER}|[一二三四五六七八九十]+)\s*[题題]|(?:例题?|[问問习練练][题題习])\s*{_NUMBER})"
    rf"(?:\s*[:：、]|[.．](?![0-9])|(?=\s))"
    rf"|(?:[(（\[【] ?{_NUMBER} ?[)）\]】][.．、]?|{_NUMBER}[a-z]?\.?[)）])(?!{_SUM_GOES_ON})"
    rf"|{_NUMBER}[a-z]?[.．](?:(?=\s)(?!{_SUM_GOES_ON})|(?={_OPENING}))"
    rf"|{_SECTION}(?:[.:]|\s[-–—])(?=\s+{_OPENING})|{_NUMBER}(?=\s*\n\s*{_OPENING})"
    # "3、5、7的和" and "3、4两个月" are lists.
    rf"|{_NUMBER}、(?![二三四五六]年级)(?!\s*[0-9０-９.(（)）/%]+(?![0-9０-９.(（)）/%])"
    r"(?:[^\u4e00-\u9fff]|[和与及的两三四五这都月日号班]|年级))"
    r"|[①-⑳⑴-⒛])(?:\*\*)?\s*(?=\S)"
)
_WORTH = r"[(（\[【] ?[0-9]{1,2} ?(?:marks?|points?|pts?|分)\.? ?[)）\]】]"
_MARKS = re.compile(rf"^{_WORTH}\s*(?=\S)|(?<=[?？.。．])\s*{_WORTH}$", re.I)


def numbering_at(text: str, place: int) -> str:
    """Return the question's number that stands at this place, with its signs, if one does."""
    return number[0] if (number := _NUMBERING.match(text, place)) else ""


def without_numbering(text: str) -> str:
    while number := _NUMBERING.match(text):
        text = text[number.end() :]
    return _MARKS.sub("", text) if text[:1] in "(（[【" or text[-1:] in ")）]】" else text
