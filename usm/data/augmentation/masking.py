"""Hides some of a problem's words, which leaves its equation as it is."""

from collections.abc import Container
from dataclasses import replace

from usm.data.text.problem import Problem, is_quantity

_MASK = "▪"


def masked(problem: Problem, places: Container[int]) -> Problem:
    """Hide the words at these places, in `text` and `words`. Quantities and marks always stay."""
    characters, words = list(problem.text), list(problem.words)
    lower = "".join(character.lower()[0] for character in characters)  # of the same length
    quantities, end = list(problem.quantities), 0
    for place, word in enumerate(problem.words):
        if is_quantity(word):
            end = quantities.pop(0).end
        elif (start := lower.find(word, end, quantities[0].start if quantities else None)) >= 0:
            end = start + len(word)
            if place in places and word.isalpha():
                characters[start:end], words[place] = _MASK.ljust(len(word)), _MASK
    hidden = replace(problem, text="".join(characters))
    # Chinese would be split otherwise around a mask, and stored vectors go by the words' places.
    vars(hidden)["words"] = tuple(words)
    return hidden


def is_masked(problem: Problem) -> bool:
    """Training reads such a problem once, so nothing about it is worth caching."""
    return _MASK in problem.text
