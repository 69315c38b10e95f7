"""Wrong equations and answers of the kind that a person or a language model writes."""

from contextlib import suppress
from fractions import Fraction

from usm.equations.answer import same_answer
from usm.equations.notation import to_text
from usm.equations.tree import Operation, Slot, evaluate, fill
from usm.errors import DataError

CONFUSED = {"+": "-*", "-": "+/", "*": "/+", "/": "*-", "^": "*"}


def near(equation, quantity_count):
    """Yield it with another operation, order or quantity in one place, or with a step left out."""
    if isinstance(equation, Slot):
        yield from map(Slot, range(quantity_count))
    if not isinstance(equation, Operation):
        return
    operator, left, right = equation.operator, equation.left, equation.right
    yield from (Operation(other, left, right) for other in CONFUSED.get(operator, "/"))
    yield Operation(operator, right, left)
    yield from (each for each in (left, right) if isinstance(each, Operation))
    yield from (Operation(operator, each, right) for each in near(left, quantity_count))
    yield from (Operation(operator, left, each) for each in near(right, quantity_count))


def slips(row):
    """Return the wrong equations whose answer would not give them away, each with that answer.

    Such an answer is positive, and whole if the right one is. No quantity stands beside itself.
    """
    values, found = row.problem.values, []
    for equation in near(row.equation, len(values)):
        with suppress(DataError):
            value = evaluate(equation, values)
            if not same_answer(value, row.answer) and not repeats(equation):
                found.append((to_text(fill(equation, values)), value))
    positive = [each for each in found if each[1] > 0]
    alike = [each for each in positive if each[1].denominator == 1 or row.answer.denominator > 1]
    return alike or positive or found


def repeats(equation):
    return isinstance(equation, Operation) and (
        equation.left == equation.right or repeats(equation.left) or repeats(equation.right)
    )


def miswritten(answer, generator):
    """Return it with a digit changed, dropped or doubled, or with two digits exchanged."""
    text = f"{float(answer):.4f}".rstrip("0").rstrip(".")
    while True:
        at = generator.choice([place for place, sign in enumerate(text) if sign.isdigit()])
        before, digit, after = text[:at], text[at], text[at + 1 :]
        changes = [str(generator.randrange(10)) + after, after, 2 * digit + after]
        written = before + generator.choice([*changes, after[:1] + digit + after[1:]])
        with suppress(ValueError):
            if not same_answer(Fraction(written), answer):
                return Fraction(written)
