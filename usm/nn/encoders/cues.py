"""Cues: features of a word, found by rule. With few labels, most words are too rare to learn.

The cues' names are keys in saved models, so they cannot change.
"""

from collections import Counter

from usm.data.text.problem import Problem
from usm.data.text.question import question_span
from usm.data.text.scripts import is_word

_SIZES = ((1, "one"), (9, "units"), (99, "tens"))


def word_cues(problem: Problem) -> list[list[str]]:
    """Return the cues of each of `problem.words`."""
    words, span = problem.words, question_span(problem)
    asked, told = set(words[span]), {*words[: span.start], *words[span.stop :]}
    counts = Counter(words)
    cues: list[list[str]] = [[] for _ in words]
    for word, found in zip(words, cues, strict=True):
        if is_word(word):
            if word in asked and word in told:
                found.append("asked and told")
            elif counts[word] > 1:
                found.append("repeated")
            if problem.language == "zh":
                found += word  # its characters
    values = problem.values
    units = [words[place + 1 : place + 2] for place in problem.quantity_positions]
    for place, quantity, unit in zip(
        problem.quantity_positions, problem.quantities, units, strict=True
    ):
        value, is_told = quantity.value, not span.start <= place < span.stop
        size = next((name for most, name in _SIZES if value <= most), "large")
        facts = {
            quantity.kind: True,
            "below one" if value < 1 else size: True,
            f"rank {min(3, sum(other > value for other in values))}": True,
            "in words" if quantity.in_words else "in digits": True,
            "value repeated": values.count(value) > 1,
            "unit repeated": bool(unit) and units.count(unit) > 1,
            "unit asked": is_told and any(is_word(word) and word in asked for word in unit),
        }
        cues[place] += [fact for fact, holds in facts.items() if holds]
    for found in cues[span]:
        found.append("in the question")
    return cues
