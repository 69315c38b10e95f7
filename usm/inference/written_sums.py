"""A text that is only a sum, such as "What is 45 + 38?". It is computed, and needs no solver."""

import re

from usm.data.rows.alignment import align
from usm.data.text.problem import Problem
from usm.equations.numerals import narrow
from usm.equations.tree import COMPOUND_OPERATORS, Operation, evaluate
from usm.equations.written import parse_equation
from usm.errors import EquationError
from usm.inference.decoding import EvaluatedBeam, Solution

_LEAD = (
    r"(?:what is|what's|how much is|find|calculate|compute|evaluate|simplify|solve|work out)"
    r"(?: the (?:value|result) of)?|[计简口]算"
)
_BLANK = r"\?|_+|\( *\)|□|多少|几"
_SUM = re.compile(
    rf"(?:(?:{_LEAD}) ?[:：,，]? ?)?"
    r"(?P<sum>[-−(（\[.0-9][-−+*/×÷x^²³%()（）\[\] .,0-9]*(?<=[0-9%)）\]²³]))"
    rf" ?(?:(?:[=＝]|等于|是|得) ?(?:{_BLANK})?)? ?[.。．?？]?",
    re.I,
)
_FRACTION = re.compile(r"(?<![0-9./])(?:[0-9]+ )?[0-9]+/[0-9]+(?![0-9./^])")


def computed(problem: Problem) -> Solution | None:
    """Return None unless the whole text asks for the value of one sum."""
    if not (match := _SUM.fullmatch(narrow(problem.text))):
        return None
    written = match["sum"]
    if re.search("÷| / ", written):  # beside such a sign, 3/4 is one number
        written = _FRACTION.sub(r"(\g<0>)", written)
    try:
        equation = parse_equation(written).expression
    except EquationError:
        return None
    if not isinstance(equation, Operation) or equation.operator in COMPOUND_OPERATORS:
        return None
    try:
        value = evaluate(equation)
    except EquationError as error:
        return Solution.refusal(problem, f"the sum has no value: {error}")
    # Like any beam, it refers to the text's quantities. A key's label would make constants of them.
    beam = EvaluatedBeam(0, align(equation, problem.quantities), value, 1.0)
    return Solution.of(equation, value, 1.0, problem, [beam])
