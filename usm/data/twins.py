"""Problems that are copies of each other, exactly or but for their numbers."""

import re
from collections.abc import Hashable

from usm.data.problem import Problem

_NOT_A_LETTER = re.compile(r"[^\w\x00+*/×÷]")


def masked_key(problem: Problem) -> str:
    """Equal for problems that differ only in their numbers, spacing, punctuation and case."""
    return _NOT_A_LETTER.sub("", "\x00".join(problem.between_quantities())).casefold()


def exact_key(problem: Problem) -> Hashable:
    """Equal for problems that differ only in spacing, punctuation and case."""
    return masked_key(problem), *(value.as_integer_ratio() for value in problem.values)
