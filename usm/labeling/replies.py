"""Reads the equation in a model's reply. It is parsed and worked out, and never run as code."""

import json
import re
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from usm.data.rows.alignment import align
from usm.data.rows.equation_cell import read_equation
from usm.data.rows.proposals import Proposal
from usm.data.rows.worked_solutions import sums_in, without_asides
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.equations.answer import Solved, as_asked
from usm.equations.notation import to_text
from usm.equations.numerals import format_number
from usm.equations.solving import answer_of
from usm.equations.steps import join_steps
from usm.equations.tree import UNKNOWNS, Expression, Number, Operation, Slot, evaluate, fill, walk
from usm.equations.written import WrittenEquation
from usm.errors import DataError

CUT_OFF = "it was cut off; raise --reply-tokens, or lower --reasoning-effort"

# Counts and conversions that a problem may need without stating them. Any other number that the
# text lacks is made up, or a step done in the model's head: no solver could learn to write it.
_CONSTANTS = frozenset(
    [
        *range(11),
        *(12, 16, 24, 25, 30, 36, 52, 60, 90, 100, 180, 360, 365, 1000, 2000, 3600, 5280, 10000),
        *map(Fraction, ("0.01", "0.05", "0.1", "0.25", "0.5", "3.14")),
    ]
)
_NAME = r"(?:\bequations?|\bexpression|算式)"
_MARKER = re.compile(rf"(?i){_NAME}[*_ ]*(?:is *:?|[:：])[*_]*")
_LINE_MARKER = re.compile(rf"(?im)^[ #>*_-]*(?:final )?{_NAME}[*_ ]*[:：][*_]*")
_IN_JSON = re.compile(rf'(?i)"{_NAME}"\s*:\s*("(?:[^"\\]|\\.)*")')
_END_OF_TURN = re.compile(r"<[|｜][\w▁ -]{1,30}[|｜]>|</s>|<eos>|<end_of_turn>|\[/INST\]")
_LEAD = re.compile(r"(?i)^\s*(?:(?:[-*]|[0-9][.)]|step [0-9][:.]?|then|next|so|and|finally),? )+")
_ARITHMETIC = re.compile(r"[0-9)%}] *(?:[-+*/×÷^−x]|\\times|\\div|\\cdot) *[-$(0-9.\\]|\\d?frac")
_REMARK = re.compile(
    r"(?<=[0-9)])(?:[.,;] +[A-Za-z]{2,} | +(?:#|//|--|[-–—]) +[A-Za-z]{2}"
    r"| +\([A-Za-z]+ [A-Za-z][^()]*\)\.?$)[^=+*/×÷]*$"
)
_FIND = re.compile(r"(?i)(?:find|solve for):? (.*)")
_BOLD = re.compile(r"(?:^|(?<=\s))\*\*(?=\S)|(?<=\S)\*\*(?=\.?$)")


class Reply(NamedTuple):
    text: str
    is_cut_off: bool = False


def read_reply(reply: Reply, problem: Problem) -> Proposal:
    """Raise `DataError` if it has no usable equation. A result that it states is ignored."""
    if reply.is_cut_off:
        raise DataError(CUT_OFF)
    answer = _answer_in(reply.text)
    written = _system_in(answer, problem) or _joined(*_lines_of(answer), problem)
    if not isinstance(written, Operation):
        raise DataError("it is a number alone, with no equation")
    equation = align(written, problem.quantities)
    nodes = list(walk(equation))
    if not any(isinstance(node, Slot) for node in nodes):
        raise DataError("it uses none of the text's quantities")
    scales = {quantity.scale for quantity in problem.quantities}
    for node in nodes:
        if isinstance(node, Number) and not (abs(node.value) in _CONSTANTS or node.value in scales):
            raise DataError(f"it uses {format_number(node.value)}, which the text does not give")
    return Proposal(as_asked(answer_of(equation, problem.values)), equation)


def equation_text(proposal: Proposal, problem: Problem) -> str:
    """Write a reply's equation in infix, with the problem's numbers."""
    assert proposal.equation
    return to_text(fill(proposal.equation, problem.values))


def _answer_in(text: str) -> str:
    """Leave out the model's thinking, and whatever follows the end of its turn."""
    answer = text.rpartition("</think>")[2].partition("<think>")[0].rpartition("<|message|>")[2]
    answer = next(filter(str.strip, _END_OF_TURN.split(answer)), "")
    if not answer:
        raise DataError("it is empty")
    if stated := _IN_JSON.findall(answer):
        with suppress(ValueError):
            return f"Equation: {json.loads(stated[-1], strict=False)}"
    return answer.replace("\\*", "*")


def _split_at_markers(answer: str) -> list[str]:
    return (_LINE_MARKER if _LINE_MARKER.search(answer) else _MARKER).split(answer)


def _system_in(answer: str, problem: Problem) -> Expression | None:
    """Read a system with a line for each equation. Later lines that solve it are left out."""
    *before, after = _split_at_markers(answer)
    with suppress(DataError):
        after = without_markup(after) if "\\begin" in after else after
    lines = [line for line in after.splitlines() if re.search("[=0-9]|find|solve", line, re.I)]
    asked = [found[1] for line in lines if (found := _FIND.match(line.strip(" *-`")))]
    lines = [line for line in lines if "=" in line]
    if not lines or (not before and len(lines) > len(UNKNOWNS)):
        return None  # without a marker, many lines may be any of its workings
    for count in range(1, len(UNKNOWNS) + 1) if before else [len(lines)]:
        with suppress(DataError):
            statements = [*map(_bare, lines[:count]), *(f"find {part}" for part in asked[:1])]
            system = read_equation("\n".join(statements), problem, None).expression
            is_defined = count == 1 and re.match(r"[a-z] ?=", statements[0]) and len(lines) > 1
            if isinstance(answer_of(system), Solved):
                return system
            if not is_defined:  # `x = 4 + 11` may be the first line of a system
                return None
    return None


def _lines_of(answer: str) -> tuple[list[str], list[str]]:
    """Return the lines up to and including the equation, which may be steps, and those after it.

    The equation follows the last marker ("Equation:") that begins a line, or else the last marker
    anywhere. Without a marker, it is the last line of arithmetic.
    """
    *before, after = _split_at_markers(answer)
    lines = [line for line in without_asides(after).splitlines() if re.search("[0-9]", line)]
    if not before:
        lines = list(filter(_ARITHMETIC.search, lines))
    if not lines:
        raise DataError("it has no equation")
    earlier = [part for part in before[1:] if len(part.strip().splitlines()) == 1]
    return ([*earlier, lines[0]], lines[1:]) if before else (lines, [])


def _joined(lines: list[str], following: list[str], problem: Problem) -> Expression:
    """Join the equation with the earlier steps whose results it uses.

    A later line that goes on from its result is a step too, unless that line is only a check.
    """
    steps = [read_equation(_bare(lines[-1]), problem, None)]
    if not isinstance(answer_of(steps[0].expression), Fraction):
        return steps[0].expression
    for line in reversed(lines[:-1]):
        if (step := _step(line, problem)) and _result(step) in _numbers(steps) - {*problem.values}:
            steps.insert(0, step)
    for line in filter(_ARITHMETIC.search, following):
        step, result = _step(line, problem), _result(steps[-1])
        parts = (_step(part, problem) for part in sums_in(line))
        sums = [step] if step else list(filter(None, parts))
        if line.lstrip().startswith("=") or result not in _numbers(sums):
            continue
        if _result(sums[-1]) in (*problem.values, result):
            continue
        if step is None:
            raise DataError("it goes on to work with its equation's result")
        steps.append(step)
    return join_steps(steps, problem.values) if len(steps) > 1 else steps[0].expression


def _step(line: str, problem: Problem) -> WrittenEquation | None:
    """Read a line as a step. Return None unless it is arithmetic from its beginning."""
    with suppress(DataError):
        if re.match(r"(?:[a-z] ?= ?)?[-$(0-9]", bare := _bare(_LEAD.sub("", line), labelled=False)):
            step = read_equation(bare, problem, None)
            evaluate(step.expression)
            return step if isinstance(step.expression, Operation) else None
    return None


def _result(step: WrittenEquation) -> Fraction:
    return evaluate(step.expression)


def _numbers(steps: list[WrittenEquation]) -> set[Fraction]:
    nodes = (node for step in steps for node in walk(step.expression))
    return {node.value for node in nodes if isinstance(node, Number)}


def _bare(line: str, *, labelled: bool = True) -> str:
    line = re.sub(r"^[^0-9(]*[:：]", "", line) if labelled else line
    line = _REMARK.sub("", re.sub(r"^\s*[-*] (?=\S)|`", "", line).strip())
    return without_markup(_BOLD.sub("", line)).strip()
