"""What `usm label` asks, and what it writes."""

import pytest

import usm
from tests.labeling.stand_in import in_turn, says
from tests.served import ENGLISH
from tests.support import as_lines, dataset_of, generated, read_lines, usm_command
from usm.data.rows.dataset import read_dataset
from usm.data.rows.proposals import take_proposals
from usm.equations.answer import values_of


def test_sampling_stops_once_the_answers_agree(label, server, tmp_path):
    said = ["100 + 7", "7 + 100", "101 - 7", "101 * 7", "101 * 7", "102 - 7", "102 + 7", "102 * 7"]
    server.respond = in_turn(*(says(f"Equation: {equation}") for equation in said))
    assert label(3, "--samples", 3, "--concurrency", 1).code == 0
    rows = read_lines(tmp_path / "out.jsonl")
    found = [(row["answer"], row["samples"], row["agreement"]) for row in rows]
    assert found == [(107, 2, 1), (707, 3, 0.667), (None, 3, None)]
    assert "disagree" in rows[2]["reason"] and len(rows[2]["proposals"]) == 3
    assert len({request.body["seed"] for request in server.requests}) == len(said)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_the_output_is_read_back_as_proposals_and_never_as_gold(label, server, tmp_path, suffix):
    rows = [{"text": "Add 2 to 3.", "equation": "2 * 3", "grade": "four"}, {"text": "Why?"}]
    out = tmp_path / f"labels.{suffix}"
    assert "3 rows" in label([*rows, rows[0]], "--out", out).out
    assert len(server.requests) == 2 and "2 * 3" not in str(server.requests)
    dataset = read_dataset(out)
    answers = [[answer for answer, _ in take_proposals(row, dataset)] for row in dataset]
    assert answers == [[5, 5], [], [5, 5]]
    assert dataset.rows[0].record.fields["grade"] == "four"
    for command in (
        ("evaluate", ENGLISH, out),
        ("run", f"data.train={out}", "--dry-run"),
        label.arguments(1, "--pilot", out),
        label.arguments(1, "--examples", out),
    ):
        assert "cannot count as gold" in " ".join(usm_command(*command).errors.split())


TWO = "Two numbers add up to 40, and one is 3 times the other. Find them."
SYSTEMS = {
    "Equation: x + y = 40; x = 3 * y": [30, 10],
    "Equation: a + b = 40, a = 3b, find b": [10],
    "Equation:\nx + y = 40\nx = 3y\nfind x - y": [20],
    "Equations:\n- x + y = 40\n- x = 3y\nSo x = 30 and y = 10.": [30, 10],
    "Equation: x + y = 40\nx = y": [20, 20],
    "Equation:\n1. x + y = 40\n2. x = 3y\nFind: x": [30],
    "Equation: $$\\begin{cases}\nx + y = 40 \\\\\nx = 3y\n\\end{cases}$$": [30, 10],
    "x + y = 40\nx = 3 * y": [30, 10],
    "Equation: x = 40 / (3 + 1); y = 3 * x; find x, y": [10, 30],
    "Equation: x = 40 - 3\nx + y = 40": [37, 3],
    "Equation: x + 3x = 40\n4x = 40\nx = 10": [10],
    "Equation: x + 3x = 40\nfind 3x": [30],
    "Equation: 40 / (3 + 1), 40 - 3": [10, 37],
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_system_on_one_line_or_several_is_a_label_and_reads_back(label, server, tmp_path, suffix):
    replies = {f"{'Well. ' * at}{TWO}": reply for at, reply in enumerate(SYSTEMS)}
    server.respond = lambda request: says(replies[request.text])
    out = tmp_path / f"labels.{suffix}"
    assert label([{"text": text} for text in replies], "--out", out).code == 0
    dataset = read_dataset(out)
    for row, (reply, values) in zip(dataset, SYSTEMS.items(), strict=True):
        assert row.equation and not (row.warning or row.disagrees), reply
        assert sorted(values_of(row.value)) == sorted(values_of(row.answer)) == sorted(values)
        equation = row.equation
        assert [proposal.equation for proposal in take_proposals(row, dataset)] == [equation] * 2


def test_the_pilot_measures_the_model_on_other_labels_than_its_examples(label, server, tmp_path):
    gold = [
        {"text": f"{'Very ' * at}well, take 20 and 4.", "equation": f"20 {'+-'[at % 4 == 0]} 4"}
        for at in range(24)
    ]
    (tmp_path / "gold").write_text(as_lines(gold))
    prices = ("--input-price", 1000, "--output-price", 5000)
    pilot = label(50, "--pilot", tmp_path / "gold", "--pilot-only", "--json", *prices).json()[
        "pilot"
    ]
    shown = {turn["content"] for turn in server.requests[0].body["messages"][1:-1:2]}
    asked = [row for row in dataset_of(gold) if row.text not in shown]
    assert len(shown) == 4
    assert {request.text for request in server.requests} == {row.text for row in asked}
    accuracy = sum(row.answer == 24 for row in asked) / 20
    assert pilot["interval"][0] < pilot["answer_accuracy"] == accuracy < pilot["interval"][1]
    assert [(level["agreement"], level["count"]) for level in pilot["by_agreement"]] == [(1, 20)]
    assert (pilot["whole_pool"]["requests"], pilot["whole_pool"]["cost"]) == (100, 10)

    assert f"Pilot: {100 * accuracy:.1f}% of 20" in label(50, "--pilot", tmp_path / "gold").out
    assert len(server.requests) == 40 + 100


def test_a_small_budget_goes_where_the_solver_is_least_sure(label, server):
    texts = [row["text"] for row in generated(20)]
    sureness = dict(zip(texts, usm.load(ENGLISH).solve_many(texts), strict=True))
    label([{"text": text} for text in texts], "--solver", ENGLISH, "--max-requests", 10)
    doubtful = sorted(texts, key=lambda text: sureness[text].confidence)[:5]
    assert {request.text for request in server.requests} == set(doubtful)


def test_another_model_or_somebody_elses_file_is_refused(label, server, tmp_path):
    (tmp_path / "mine.csv").write_text("text,equation\n")
    assert "no record of writing it" in label(1, "--out", tmp_path / "mine.csv").errors
    label(1)
    assert "begun with --model m" in label(2, "--model", "other").errors
    assert len(server.requests) == 2
    assert "--endpoint" in usm_command("label", "in", "--model", "m", "--out", "x.csv").errors
