"""Writing systems: which one a text is in, and where its words end."""

import unicodedata
from collections import Counter
from functools import cache
from importlib import import_module
from types import ModuleType

from usm.errors import DataError

LATIN, HAN = "Latin", "Han"


def main_script(text: str) -> str:
    """Return the script of most letters, such as `Devanagari`. One in doubt counts as Latin."""
    if text.isascii():
        return LATIN
    letters = Counter(filter(None, map(_script, text)))
    script, count = letters.most_common(1)[0] if letters else (LATIN, 0)
    return script if count > 2 else LATIN  # 2π is not Greek


@cache
def _script(character: str) -> str | None:
    """Unicode's name for a letter begins with its script."""
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Mn", "Mc"):
        return None
    plain = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.name(plain, LATIN).split()[0].title()


def segments(text: str) -> list[str]:
    """Cut the text at Unicode's word boundaries. ICU has dictionaries for Thai and its like."""
    return list(icu("breakers").WordBreaker(text, ""))


def icu(module: str) -> ModuleType:
    """Only a third language needs ICU, so the light install leaves out its 44 MB."""
    try:
        return import_module(f"icu4py.{module}")
    except ModuleNotFoundError as error:
        # A model of a third language has already asked for ICU, so this one would decline anyway.
        raise DataError("the text is neither English nor Chinese") from error


def is_word(word: str) -> bool:
    """Like `str.isalpha`, which is false for a word with a vowel sign, as most are in Hindi."""
    if word.isalpha() or word.isascii():
        return word.isalpha()
    categories = map(unicodedata.category, word)
    return word[0].isalpha() and all(kind[0] in "LM" or kind == "Cf" for kind in categories)
