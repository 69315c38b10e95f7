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

_SENTENCE = re.compile(r"\S(?:[^?!.]+|\.(?=\d))*+[?!.]?")
_ASKS = re.compile(
    r"^(?:how many|how much|find|calculate|work out) |\b(?:how(?! to| about)|what(?! if)) .{6,}\?$"
)
_SECOND_PART = re.compile(
    r"\bhow (?:many|much|old|long|far)\b.*\band (?:how (?:many|much|old|long|far)|what)\b"
    r"|\bwhat (?:is|are|was|were)\b.*\band (?:how (?:many|much)|what (?:is|are))\b"
    r"|\b(?:find|what (?:is|are)|calculate|work out|give) (?:both )?(?:the|its|their) [a-z]+ "
    r"and (?:the |its |their )?[a-z]+\b(?! (?:in all|together|combined))|\brespectively\?"
)
# Within a story, 几 also means "several", and a bare 多少 stands for a blank.
_ASKS_IN_CHINESE = re.compile(
    r"(?:多少(?!分[配红])|多[大长远重高])\w{0,10}[？?]|多少(?!分[配红]|法)\w{1,10}(?:[，；,;。．]|$)"
    r"|几\w{0,10}[？?]"
)
_EACH_IN_CHINESE = re.compile("(?:分别|各)[是有为=要得]?(?:多少|几)")
_EQUAL_IN_CHINESE = re.compile("相[同等]|[同一]样")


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
    return _question_span(problem.words)


@lru_cache(maxsize=256)  # the cues, the prior and the confidence each ask, within one batch
def _question_span(words: Words) -> slice:
    clauses = _clauses(words)
    asking = ((start, end) for start, end in reversed(clauses) if any(map(_asks, words[start:end])))
    return slice(*next(asking, clauses[-1]))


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


def has_question(problem: Problem) -> bool:
    return any(map(_asks, problem.words))


def is_question(sentence: str) -> bool:
    """Stricter than `has_question`, which "a box which holds 5" would meet."""
    is_marked = re.search("[?？؟]|(?:^|，)求", sentence)
    return bool(is_marked or _ASKS.search(sentence.lower()) or _ASKS_IN_CHINESE.search(sentence))


def asks_for_several(problem: Problem) -> bool:
    """Say whether it holds two questions, or one with two parts."""
    return _asks_for_several(problem.text.lower(), problem.language)


@lru_cache(maxsize=256)  # asked before a shard's search, and again after it
def _asks_for_several(text: str, language: str) -> bool:
    if language == "zh":
        asks_for_each = _EACH_IN_CHINESE.search(text) and not _EQUAL_IN_CHINESE.search(text)
        return len(_ASKS_IN_CHINESE.findall(text)) > 1 or bool(asks_for_each)
    asked = list(filter(_ASKS.search, _SENTENCE.findall(text)))
    return len(asked) > 1 or any(map(_SECOND_PART.search, asked))


def holds_several_problems(problem: Problem) -> bool:
    """Say whether it asks again after new quantities, as two problems pasted as one do."""
    if not asks_for_several(problem):
        return False
    words = problem.words
    first = next((place for place, word in enumerate(words) if _asks(word)), 0)
    end = next(
        (place for place in range(first, len(words)) if words[place] in "?？.。．"), len(words)
    )
    told = sum(position < end for position in problem.quantity_positions)
    return not set(problem.values[told:]) <= set(problem.values[:told])
