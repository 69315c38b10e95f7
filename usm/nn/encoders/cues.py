"""Cues: features of a word, found by rule. With few labels, most words are too rare to learn.

The cues' names are keys in saved models, so they cannot change.
"""

from collections import Counter
from fractions import Fraction

from usm.data.text.problem import Problem
from usm.data.text.question import question_span
from usm.data.text.scripts import is_word


def word_cues(problem: Problem) -> list[tuple[str, ...]]:
    """Return the cues of each of `problem.words`."""
    words, span = problem.words, question_span(problem)
    asked, told = set(words[span]), {*words[: span.start], *words[span.stop :]}
    repeats = {
        word: ("asked and told" if word in asked and word in told else "repeated",)
        for word, count in Counter(words).items()
        if count > 1 and is_word(word)
    }
    cues: list[tuple[str, ...]] = [repeats.get(word, ()) for word in words]
    if problem.language == "zh":  # a word's characters are cues too
        cues = [
            (*found, *word) if is_word(word) else found
            for word, found in zip(words, cues, strict=True)
        ]
    # Whole numbers compare much faster as `int`.
    values = [value.numerator if value.denominator == 1 else value for value in problem.values]
    units = [words[place + 1 : place + 2] for place in problem.quantity_positions]
    for place, quantity, value, unit in zip(
        problem.quantity_positions, problem.quantities, values, units, strict=True
    ):
        rank = sum([other > value for other in values])
        facts = [quantity.kind, _size(value), f"rank {min(3, rank)}"]
        facts.append("in words" if quantity.in_words else "in digits")
        if values.count(value) > 1:
            facts.append("value repeated")
        if unit and units.count(unit) > 1:
            facts.append("unit repeated")
        if unit and unit[0] in asked and is_word(unit[0]) and not span.start <= place < span.stop:
            facts.append("unit asked")
        cues[place] += tuple(facts)
    cues[span] = [(*found, "in the question") for found in cues[span]]
    return cues


def _size(value: int | Fraction) -> str:
    if value <= 1:
        return "one" if value == 1 else "below one"
    return "units" if value <= 9 else "tens" if value <= 99 else "large"
