"""Reads the equation in a model's reply. It is parsed and worked out, and never run as code."""

import re
from fractions import Fraction
from typing import NamedTuple

from usm.data.rows.alignment import align
from usm.data.rows.equation_cell import read_equation
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.equations.notation import to_text
from usm.equations.numerals import format_number
from usm.equations.tree import Number, Operation, Slot, evaluate, fill, walk
from usm.errors import DataError

# Counts and conversions that a problem may need without stating them. Any other number that the
# text lacks is made up, or a step done in the model's head: no solver could learn to write it.
_CONSTANTS = frozenset(
    [
        *range(11),
        *(12, 16, 24, 25, 30, 36, 52, 60, 90, 100, 180, 360, 365, 1000, 2000, 3600, 5280, 10000),
        *map(Fraction, ("0.01", "0.05", "0.1", "0.25", "0.5", "3.14")),
    ]
)
_MARKER = re.compile(r"(?i)(?:\bequation|\bexpression|算式)[*_ ]*(?:is *:?|[:：])[*_]*")
_ARITHMETIC = re.compile(r"[0-9)%}] *(?:[-+*/×÷^−x]|\\times|\\div|\\cdot) *[-$(0-9.\\]|\\d?frac")
_BOLD = re.compile(r"(?:^|(?<=\s))\*\*(?=\S)|(?<=\S)\*\*(?=\.?$)")


class Reply(NamedTuple):
    text: str
    is_cut_off: bool = False


class Proposal(NamedTuple):
    """`equation` is infix with the real numbers."""

    equation: str
    value: Fraction


def read_reply(reply: Reply, problem: Problem) -> Proposal:
    """Raises `DataError`. A result that the model states is ignored for the equation's own."""
    if reply.is_cut_off:
        raise DataError("it was cut off; raise --reply-tokens")
    written = read_equation(_equation_in(reply.text), problem, None).expression
    if not isinstance(written, Operation):
        raise DataError("it is a number alone, with no equation")
    equation = align(written, problem.quantities)
    nodes = list(walk(equation))
    if not any(isinstance(node, Slot) for node in nodes):
        raise DataError("it uses none of the text's quantities")
    scales = {each.scale for each in problem.quantities}
    for node in nodes:
        if isinstance(node, Number) and not (abs(node.value) in _CONSTANTS or node.value in scales):
            raise DataError(f"it uses {format_number(node.value)}, which the text does not give")
    return Proposal(to_text(fill(equation, problem.values)), evaluate(equation, problem.values))


def _equation_in(text: str) -> str:
    """Return the line after the last marker or, with no marker, the last line of arithmetic."""
    answer = text.rpartition("</think>")[2].partition("<think>")[0]
    if not answer.strip():
        raise DataError("it is empty")
    *before, after = _MARKER.split(answer)
    lines = [line for line in after.splitlines() if re.search("[0-9]", line)]
    found = lines[:1] if before else list(filter(_ARITHMETIC.search, lines))[-1:]
    if not found:
        raise DataError("it has no equation")
    line = re.sub(r"^[^0-9(]*[:：]|^\s*[-*] (?=\S)|`", "", found[0])
    return without_markup(_BOLD.sub("", line.strip())).strip()
