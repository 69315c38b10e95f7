"""Markdown as the text that it would show."""

import re
from functools import cache
from typing import Any

from usm.data.text.decorations.html import shown

_SIGNS = re.compile(r"[*_`#>|~\[]")
_TELLTALE = re.compile(
    r"(?<![A-Za-z0-9)*_])(\*{1,3}|_{1,3}|~~)[^\s*_](?:[^\n]{0,300}?[^\s*_])?\1(?![A-Za-z0-9(])"
    r"|`[^`\n]+`|^```|\]\([^\s)]*[./][A-Za-z][^\s)]*\)|^(?:#{2,6} |# .*\n|> )|^\|? *:?-{3,}:? *\|",
    re.M,
)
_PRODUCT = re.compile(r"(?<=[A-Za-z0-9)%])\*{1,2}(?=[A-Za-z0-9($])")  # 2*3*4 has no emphasis
_IN_A_SENTENCE = re.compile(r"[?？。]|\b[a-z]+ \W?[0-9]|[\u4e00-\u9fff].{11}")


def without_markdown(text: str) -> str:
    if not (_SIGNS.search(text) and _TELLTALE.search(text)):
        return text
    parser = _parser()
    tokens = parser.parse(_PRODUCT.sub(lambda stars: r"\*" * len(stars[0]), text))
    for place, token in enumerate(tokens[:-3]):
        if token.type == "heading_open" and _is_title(tokens[place + 1].content):
            tokens[place + 1].children = []
    return shown(parser.renderer.render(tokens, parser.options, {}))


def _is_title(heading: str) -> bool:
    """Say whether a heading is only a title. Some are the problem's first sentence."""
    is_short = len(heading.split()) <= 3 or not re.search(r"\b[a-z]{4}", heading)
    return is_short and not _IN_A_SENTENCE.search(heading)


@cache
def _parser() -> Any:
    """Lists are not parsed, since their markers show options and question numbers."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["list", "code", "lheading", "reference"])
