"""Settles what an equation cell leaves open, by the question and its answer key."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.data.rows.statements import UNGIVEN_TERMS, as_system, read_statements
from usm.data.text.asked import may_ask_for_several
from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_several
from usm.equations.answer import (
    Answer,
    Compound,
    Solved,
    as_number,
    kind_of,
    same_answer,
    values_of,
)
from usm.equations.functions import InexpressibleError
from usm.equations.rearrange import rearranged
from usm.equations.solving import answer_of
from usm.equations.tree import (
    Expression,
    Number,
    Operation,
    Unknown,
    chain_of,
    evaluate,
    leaves,
    system_parts,
)
from usm.equations.written import WrittenEquation
from usm.errors import EquationError

_ROUNDED = Fraction(1, 200)  # a key may give an unknown to two decimals


def read_equation(text: str, problem: Problem, key: Answer | None) -> WrittenEquation:
    return as_meant(read_statements(text, problem), problem, key)


def as_meant(written: WrittenEquation, problem: Problem, key: Answer | None) -> WrittenEquation:
    """Choose what steps, a remainder or a proportion ask for, or raise `EquationError`."""
    lists_several = key is not None and kind_of(key) == "several"
    if written.steps and lists_several:
        return as_system(written.steps)
    if written.remainder:
        return _part_of_division(written, problem, key)
    match written.expression:
        case Operation("=", Operation("ratio", Number()), Operation("ratio", Number())):
            terms = [term.value for term in leaves(written.expression, Number)]
            return _term_of_proportion(terms, problem, None if key is None else as_number(key))
        case Operation(";") if not system_parts(written.expression)[0]:
            if not (lists_several or may_ask_for_several(problem)):
                raise EquationError("it lists several sums, and the question asks for one number")
    return written


def in_form_of(
    key: Answer, equation: Expression, quantities: Sequence[Fraction] = ()
) -> Expression:
    """Make `50 / 8` give the key `6 r 2`, hours give a time, and a system the unknown meant."""
    match kind_of(key), equation:
        case "clock", Operation("clock"):
            return equation
        case "clock", _:
            hours = 24 if values_of(key)[0] >= 13 else 12
            return Operation("clock", equation, Number(Fraction(hours)))
        case "remainder", Operation("/" | "floor", dividend, divisor):
            return Operation("divmod", dividend, divisor)
        case _, Operation(";") if not system_parts(equation)[1]:
            with suppress(EquationError):
                meant = _unknowns_meant(key, answer_of(equation, quantities))
                return chain_of([equation, *meant], ";")
    return equation


def _unknowns_meant(key: Answer, solved: Answer) -> list[Unknown]:
    """Return an unknown for each of the key's numbers, or none."""
    assert isinstance(solved, Solved)
    wanted = values_of(key) if kind_of(key) == "several" else (key,)
    for tolerance in (Fraction(0), _ROUNDED):  # 0.04 is no rounded 0.045 beside that
        meant = [
            Unknown(name)
            for name, value in zip(solved.names, solved.kept[0], strict=True)
            if any(same_answer(value, number, tolerance) for number in wanted)
        ]
        if len(meant) >= len(wanted):
            return meant[: len(wanted)]
    return []


def _part_of_division(
    written: WrittenEquation, problem: Problem, key: Answer | None
) -> WrittenEquation:
    """Only the key says what `50/8=6 r2` asks for: 6, 7, 2, or both the 6 and the 2."""
    if asks_for_several(problem) if key is None else kind_of(key) == "remainder":
        return WrittenEquation(in_form_of(Compound("remainder", ()), written.expression))
    fitting = [reading for reading in written.readings() if evaluate(reading.expression) == key]
    if len(fitting) != 1:
        raise InexpressibleError("it does not say whether the quotient or the remainder is meant")
    return fitting[0]


def _term_of_proportion(
    terms: list[Fraction], problem: Problem, key: Fraction | None
) -> WrittenEquation:
    """Solve `2:3=12:18` for the term that was asked for, which the text and the key show."""
    first, second, third, fourth = terms
    if first * fourth != second * third or not all(terms):
        raise EquationError("its two ratios differ in value")
    is_reduced = third == (first / second).numerator  # 425:300=17:12
    asks_for_ratio = key == first / second or (
        key is None and is_reduced and {first, second} == set(problem.values)
    )
    if asks_for_ratio and {first, second} <= set(problem.values):
        return WrittenEquation(Operation("/", Number(first), Number(second)))
    asked = [
        place
        for place, term in enumerate(terms)
        if (term not in problem.values if key is None else term == key)
        and set(terms[:place] + terms[place + 1 :]) <= set(problem.values)
    ]
    if not asked:
        raise InexpressibleError(UNGIVEN_TERMS)
    operands: list[Expression] = [Number(term) for term in terms]
    operands[asked[-1]] = Unknown("x")
    products = Operation("*", operands[0], operands[3]), Operation("*", operands[1], operands[2])
    return WrittenEquation(rearranged(equation := Operation("=", *products)) or equation)
