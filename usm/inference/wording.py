"""A solution and a checked key in words, as `usm solve` and the server's page both show them."""

from typing import NamedTuple

from usm.inference.answer_keys.checking import KeyCheck
from usm.inference.decoding import Solution


class Worded(NamedTuple):
    answer: str
    confidence: str
    steps: list[str]
    option: str


def worded(solution: Solution) -> Worded:
    """A part that the solution lacks is empty."""
    confidence = "" if solution.confidence is None else f"confidence {solution.confidence:.2f}"
    if solution.exact is None:
        return Worded("", confidence, [], "")
    answer, option = str(solution.answer_text), ""
    if "/" in answer and solution.answer is not None:
        answer += f", about {solution.answer:.6g}"
    if "option" in solution.to_dict():
        option = (
            f"That is option {solution.option}."
            if solution.option
            else "None of the options matches."
        )
    elif solution.options:
        option = "Some options could not be read as numbers, and that is none of the others."
    if solution.unknowns:
        steps = [str(solution.equation), *solution.steps]
        return Worded(f"{', '.join(solution.asked)} = {answer}", confidence, steps, option)
    steps = solution.steps if len(solution.steps) > 1 else []
    return Worded(f"{solution.equation} = {answer}", confidence, steps, option)


def key_verdict(checked: KeyCheck, key: str) -> str:
    """Say what the check of a key found. `key` is as the user wrote it."""
    if checked.chance_right is None:
        return f"The key {key} was not checked: {checked.reason}."
    chance = f"Its chance of being right is {checked.chance_right:.2f}."
    if not checked.is_contradicted:
        return f"The key {key} follows from the text. {chance}"
    finding = "is probably wrong" if checked.chance_right < 0.5 else "is not the model's answer"
    sentences = [f"The key {key} {finding}.", chance]
    if checked.equation:
        sentences.append(f"It would come from {checked.equation}.")
    if checked.likelier:
        sentences.append(f"A likelier answer is {checked.likelier.answer_text}.")
    return " ".join(sentences)
