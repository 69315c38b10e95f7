"""Auxiliary problems, and starting from a saved model."""

import json
import shutil

import pytest
import torch

import usm
from tests.support import (
    LEARNING,
    as_lines,
    generated,
    generated_in_chinese,
    overrides,
    read_lines,
    small_job,
    split_of,
    stage_times,
    usm_command,
)
from usm.config.loading import load_config
from usm.config.settings import DataSettings
from usm.training.loop import Loss, Worker, backward

SHEEP = [
    {"text": f"A pen holds {count} sheep. How many legs are in it?", "equation": f"{count}*4"}
    for count in range(5, 45)
]
ASKED = "A pen holds 70 sheep. How many legs are in it?"


@pytest.fixture
def file_of(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text(as_lines(rows))
        return str(tmp_path / name)

    return write


def test_auxiliary_rows_are_only_trained_on_and_each_that_is_left_out_is_counted():
    train, (valid, test, sound) = generated(20), ([each] for each in generated(3, seed=2))
    story = "Al has {} pens and loses {}. How many are left?"
    test.append({"text": story.format(9, 2), "equation": "9-2"})
    left_out = [
        *valid,
        {"text": story.format(50, 1).upper(), "equation": "50-1"},
        *generated_in_chinese(1),
        {"text": "Add 2 to 3.", "equation": "2+3", "answer": 6},
        {"text": "Add 1, 2, 3, 4, 5 and 6.", "equation": "1+2+3+4+5+6"},
        {"text": "Add 7 to 8.", "answer": 15},
    ]
    own = {"train": train, "valid": valid, "test": test}
    alone = split_of(DataSettings(label_ratio=0.5), **own)
    parts = split_of(DataSettings(label_ratio=0.5), **own, **{"auxiliary.1": [*left_out, *sound]})
    assert parts.counts == alone.counts | {"auxiliary": 1}
    assert parts.training.labeled_fingerprint == alone.training.labeled_fingerprint
    assert parts.training.streams["auxiliary"][0].problem.text == sound[0]["text"]
    assert parts.notes == [
        "rows: 1 auxiliary problems (left out: 2 twins of validation or test problems, 1 in "
        "another language, 1 whose equation misses their answer, 1 with more than "
        "data.auxiliary_operators=4, 1 without a usable equation)."
    ]
    with pytest.raises(usm.UsmError, match=r"nothing in rows .* 3 in another language"):
        split_of(DataSettings(), **own, **{"auxiliary.1": generated_in_chinese(3)})


def test_an_auxiliary_file_does_not_give_away_the_labels_that_a_ratio_hides():
    rows = generated(20)
    files = {"train": rows, "auxiliary.1": [*rows, SHEEP[0]]}
    data = split_of(DataSettings(label_ratio=0.5), **files).training
    taught = {each.problem.text for each in data.streams["auxiliary"]}
    assert len(data.pool) == 10 and not taught & {each.text for each in data.pool}


def test_variants_come_from_the_training_labels_alone():
    rows = [
        {"text": f"Bo has 9 {name}. Bo sells 4 {name}. How many are left?", "equation": "9-4"}
        for name in (f"gem{letter}s" for letter in "abcdefghijklmnopqrst")
    ]
    data = split_of(DataSettings(label_ratio=0.5, variants=2), train=rows).training
    labeled, varied = (
        {word for each in examples for word in each.problem.words if word.startswith("gem")}
        for examples in (data.labeled, data.streams["variant"])
    )
    assert varied == labeled and len(labeled) == 9


def test_each_stream_adds_its_own_loss_at_its_weight():
    job, worker = small_job(dropout=0, epochs=1), Worker(torch.device("cpu"), print)
    objective, own, other = Loss(job.build()).eval(), job.labeled[:4], job.labeled[4:11]

    def gradient(parts, weights):
        objective.zero_grad(set_to_none=False)
        backward(objective, parts, weights, worker)
        return objective.model.decoder.operator_score.weight.grad.clone()

    apart = gradient([own], []) + 0.25 * gradient([other], [])
    torch.testing.assert_close(gradient([own, [], other], [1, 0.25]), apart)


@pytest.mark.slow
def test_a_run_learns_what_only_the_auxiliary_file_teaches_and_names_it(tiny, file_of, tmp_path):
    settings, out = tiny | {"rounds": 0}, tmp_path / "with"
    usm.run(settings, out=tmp_path / "without")
    assert usm.load(tmp_path / "without").solve(ASKED).answer != 280
    settings |= {"data.auxiliary": file_of("sheep.jsonl", SHEEP), "rounds": 1, "control": True}
    settings |= {"data.generated": 50, "data.variants": 1}
    assert usm.run(settings, out=out)["counts"]["auxiliary"] == 40
    assert usm.load(out).solve(ASKED).answer == 280
    for history in out.glob("stages/*/history.json"):  # the teacher, the student and the control
        losses = json.loads(history.read_text())[-1]
        assert {"auxiliary_loss", "generated_loss", "variant_loss"} <= set(losses)

    usm_command("report", tmp_path / "without", out, "--out", tmp_path / "page.html")
    titles = [
        each for each in (tmp_path / "page.md").read_text().splitlines() if "test accuracy" in each
    ]
    assert ["sheep.jsonl + generated problems" in each for each in titles[:2]] == [False, True]

    file_of("sheep.jsonl", SHEEP[1:])
    usm.run(settings | {"rounds": 0}, out=out)
    assert sum(name.startswith("teacher") for name in stage_times(out)) == 2


@pytest.fixture(scope="module")
def starter(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("starter")
    settings = (
        tiny | LEARNING | {"rounds": 0, "training.word_vectors": "null", "solver.name": "gts"}
    )
    settings |= {"solver.attention_layers": 0}
    outcome = usm_command("starter", *overrides(settings), "--out", out)
    assert f"training.start_from={out}" in outcome.out, outcome.errors
    return out


@pytest.mark.slow
def test_a_run_keeps_what_its_start_knew_and_learns_new_words_and_constants(
    starter, tiny, file_of, tmp_path
):
    start = shutil.copytree(starter / "model", tmp_path / "start")
    rows = [*SHEEP, *read_lines(tiny["data.train"])[:12]]
    settings = {key: value for key, value in tiny.items() if not key.endswith("_size")}
    settings |= {"data.train": file_of("few.jsonl", rows), "data.label_ratio": 1, "rounds": 0}
    settings |= {"training.batch_size": 8, "training.learning_rate": 0.005}
    afresh = usm.run(settings | {"solver.hidden_size": 32}, out=tmp_path / "afresh")
    result = usm.run(settings | {"training.start_from": start}, out=(out := tmp_path / "run"))
    assert result["final"]["answer_accuracy"] > afresh["final"]["answer_accuracy"] + 0.1

    moved, stages = start.rename(tmp_path / "moved"), stage_times(out)
    usm.run(settings | {"training.start_from": moved}, out=out)
    assert stage_times(out) == stages
    shutil.rmtree(moved)
    assert usm.load(out).solve(ASKED).equation in ("70 * 4", "4 * 70")


@pytest.mark.slow
def test_a_start_that_does_not_fit_is_refused(starter, file_of, tmp_path):
    assert load_config({"training.start_from": starter, "preset": "paper"}).solver.hidden_size == 32
    for settings, message in [
        ({"solver.hidden_size": 64}, "has 32. Leave solver.hidden_size unset"),
        ({"training.start_from": tmp_path}, "holds no saved model"),
        ({"data.train": file_of("zh.jsonl", generated_in_chinese(40))}, "reads 'en'"),
    ]:
        with pytest.raises(usm.UsmError, match=message):
            usm.run({"training.start_from": starter} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
