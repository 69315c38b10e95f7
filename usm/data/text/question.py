"""Splits a problem into its content and its question."""

import re
from functools import lru_cache
from itertools import pairwise

from usm.data.text.problem import Problem

Words = tuple[str, ...]

_CLAUSE_ENDS = frozenset(".,;?!。．，；？！")
_ASKING = frozenset(["how", "what", "which", "find", "calculate", "?", "？"])
_ASKING_IN_CHINESE = ("多少", "几", "求", "多大", "多长", "多远", "多重", "多高")
_NO_NUMBER = re.compile(
    r"(?:^|, )\W*(?:(?:in|on|at|from|for|during) )?"
    r"(?:who|whose|which|what time|is|are|was|were|do|does|did|can|could|will|would|has|have)\b"
    r"[^,]*(?:\?|,[^?]* or )"
)
_NUMBER = re.compile(
    r"\b(?:how|what(?! time)|find|calculate|compute|determine|estimate|work out|figure out"
    r"|which (?:\w+ )?(?:number|value|fraction|integer|of the following))\b"
    r"|[0-9%] or \$?[0-9.]+%? ?\?"
)
_NO_NUMBER_IN_CHINESE = re.compile("(?:谁|哪|吗|够不够|能不能|能否|是否)[^，。．]*[？?]?$")
_NUMBER_IN_CHINESE = re.compile("多少|几|求|多[大长远重高久深宽]|算|哪[一个]?[年数]")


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


def asks_for_no_number(problem: Problem) -> bool:
    """Say whether it asks who, which, whether or at what time, and for no number besides."""
    text = problem.text.lower()
    if problem.language == "zh":
        return bool(_NO_NUMBER_IN_CHINESE.search(text)) and not _NUMBER_IN_CHINESE.search(text)
    if _NUMBER.search(text):
        return False
    return any(map(_NO_NUMBER.search, re.split(r"(?<=[.?!])\s", text)))
