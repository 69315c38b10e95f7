"""Splits a problem into its content and its question."""

from functools import lru_cache
from itertools import pairwise

from usm.data.text.problem import Problem

Words = tuple[str, ...]

_CLAUSE_ENDS = frozenset(".,;?!。．，；？！")
_ASKING = frozenset(["how", "what", "which", "find", "calculate", "?", "？"])
_ASKING_IN_CHINESE = ("多少", "几", "求", "多大", "多长", "多远", "多重", "多高")


def clause_numbers(problem: Problem) -> list[int]:
    """Return the clause that each word is in, counted from 0."""
    return [
        number
        for number, (start, end) in enumerate(_clauses(problem.words))
        for _ in range(start, end)
    ]


def _clauses(words: Words) -> list[tuple[int, int]]:
    cuts = {0, len(words)}
    for place, (word, following) in enumerate(pairwise(words), start=1):
        # Some data sets join a body to its question without a stop.
        if (word in _CLAUSE_ENDS and following not in _CLAUSE_ENDS) or following == "how":
            cuts.add(place)
    return list(pairwise(sorted(cuts)))


def question_span(problem: Problem) -> slice:
    """The question is the last clause that asks, else the last clause."""
    words, clauses = problem.words, _clauses(problem.words)
    asking = [(start, end) for start, end in clauses if any(map(_asks, words[start:end]))]
    return slice(*(asking or clauses)[-1])


def split_question(problem: Problem) -> tuple[Words, Words]:
    """Return the content, which may be empty, and the question."""
    words, span = problem.words, question_span(problem)
    return words[: span.start] + words[span.stop :], words[span]


@lru_cache(maxsize=65_536)
def _asks(word: str) -> bool:
    return word in _ASKING or any(sign in word for sign in _ASKING_IN_CHINESE)
