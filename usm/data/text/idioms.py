"""English ways to write one number that look like several, or like none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from usm.data.text.english_numbers import SCALES
from usm.data.text.quantity import Quantity
from usm.equations.numerals import DECIMAL, decimal_value, fraction_parts

LARGER_SCALES = {"lakh": 10**5, "crore": 10**7, "trillion": 10**12, "quadrillion": 10**15}
_ABBREVIATIONS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_CODES = "INR|JPY|CNY|RMB|AUD|CAD|CHF|NZD|SGD|HKD|ZAR|NGN|KES|PHP|PKR|BDT|IDR|AED|SAR|MXN|BRL|KRW"
_CURRENCY = rf"{_CODES}|USD|EUR|GBP|SEK|NOK|DKK|PLN|RUB|THB|VND|MYR|Ksh|Php|Rp|Tk|RS|rs|Rs"
_LETTER_THEN_DIGIT = re.compile("[0-9](?<=[A-Za-z][0-9])")
_CURRENCY_CODE = re.compile(rf"(?<![A-Za-z])(?:{_CURRENCY})(?=[0-9])")

_MAY_HAVE_IDIOM = re.compile(
    r"[0-9](?: ?/ | /|-[0-9]+/|[kKmMbB]|tn| [mbt]n| 0[0-9]{2}|[eE][-+]?[0-9]| ?[x×*] ?10)"
)
_IDIOM = re.compile(
    r"(?<![0-9./])(?<![0-9],)(?:"
    rf"(?P<power>{DECIMAL} ?[x×*] ?10(?:\^\(?-?[0-9]{{1,4}}\)?|⁻?[⁰¹²³⁴-⁹]{{1,4}}))"
    # A separate number would not begin with a zero, so these spaces group thousands.
    r"|(?P<grouped>[1-9][0-9]{0,2}(?: [0-9]{3}){0,4} 0[0-9]{2}(?: [0-9]{3})*)(?![0-9/-]|[.,][0-9])"
    r"|(?P<hyphened>[1-9][0-9]*-[0-9]+/[0-9]+)(?![0-9]|[./][0-9])"
    r"|(?<!/ )(?P<spaced>(?:[0-9]+ )?[0-9]+(?: / ?|/ )[0-9]+)(?![0-9]|[.,][0-9]| ?/)"
    rf"|(?P<count>(?=[0-9]){DECIMAL})(?P<short>[kKmMbB]| ?[mbt]n)\b"
    r"|(?<![A-Za-z])(?P<exponent>[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{3,})"
    r")"
)
_MONEY_BEFORE = re.compile(rf"(?:[$€£¥₹]|\b(?:{_CURRENCY})\.?) ?$")
# "A 5k" is a race, "401k" a pension, and "5k + 2" algebra.
_OTHER_K = re.compile(
    r"(?:\b(?:an?|r[au]ns?|the) [0-9]+|401|[-+=*] ?[0-9]+)k$"
    r"|k (?:race|run|walk|gold|video|screen)|k ?[-+=*/^]",
    re.I,
)
_ABOUT_RUNNING = re.compile(r"\br[au]ns? (?:an? )?[0-9]+k\b|[0-9]k (?:race|run|walk)", re.I)
_ABOUT_HEAT = re.compile(r"temperature|kelvin|\b(?:gas|heat|cool|boil|melt)", re.I)
_IN_A_SUM = re.compile(r"(?:[-+*×÷=(] ?|\b(?:what is|calculate|compute|evaluate|simplify) )$", re.I)
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", "^()")

_UNIT = (
    "(?:second|minute|hour|day|week|month|year|decade|inch(?:es)?|foot|feet|yard|mile|lap|acre"
    "|(?:kilo|centi)?met(?:er|re)|ounce|pound|ton|(?:kilo)?gram|kilo|cup|pint|quart|gallon"
    "|lit(?:er|re)|(?:tea|table)?spoon|serving|page|dollar|time|dozen|thousand|million|billion)s?"
)
_AND_A_HALF = re.compile(
    rf"(?:\b(?P<article>an?) )?\b(?P<unit>{_UNIT}|[a-z]+(?= and a half[.,?;]))"
    rf" and (?P<part>a half|a quarter)\b(?![- ]{_UNIT}\b|-| of an? )",
    re.I,
)
_ONE_LARGE = re.compile(rf"\b[Aa](?= (?:{'|'.join(LARGER_SCALES)})\b)")


def idioms(text: str, *, chinese: bool) -> Iterator[Quantity]:
    """Yield `3 / 4`, `2-1/2`, `$280k`, `1e100`, `3 × 10^5` and the 1 of `a trillion`."""
    if "illion" in text or "lakh" in text or "crore" in text:
        for article in _ONE_LARGE.finditer(text):
            yield Quantity(Fraction(1), *article.span(), in_words=True)
    for match in _IDIOM.finditer(text) if _MAY_HAVE_IDIOM.search(text) else ():
        if match["exponent"] or match["grouped"]:
            yield Quantity(decimal_value(match[0]), *match.span())
        elif match["power"]:
            digits, exponent = re.split(" ?[x×*] ?10", match[0])
            count = decimal_value(digits)
            scale = decimal_value(f"1e{exponent.translate(_SUPERSCRIPTS)}")
            yield Quantity(count * scale, *match.span(), parts=(count, scale))
        elif found := _abbreviated(match) if match["short"] else _fraction(match, chinese):
            yield found


def currency_codes(text: str) -> list[tuple[int, int]]:
    """Return the span of the `INR` in `INR250`, so that this is not read as a name like `MP3`."""
    codes = _CURRENCY_CODE.finditer(text) if _LETTER_THEN_DIGIT.search(text) else ()
    return [code.span() for code in codes]


def with_halves(text: str, quantities: list[Quantity]) -> list[Quantity]:
    """Make one quantity of `an hour and a half`, placed before its unit like any other."""
    for match in _AND_A_HALF.finditer(text) if " and a " in text else ():
        unit = match["unit"].lower()
        part = Fraction(SCALES.get(unit, 1), 2 if "half" in match["part"].lower() else 4)
        ends = (match.start("unit") - 1, match.end("unit") if unit in SCALES else -1)
        count = next((quantity for quantity in quantities if quantity.end in ends), None)
        if count is None and match["article"]:
            count = Quantity(Fraction(1), *match.span("article"), in_words=True)
        at = match.start("part")
        if count is None or any(quantity.start < at < quantity.end for quantity in quantities):
            continue
        total = count.value + part
        parts = (count.value, *map(Fraction, (*part.as_integer_ratio(), *total.as_integer_ratio())))
        quantities = [kept for kept in quantities if kept is not count and kept.start != at]
        quantities.append(replace(count, value=total, scale=None, parts=parts))
    return quantities


def _abbreviated(match: re.Match[str]) -> Quantity | None:
    """Without a currency, `5m` is metres and `300K` may be kelvins."""
    text, (start, end) = match.string, match.span()
    is_money = _MONEY_BEFORE.search(text, max(0, start - 6), start)
    is_other_k = _OTHER_K.search(text, max(0, start - 6), end) or _OTHER_K.match(text, end - 1)
    is_other_k = is_other_k or _ABOUT_RUNNING.search(text)  # there, every 5k is a distance
    is_thousands = match["short"] == "k" or (match["short"] == "K" and not _ABOUT_HEAT.search(text))
    if not (is_money or match["short"].strip() == "bn" or (is_thousands and not is_other_k)):
        return None
    count = decimal_value(match["count"])
    scale = Fraction(_ABBREVIATIONS[match["short"].strip().lower()])
    return Quantity(count, start, end).scaled(scale)


def _fraction(match: re.Match[str], chinese: bool) -> Quantity | None:
    """`12 / 4` is a division, and `2-1/2` in the middle of a sum a subtraction."""
    text, (start, end) = match.string, match.span()
    if re.search(r"/ ?0+$", match[0]):
        return None
    _, numerator, denominator = fraction_parts(match[0])
    is_in_sum = _IN_A_SUM.search(text, max(0, start - 12), start) or re.match(
        r" ?[-+*×÷=] ?[0-9(?]", text[end : end + 4]
    )
    if numerator >= denominator or (match["hyphened"] and (chinese or is_in_sum)):
        return None
    return Quantity.from_fraction(match[0], start, end)
