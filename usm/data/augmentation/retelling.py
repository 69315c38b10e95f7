"""A labeled problem as a list of sentences, and new sentences as a labeled problem."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

from usm.data.rows.alignment import align
from usm.data.text.problem import Example, Language, Problem
from usm.equations.tree import Expression
from usm.errors import DataError

_ENDS = {
    "en": re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\b[A-Z])[.?!](?= |$)", re.I),
    "zh": re.compile("[，。．；？！,;?]"),
}


def sentence_spans(problem: Problem) -> list[tuple[int, int]]:
    """A Chinese problem is one long sentence, so there its clauses count."""
    cuts = {
        found.end()
        for found in _ENDS[problem.language].finditer(problem.text)
        if not any(
            quantity.start <= found.start() < quantity.end for quantity in problem.quantities
        )
    }
    return list(pairwise(sorted({0, len(problem.text), *cuts})))


def retold(
    sentences: Iterable[str], language: Language, values: Sequence[Fraction], equation: Expression
) -> Example | None:
    """`equation` has the real numbers. Return None unless the text is read as just these values."""
    text = (" " if language == "en" else "").join(sentence.strip() for sentence in sentences)
    try:
        problem = Problem.from_plain(text)
    except DataError:
        return None
    if (problem.language, Counter(problem.values)) != (language, Counter(values)):
        return None
    return Example(problem, align(equation, problem.quantities))
