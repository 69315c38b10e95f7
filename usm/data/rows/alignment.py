"""Replaces the numbers in an equation by slots for the quantities of its text."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.data.text.quantity import Quantity
from usm.equations.normalise import canonical
from usm.equations.solving import answer_of
from usm.equations.tree import Expression, Number, Operation, Slot, Unknown, evaluate
from usm.errors import EquationError


def align(equation: Expression, quantities: Sequence[Quantity]) -> Expression:
    """Return an equation of the same value. A number that the text lacks stays, as a constant."""
    aligned = canonical(_Aligner(quantities).align(equation))
    if any(quantity.scale and quantity.scale >= 1000 for quantity in quantities):
        # An equation may leave out a scale that cancels: 28/2 for "28万 / 2万".
        values, bare = [quantity.value for quantity in quantities], _unscaled(aligned, quantities)
        with suppress(EquationError):
            return bare if answer_of(bare, values) == answer_of(aligned, values) else aligned
    return aligned


def _unscaled(node: Expression, quantities: Sequence[Quantity]) -> Expression:
    if not isinstance(node, Operation):
        return node
    left, right = node.left, node.right
    scale = quantities[left.index].scale if isinstance(left, Slot) else None
    if node.operator == "/" and scale and right == Number(scale):
        return left
    return Operation(node.operator, _unscaled(left, quantities), _unscaled(right, quantities))


class _Aligner:
    def __init__(self, quantities: Sequence[Quantity]) -> None:
        self._quantities = quantities
        self._compound = [index for index, quantity in enumerate(quantities) if quantity.parts]
        self._used: set[int] = set()

    def align(self, node: Expression) -> Expression:
        if isinstance(node, Slot | Unknown):
            return node
        if isinstance(node, Number):
            return self._align_number(node)
        if self._compound:
            if spelled := self._spelled_by(node):
                return self._take(spelled)
            if regrouped := self._regroup(node):
                return self.align(regrouped)
        return Operation(node.operator, self.align(node.left), self.align(node.right))

    def _align_number(self, number: Number) -> Expression:
        if equal := self._with_value(number.value):
            return self._take(equal)
        if number.value and (opposite := self._with_value(-number.value)):
            return Operation("-", Number(Fraction(0)), self._take(opposite))
        # If the text has both "20万" and "20%", a bare 20 stands for the former.
        for index in sorted(self._compound, key=lambda at: self._quantities[at].is_percent):
            quantity = self._quantities[index]
            if quantity.scale and quantity.value == number.value * quantity.scale:
                # The 15 of "15%", or the 3 of "3 dozen".
                if quantity.scale < 1:
                    return Operation("*", self._take([index]), Number(1 / quantity.scale))
                return Operation("/", self._take([index]), Number(quantity.scale))
        return number

    def _with_value(self, value: Fraction) -> list[int]:
        return [index for index, quantity in enumerate(self._quantities) if quantity.value == value]

    def _take(self, candidates: list[int]) -> Slot:
        """Of equal quantities, prefer one in digits, then one not yet used, then the first."""
        index = min(candidates, key=lambda at: (self._quantities[at].in_words, at in self._used))
        self._used.add(index)
        return Slot(index)

    def _spelled_by(self, node: Operation) -> list[int]:
        """Return the quantities that the node spells out, as `15/100` does `15%`."""
        numbers = _spelling(node)
        if not numbers:
            return []
        candidates = [at for at in self._compound if numbers <= set(self._quantities[at].parts)]
        try:
            return [at for at in candidates if self._quantities[at].value == evaluate(node)]
        except EquationError:
            return []

    def _regroup(self, node: Operation) -> Operation | None:
        """Turn `80*15/100`, which parses as `(80*15)/100`, into `80*(15/100)`."""
        inner = node.left
        if not (node.operator in "*/" and isinstance(inner, Operation) and inner.operator == "*"):
            return None
        second = Operation(node.operator, inner.right, node.right)
        if self._spelled_by(second):
            return Operation("*", inner.left, second)
        first = Operation(node.operator, inner.left, node.right)
        return Operation("*", first, inner.right) if self._spelled_by(first) else None


def _spelling(node: Operation) -> set[Fraction]:
    """Return the numbers of `a*b`, `a/b` or `a+b/c`; for any other shape, none."""
    if not isinstance(node.left, Number):
        return set()
    if isinstance(node.right, Number):
        return {node.left.value, node.right.value} if node.operator in "*/" else set()
    if node.operator == "+" and isinstance(node.right, Operation) and node.right.operator == "/":
        fraction = _spelling(node.right)
        return {node.left.value, *fraction} if fraction else set()
    return set()
