"""Units inside an equation: `3 (dime) * 10 (cent/dime)`, `5 kg + 3 kg`, `5个+3个`."""

import re

from usm.errors import EquationError

_WORD = r"(?:[A-Za-z][A-Za-z.']+|[mgL]|[\u4e00-\u9fff]+|°[CF]?)"
_NOT_A_UNIT = (
    r"(?!(?:percent|squared|cubed|pi|plus|minus|times|divided|over|mod|number[0-9]+)\b|of [0-9])"
)
_UNIT = re.compile(
    r"(?<=[0-9)%½¼¾])\s*(?:"
    r"[(（](?![a-fi-kn-rt-z][)）])[^\W\d][^()（）0-9+*=-]*(?:\^?[23])?[)）]"
    rf"|(?!e[-+]?[0-9]){_NOT_A_UNIT}{_WORD}"
    rf"(?:(?: ?/ ?| ){_NOT_A_UNIT}(?:{_WORD}|[hs]))*(?:\^[23]|[²³])?"
    r"(?![\w(]|\s*[0-9])"
    r")"
)
_KINDS_OF_MEASURE = (
    "mm|cm|m|km|毫米|厘米|分米|米|千米|inch|foot|feet|ft|yard|mile",
    "mg|g|kg|gram|kilogram|克|千克|吨|ounce|oz|pound|lb",
    "ml|l|liter|litre|毫升|升",
    "second|min|minute|hour|day|week|秒|分钟|小时|天",
    "cent|dollar|dime|nickel|quarter|角|元",
)


def without_units(text: str) -> str:
    return _UNIT.sub(" ", text)


def require_like_units(text: str) -> None:
    """`2 kg + 500 g` is not 502. A product or quotient may convert, so it is trusted."""
    left = text.partition("=")[0] if re.search("[0-9].*=", text) else text
    if re.search("[*/×÷]", without_units(left)):
        return
    units = {unit.strip(" ()（）").lower().removesuffix("s") for unit in _UNIT.findall(left)}
    for kind in _KINDS_OF_MEASURE:
        if len(mixed := sorted(units.intersection(kind.split("|")))) > 1:
            raise EquationError(f"it adds unlike units ({', '.join(mixed)}); write the conversion")
