"""Problems that are copies of each other, exactly or but for their numbers."""

import hashlib
import re
import unicodedata
from typing import NamedTuple

from usm.data.text.problem import Problem

# \x00 stands for a quantity. Signs and brackets stay, or (2+3)*4 would be a copy of 2+3*4.
_PUNCTUATION = re.compile(
    r"[^\w\x00+*/×÷·^√=≠<>≤≥|()\[\]{}:∶−–—-]"
    r"|[–—-](?=\s*[a-z]{2})"  # a hyphen
    r"|(?<=[^\W\d]):|(?<=[^\W\d] ):"  # a colon after a word is no ratio
)
_ALL_SIGNS = re.compile(r"[^\w\x00+*/×÷]")


class TwinKeys(NamedTuple):
    """64-bit hashes that ignore spacing, punctuation and case. `masked` ignores numbers too."""

    masked: int
    exact: int


def twin_keys(problem: Problem) -> TwinKeys:
    text = unicodedata.normalize("NFKC", "\x00".join(problem.between_quantities()))
    return _keys(_PUNCTUATION.sub("", text.casefold()), problem)


def loose_key(problem: Problem) -> int:
    """The exact key as models of format 3 stored it, blind to brackets and minus signs."""
    words = _ALL_SIGNS.sub("", "\x00".join(problem.between_quantities())).casefold()
    return _keys(words, problem).exact


def _keys(words: str, problem: Problem) -> TwinKeys:
    return TwinKeys(_hash(words), _hash(f"{words} {' '.join(map(str, problem.values))}"))


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
