"""HTML as the text that a browser would show."""

import html
import re
from string import ascii_uppercase
from typing import Any

from usm.errors import DataError

_BLOCKS = "p|div|br|hr|li|ul|ol|table|tr|td|th|h[1-6]|blockquote|pre|section|center|dd|dt"
_OTHERS = (
    "a|b|i|u|s|em|strong|span|font|sup|sub|small|big|code|mark|del|strike|label|img|html|head|body"
    "|title|meta|style|script|thead|tbody|caption|figure|figcaption|o:p|math|semantics|annotation"
    "|m(?:row|n|i|o|frac|sup|sub|text|style|space|sqrt)"
)
# Attributes have values, which tells a tag from the inequalities in "a<b and c>d".
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
TAG = re.compile(rf"</?(?:{_BLOCKS}|{_OTHERS})(?:{_ATTRIBUTE})*\s*/?>|<!--", re.I)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_TEXT_SIGNS = re.compile(r"&(?![#A-Za-z0-9]+;)|<(?!!--|/?[\w:-]+(?:\s[^<>]*=[^<>]*|\s*/?)>)")
_RAISED_FRACTION = re.compile(r"<sup>([0-9]+)</sup>\s*(?:[/⁄]|&frasl;)\s*<sub>([0-9]+)</sub>")


def without_html(text: str) -> str:
    if "<" in text and TAG.search(text):
        return shown(text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def shown(text: str) -> str:
    from bs4 import BeautifulSoup

    text = _TEXT_SIGNS.sub(lambda sign: html.escape(sign[0]), text)
    page = BeautifulSoup(_RAISED_FRACTION.sub(r"(\1/\2)", text), "html.parser")
    for element in reversed(page.find_all(True)):  # inner ones first
        _spell_out(element)
    return page.get_text()


def _spell_out(element: Any) -> None:
    """Put into words and signs what the element says by its layout."""
    name = element.name
    if name in ("annotation", "head", "del", "strike", "s"):
        element.extract()
    elif name == "img":
        if "\\" not in element.get("alt", ""):  # a rendered formula carries its LaTeX
            raise DataError("the text has a picture; write out what it shows, or remove it")
        element.replace_with(element["alt"])
    elif name == "sup":
        raised = element.get_text().strip()
        element.replace_with(f"^{_grouped(raised)}" if re.search("[0-9]", raised) else raised)
    elif name in ("mfrac", "msup"):
        parts = [_grouped(part.get_text()) for part in element.find_all(True, recursive=False)]
        element.replace_with(f"({'/'.join(parts)})" if name == "mfrac" else "^".join(parts))
    elif name == "msqrt":
        element.replace_with(f"√({element.get_text()})")
    elif name == "ol" and element.get("type") in ("a", "A"):
        for letter, item in zip(ascii_uppercase, element.find_all("li"), strict=False):
            item.insert(0, f"{letter}) ")
    elif re.fullmatch(_BLOCKS, name):
        element.insert_before("\n")
        # Without the comma, cells of 12 and 500 could be one number.
        element.insert_after(",\n" if name in ("td", "th") else "\n")


def _grouped(part: str) -> str:
    return part.strip() if re.fullmatch(r"\s*-?[\w.]+\s*", part) else f"({part})"
