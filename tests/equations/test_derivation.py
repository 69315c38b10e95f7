"""Equations as steps from the bottom up."""

from hypothesis import given
from hypothesis import strategies as st

from usm.equations.derivation import conclusion, derive
from usm.equations.tree import OPERATORS

POSTFIX = st.recursive(
    st.sampled_from([("N0",), ("N1",), ("100",)]),
    lambda parts: st.builds(
        lambda left, right, sign: (*left, *right, sign), parts, parts, st.sampled_from(OPERATORS)
    ),
    max_leaves=12,
)


@given(POSTFIX)
def test_the_steps_lead_back_to_the_equation(postfix):
    assert conclusion(derive(postfix)) == postfix


def test_a_repeated_part_is_worked_out_once():
    steps = derive(("N0", "N1", "-", "N0", "N1", "-", "N2", "*", "+"))
    assert steps == (("-", "N0", "N1"), ("*", 0, "N2"), ("+", 0, 1))
