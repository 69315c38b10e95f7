"""Splits a problem into its content and its question."""

from itertools import pairwise

from usm.data.problem import Problem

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


def split_question(problem: Problem) -> tuple[Words, Words]:
    """The question is the last clause that asks, else the last clause. The content may be empty."""
    words, clauses = problem.words, _clauses(problem.words)
    asking = [(start, end) for start, end in clauses if any(map(_asks, words[start:end]))]
    start, end = (asking or clauses)[-1]
    return words[:start] + words[end:], words[start:end]


def _asks(word: str) -> bool:
    return word in _ASKING or any(sign in word for sign in _ASKING_IN_CHINESE)
