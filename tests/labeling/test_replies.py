"""The equation in what a model says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from usm.data.text.problem import Problem
from usm.errors import DataError
from usm.labeling.replies import Reply, equation_text, read_reply

PROBLEM = Problem.from_text("Bo has 1,200 plums and 35 pears. He packs 5 in a box. How many boxes?")


@pytest.mark.parametrize(
    "said",
    [
        "Equation: (1200 + 35) / 5",
        "First 1200 + 35 = 1235.\n**Equation:** (1,200 + 35) ÷ 5 = 999",
        "<think>Equation: 1200 - 35</think>\nequation: `x = (1200+35)/5`.",
        "Equation:\n\\[ \\frac{1200 + 35}{5} \\]\nSo there are 247 boxes.",
        "We add and divide:\n(1200 + 35) / 5 = 247",
        "算式：（1200+35）÷5",
        "Equation: (1200 + 35) / 5\nNote that the expression is 1200 / 5 without the pears.",
        "Equation: (1200 + 35) / 5\nCheck: 247 * 5 = 1235",
        "Equation: (1200 + 35) / 5 (he packs 5 in each)",
        "Equation: (1200 + 35) / 5. That fills all 247 boxes.",
        "Equation: (1200 + 35) / 5\n= 1235 / 5\n= 247",
        "Equation: 1200 - 35\nSorry, that is wrong.\nEquation: (1200 + 35) / 5",
        "Equation:\n1200 + 35 = 1235\n1235 / 5 = 247",
        "Equation: 1200 + 35 = 1235\nThen 1235 / 5 = 247",
        "Equation: 1200 + 35 = 1235\nEquation: 1235 / 5 = 247",
        "1200 + 35 = 1235\n1235 / 5 = 247\nTo check: 247 * 5 = 1235",
        '```json\n{"steps": "1200 - 35", "equation": "(1200 + 35) / 5", "answer": 247}\n```',
        "Equation: (1200 + 35) / 5<|im_end|>\n<|im_start|>user\nEquation: 35 - 5",
        "Equation: (1200 + 35) / 5</s>",
    ],
)
def test_the_equation_is_found_and_worked_out(said):
    proposal = read_reply(Reply(said), PROBLEM)
    assert (equation_text(proposal, PROBLEM), proposal.answer) == ("(1200 + 35) / 5", 247)


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        (" \n", "empty"),
        ("<think>Equation: 1200 + 35", "empty"),
        ("There are many boxes.", "no equation"),
        ("Equation: 247", "number alone"),
        ("Equation: 1200 + 35\nDivide by the size of a box: 1235 / 5 = 247", "goes on to work"),
        ("Equation: 1235 / 5", "1235, which the text does not give"),
        ("Equation: 3 * 4", "none of the text's quantities"),
        ("Equation: 1200 / (5 - 5)", "zero"),
        ("Equation: 1200 ^ 1200 ^ 1200", "over the limit"),
    ],
)
def test_a_reply_that_no_solver_could_learn_is_refused(said, reason):
    with pytest.raises(DataError, match=reason):
        read_reply(Reply(said), PROBLEM)


def test_an_escaped_star_multiplies():
    assert read_reply(Reply(r"Equation: 35 \* 5"), PROBLEM).answer == 175


def test_a_reply_is_never_run(tmp_path):
    with pytest.raises(DataError):
        read_reply(Reply(f"Equation: open('{tmp_path}/made', 'w').write('5') + 35"), PROBLEM)
    assert not (tmp_path / "made").exists()


@given(st.lists(st.sampled_from([*"+-*/^()=x%.,:$\\{} \n", "35", "5", "0", "Equation:", "\\frac"])))
def test_any_reply_gives_an_equation_that_reads_back_or_a_reason(pieces):
    try:
        proposal = read_reply(Reply("".join(pieces)), PROBLEM)
    except DataError:
        return
    again = read_reply(Reply(f"Equation: {equation_text(proposal, PROBLEM)}"), PROBLEM)
    assert again.answer == proposal.answer
