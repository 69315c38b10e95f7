"""Files of proposed labels: how they are read, and where they may not go."""

from fractions import Fraction

import pytest

from tests.support import generated, split_of
from usm.config.settings import DataSettings
from usm.equations.notation import to_text
from usm.equations.tree import Operation, Slot
from usm.errors import DataError

GOLD, TEXT = generated(20), "Bo has 8 plums and eats 2. How many are left?"
DIFFERENCE, SUM = (Operation(sign, Slot(0), Slot(1)) for sign in "-+")


def split_with(rows, **files):
    return split_of(DataSettings(), **({"train": GOLD} | files), **{"proposed.1": rows})


@pytest.mark.parametrize(
    "rows",
    [
        [{"proposals": ["8-2", "8+2", "x=8-2"], "equation": "8-2", "answer": 6}],
        [{"proposals": "8-2; 8+2; 8 - 2"}],
        [{"equation": ["8-2", "8+2", "8-2"]}],
        [{"Equation 1": "8+2", "equation_2": "8-2", "equation3": "8-2", "answer 1": 10}],
        [{"equation": equation} for equation in ("8-2", "8+2", "8-2")],
        [{"proposals": ["8-2", "__import__('os')", "8+2", "8/0", "6"]}],
    ],
)
def test_several_proposals_read_alike_however_they_are_laid_out(rows):
    parts = split_with([{"text": TEXT} | row for row in rows])
    assert parts.training.proposals == {0: [(2, 6, DIFFERENCE), (1, 10, SUM)]}
    assert (parts.counts["labeled"], parts.counts["unlabeled"], parts.counts["proposed"]) == (
        18,
        1,
        1,
    )
    assert parts.hidden.to_pylist() == [None]


def test_bare_answers_are_proposals_too():
    parts = split_with([{"text": TEXT, "answer": [6, "6.0", "1/2"]}])
    assert parts.training.proposals == {0: [(2, 6, None), (1, Fraction(1, 2), None)]}


@pytest.mark.parametrize(
    "proposals",
    [
        ["x+y=40; x=3y", "40/3", "b = 3a\na + b = 40"],
        "x+y=40, x=3y; 40/3; b = 3a, a + b = 40",
    ],
)
def test_systems_that_differ_in_names_and_order_are_one_proposal(proposals):
    text = "Two numbers add up to 40, and one is 3 times the other. Find them."
    votes, _ = split_with([{"text": text, "proposals": proposals}]).training.proposals[0]
    assert (votes.size, sorted(votes.answer.values)) == (2, [10, 30])
    assert to_text(votes.equation) == "x + y = N1; x = N3 * y"


def test_proposals_join_the_pools_own_problem_and_leave_gold_alone():
    test = generated(3, seed=5)
    rows = [{"text": row["text"], "equation": "1+1"} for row in GOLD + test]
    parts = split_with(
        [*rows, {"text": TEXT, "equation": "8+2"}],
        test=test,
        unlabeled=[{"text": "Add 1 to 3."}, {"text": TEXT.upper()}],
    )
    plain = split_of(DataSettings(), train=GOLD, test=test)
    assert parts.training.labeled_fingerprint == plain.training.labeled_fingerprint
    assert [row.answer for row in parts.test] == [row.answer for row in plain.test]
    assert (len(parts.training.pool), list(parts.training.proposals)) == (2, [1])
    assert any("proposals for 23 problems are not used" in note for note in parts.notes)


@pytest.mark.parametrize("role", ["train", "valid", "test", "unlabeled", "added.1"])
def test_a_model_labelled_row_is_refused_as_gold(role):
    marked = [row | {"label_source": "model-labelled"} for row in generated(20, seed=3)]
    with pytest.raises(DataError, match=r"row 1: .*cannot count as gold.*data\.proposed"):
        split_of(DataSettings(), **({"train": GOLD} | {role: marked}))


def test_without_gold_the_best_agreed_proposals_teach_and_none_validates():
    rows = [
        {"text": f"Take {n} and 2.", "proposals": [f"{n}+2", f"{n}{'+' if n < 13 else '*'}2"]}
        for n in range(10, 19)
    ]
    parts = split_of(DataSettings(), **{"proposed.1": rows})
    data = parts.training
    assert sorted(row.answer for row in data.rows) == [12, 13, 14]
    assert (parts.standing_in, data.valid, len(data.pool)) == (3, [], 6)


def test_a_file_that_proposes_nothing_is_refused():
    with pytest.raises(DataError, match="proposes nothing"):
        split_with([{"text": TEXT}])
