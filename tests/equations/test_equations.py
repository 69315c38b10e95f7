import ast
import itertools
import operator
import re
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from usm.equations.answer import as_number, values_of
from usm.equations.grammar import follows_paper_rules, is_grammatical
from usm.equations.normalise import normalise_all, ordered
from usm.equations.notation import from_tokens, to_text, to_tokens
from usm.equations.solving import answer_of
from usm.equations.tree import Number, Operation, Slot, evaluate
from usm.equations.written import parse_equation
from usm.errors import EquationError

decimals = st.builds(Fraction, st.integers(-9999, 9999), st.sampled_from([1, 2, 4, 100])).map(
    Number
)
fractions = st.fractions(-99, 99, max_denominator=12).map(Number)
slots = st.integers(0, 3).map(Slot)


def trees(leaves, operators="+-*/^"):
    return st.recursive(
        leaves,
        lambda inner: st.builds(Operation, st.sampled_from(operators), inner, inner),
        max_leaves=10,
    )


def value_or_none(tree, quantities=()):
    try:
        return evaluate(tree, quantities)
    except EquationError:
        return None


def pythons_value(node):
    """An oracle that shares nothing with the product: Python's own parser."""
    if isinstance(node, ast.Constant):
        return Fraction(str(node.value))
    if isinstance(node, ast.UnaryOp):
        return -pythons_value(node.operand)
    apply = {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.Div: operator.truediv,
        ast.Pow: operator.pow,
    }
    return apply[type(node.op)](pythons_value(node.left), pythons_value(node.right))


@given(trees(fractions | slots), st.sampled_from(["prefix", "infix", "postfix"]))
def test_tokens_round_trip(tree, notation):
    assert from_tokens(to_tokens(tree, notation), notation) == tree


@given(trees(decimals))
def test_printed_text_parses_to_the_same_tree(tree):
    assert parse_equation(to_text(tree)).expression == tree


@given(trees(fractions, "+-*/"))
def test_printed_fractions_keep_their_value(tree):
    assert value_or_none(parse_equation(to_text(tree)).expression) == value_or_none(tree)


@given(
    st.recursive(
        st.sampled_from(["0", "2", "7", "0.25", "-3", "2**3", "-2**2", "3**-2", "2**3**2"]),
        lambda inner: st.builds(
            str.format,
            st.sampled_from(
                ["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({}-{})", "-({}+{})", "({}*{})**2"]
            ),
            inner,
            inner,
        ),
        max_leaves=8,
    )
)
def test_values_agree_with_an_independent_oracle(text):
    try:
        expected = pythons_value(ast.parse(text, mode="eval").body)
    except ZeroDivisionError:
        expected = None
    assert value_or_none(parse_equation(text).expression) == expected


@given(trees(decimals, "+-*/"), st.data())
def test_one_token_more_or_changed_is_read_as_python_reads_it_or_refused(tree, data):
    tokens = to_text(tree).replace("(", "( ").replace(")", " )").split()
    place = data.draw(st.integers(0, len(tokens) - 1))
    new = data.draw(st.sampled_from(["7", "0.5", "+", "-", "*", "/", "(", ")", "&", "@", "!", "_"]))
    tokens[place : place + data.draw(st.integers(0, 1))] = [new]
    text = " ".join(tokens)
    try:
        value = evaluate(parse_equation(text).expression)
    except EquationError:
        return
    # Python knows neither "2 (3)" nor a unary plus, and a name at the end is a unit.
    spelled = re.sub(r"(?<=[0-9)]) (?=\()", " * ", text.removesuffix(" _"))
    spelled = re.sub(r"(^|[-+*/(] )\+ ", r"\1", spelled)
    assert value == pythons_value(ast.parse(spelled, mode="eval").body), text


@given(st.text() | st.text("0123456789+-*/^()=xy;%.,:½ rn[]", max_size=25))
def test_any_text_gives_a_value_or_our_own_error(text):
    try:
        assert values_of(answer_of(parse_equation(text).expression))
    except EquationError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("written", "expected"),
    {
        "X=[1+2]*3": "(1 + 2) * 3",
        "139+113=x": "139 + 113",
        "8+5=13 (pens)": "8 + 5",
        "=8+5": "8 + 5",
        "2×3÷4": "2 * 3 / 4",
        "3 x 4 = 12": "3 * 4",
        "6:2": "6 / 2",
        "（1＋2）＊３": "(1 + 2) * 3",
        "x=50%*4": "0.5 * 4",
        "1(1/2)+3 1/4-½": "1.5 + 3.25 - 0.5",
        "$1,250.50+.5": "1250.5 + 0.5",
        "x=80千米/小时": "80",
        "x=3*4 cm²": "3 * 4",
        "50/8=6 r2": "50 / 8",
        "2*(3+4)=2*7=14": "2 * (3 + 4)",
        "total cost = 3*4": "3 * 4",
        "5+x=12": "12 - 5",
        "3*pens=18": "18 / 3",
        "20-x=4": "20 - 4",
        "12=2x": "12 / 2",
        "3(x+1)=12": "12 / 3 - 1",
        "2x+3x=10": "10 / (2 + 3)",
        "0.5*x=3+x*0.25": "3 / (0.5 - 0.25)",
        "5x-8=2x+13": "(13 + 8) / (5 - 2)",
        "30-2x=3x": "30 / (3 + 2)",
        "( 458 % 5 )": "mod(458, 5)",
        "* -2.0 + 3 4": "(-2) * (3 + 4)",
    }.items(),
)
def test_written_forms(written, expected):
    assert to_text(parse_equation(written).expression) == expected


@given(st.integers(1, 9), st.integers(-9, 9), st.integers(1, 9), st.integers(-9, 9))
def test_a_rearranged_equation_is_solved(a, b, c, d):
    assume(a * c != 1)
    x = as_number(answer_of(parse_equation(f"{a}*(x+({b}))=({d})+x/{c}").expression))
    assert a * (x + b) == d + x / c


@pytest.mark.parametrize(
    ("written", "reason"),
    {
        "x+y=3": "no single solution",
        "x=2y": "no single solution",
        "x+3": "no equation",
        "2x=x+x": "cancels",
        "2,5+1": "decimal comma",
        "3++": "number",
        "(677+1": "never closed",
        "1/(2-2)": "divides by zero",
        "9^9^9": "limit of 100",
        "((9^99)^99)^99": "too large",
        "(0-8)^0.5": "no real value",
        "(" * 60 + "1" + ")" * 60: "limit of 50",
        "+".join("1" * 200): "limit of 150",
        "1" * 3000: "limit of 2,000",
        "1" * 100: "limit of 60",
        "__import__('os')": "no meaning",
    }.items(),
)
def test_refusals_give_their_reason(written, reason):
    with pytest.raises(EquationError, match=reason):
        answer_of(parse_equation(written).expression)


def test_the_grammar_is_a_real_parse_and_the_papers_rules_are_not():
    strings = [
        tokens
        for length in range(1, 8)
        for tokens in itertools.product(["N0", "+", "(", ")"], repeat=length)
    ]
    valid = {tokens for tokens in strings if is_grammatical(tokens, "infix", 1)}
    accepted = {tokens for tokens in strings if follows_paper_rules(tokens, "infix")}
    assert (len(valid), len(accepted), len(valid & accepted)) == (22, 322, 15)


def test_the_grammar_knows_each_notation_and_the_problems_slots():
    assert is_grammatical(("+", "N0", "N1"), "prefix", 2)
    assert not is_grammatical(("+", "N0", "N1"), "prefix", 1)
    assert not is_grammatical(("+", "N0", "N1"), "postfix", 2)


@given(trees(slots, "+-*/"))
def test_ordering_operands_keeps_the_value(tree):
    quantities = [Fraction(value) for value in (101, 13, 7919, 47)]
    assume((value := value_or_none(tree, quantities)) is not None)
    assert evaluate(ordered(tree), quantities) == value
    assert ordered(ordered(tree)) == ordered(tree)


def test_equivalent_equations_share_their_shortest_form():
    written = ["N2 * N0 + N1 * N2", "N2 * ( N1 + N0 )", "N1 - N0", "N2 - ( N1 - N0 )"]
    normal = normalise_all([from_tokens(text.split(), "infix") for text in written])
    assert list(map(to_text, normal)) == [
        "(N0 + N1) * N2",
        "(N0 + N1) * N2",
        "N1 - N0",
        "N0 + N2 - N1",
    ]
