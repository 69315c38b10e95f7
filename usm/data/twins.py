"""Problems that are copies of each other, exactly or but for their numbers."""

import hashlib
import re
from typing import NamedTuple

from usm.data.problem import Problem

_NOT_A_LETTER = re.compile(r"[^\w\x00+*/×÷]")


class TwinKeys(NamedTuple):
    """64-bit hashes that ignore spacing, punctuation and case. `masked` ignores numbers too."""

    masked: int
    exact: int


def twin_keys(problem: Problem) -> TwinKeys:
    words = _NOT_A_LETTER.sub("", "\x00".join(problem.between_quantities())).casefold()
    return TwinKeys(_hash(words), _hash(f"{words} {' '.join(map(str, problem.values))}"))


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
