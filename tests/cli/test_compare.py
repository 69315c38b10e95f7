"""Should the new model replace the old?"""

import json
import re
from urllib.parse import unquote

import pytest

import usm
from tests.support import LEARNING, as_lines, dataset_of, generated, read_lines, usm_command
from usm.inference.model_files import read_model

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("compare")]


@pytest.fixture(scope="module")
def models(tiny, tmp_path_factory):
    folder, brief = tmp_path_factory.mktemp("models"), tiny | {"rounds": 0}
    usm.run(brief | {"training.epochs": 1, "data.label_ratio": 0.1}, out=folder / "weak")
    usm.run(brief | LEARNING, out=folder / "strong")
    return folder / "weak", folder / "strong"


@pytest.fixture(scope="module")
def file(tiny, tmp_path_factory):
    rows = [*generated(90, seed=8), *read_lines(tiny["data.train"])[:30], {"text": "Add 2 to 3."}]
    path = tmp_path_factory.mktemp("file") / "bank.jsonl"
    path.write_text(
        as_lines(row | {"id": f"p{at}", "grade": at % 3} for at, row in enumerate(rows))
    )
    return path


def test_it_agrees_with_each_models_predictions_on_rows_that_neither_learned(
    models, file, tmp_path
):
    found = usm_command("compare", *models, file, "--json", "--by", "GRADE").json()
    right = []
    for model in models:
        usm_command("predict", model, file, "--out", out := tmp_path / f"{model.name}.jsonl")
        right.append({row["id"]: row["right"] for row in read_lines(out)})
    alone = usm_command("evaluate", models[1], file, "--json").json()
    assert (
        found["learned"] >= alone["learned"] > 10
        and sum(found[it] for it in ("count", "learned", "copies")) == 120
    )
    changes = {"fixed": [False, True], "broken": [True, False]}
    for name, change in changes.items():
        unseen = {f"p{at}" for at in range(90) if [it[f"p{at}"] for it in right] == change}
        assert unseen <= set(found[f"{name}_ids"]) and found[name] == len(found[f"{name}_ids"])
        assert all([it[id] for it in right] == change for id in found[f"{name}_ids"])
        assert sum(each[name] for each in found["by"]["grade"].values()) == found[name]
    gap = found["new"]["answer_accuracy"] - found["old"]["answer_accuracy"]
    assert found["difference"]["mean"] == pytest.approx(gap)
    assert gap == pytest.approx((found["fixed"] - found["broken"]) / found["count"])
    assert 0 < found["difference"]["margin"] < gap and found["verdict"] == "better"


@pytest.mark.parametrize(
    ("order", "codes"), [((0, 1), [0, 0]), ((1, 0), [1, 1]), ((1, 1), [1, 0])], ids=str
)
def test_the_exit_status_is_a_gate_on_request(models, file, order, codes):
    command = ["compare", *(models[at] for at in order), file]
    assert usm_command(*command).code == 0
    gated = [usm_command(*command, "--require", each) for each in ("better", "not-worse")]
    assert [each.code for each in gated] == codes
    assert all("paired 95% interval" in each.out for each in gated)


def test_copies_of_one_problem_count_once_and_a_few_fixes_prove_nothing(models, file, tmp_path):
    fixed = usm_command("compare", *models, file, "--json").json()["fixed_ids"]
    rows = [row for row in read_lines(file) if row["id"] in fixed]
    cases = [(rows[:1] * 8, "undecided"), (rows[:5], "undecided"), (rows[:6], "better")]
    for number, (own, verdict) in enumerate(cases):
        (part := tmp_path / f"{number}.jsonl").write_text(as_lines(own))
        assert usm_command("compare", *models, part, "--json").json()["verdict"] == verdict


def test_a_file_that_a_model_has_learned_is_refused(models, tiny, tmp_path):
    origin = read_model(models[1]).origin
    rows = [
        row for row in dataset_of(read_lines(tiny["data.train"])) if origin.has_learned(row.problem)
    ]
    (file := tmp_path / "learned.jsonl").write_text(as_lines(row.record.fields for row in rows))
    outcome = usm_command("compare", *models, file)
    assert outcome.code == 2 and "learned every labeled row" in outcome.errors


def test_a_report_names_pairs_and_links_the_runs(models, tiny, tmp_path):
    (other := tmp_path / "other.jsonl").write_text(as_lines(generated(30, seed=77)))
    elsewhere = tiny | {"rounds": 0, "training.epochs": 1, "data.test": str(other)}
    usm.run(elsewhere, out=tmp_path / "else where")
    page = tmp_path / "page.html"
    assert usm_command("report", *models, tmp_path / "else where", "--out", page).code == 0
    text = page.with_suffix(".md").read_text()
    weak, strong = (json.loads((each / "result.json").read_text())["final"] for each in models)
    gap = 100 * (strong["answer_accuracy"] - weak["answer_accuracy"])
    assert f"| strong | weak | {gap:+.1f} ± " in text
    assert "| else where | - | not paired" in text and "different problems" in text
    assert text.count("solver.embedding_size=16") == 1  # which all have
    assert len(re.findall("(?m)^## .*test accuracy on ", text)) == 2
    links = set(re.findall(r'<a href="([^"]+)"', page.read_text()))
    assert len(links) == 3 and all((tmp_path / unquote(each)).is_file() for each in links)
