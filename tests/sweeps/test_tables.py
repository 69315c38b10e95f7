"""The sweeps of the paper's tables, at a size that takes seconds."""

import csv
import shutil

import pytest

import usm
from tests.support import ROOT, overrides, read_lines
from usm.sweeps.plan import load_plan

SMALL = {
    "data.label_ratio": 0.25,
    "data.phrases": "neighbours",
    "solver.hidden_size": 16,
    "solver.embedding_size": 16,
    "solver.max_length": 7,
    "training.epochs": 2,
    "selection.passes": 2,
    "selection.beta_scale": 1,
    "paraphraser.epochs": 1,
    "compute.backend": "inline",
}


@pytest.fixture(scope="module")
def data_dir(tiny, tmp_path_factory):
    """Generated problems, under the names of the public files."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "math23k").mkdir()
    (folder / "mawps/fold0").mkdir(parents=True)
    for role in ("train", "valid", "test"):
        shutil.copy(tiny[f"data.{role}"], folder / f"math23k/{role}.jsonl")
    for role, name in {"train": "train", "test": "dev"}.items():
        with (folder / f"mawps/fold0/{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, ["text", "equation"])
            writer.writeheader()
            writer.writerows(read_lines(tiny[f"data.{role}"]))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("table", ["table1", "table2", "table3", "table4"])
def test_each_method_of_a_table_runs_to_a_score(table, data_dir, encoder, tmp_path):
    once = {"data_dir": data_dir, "fold" if table == "table2" else "seed": 0}
    plan = load_plan(ROOT / f"tune_configs/{table}.yaml", overrides(SMALL | once))
    assert len(plan.cells) == 6
    for cell in plan.cells:
        given = cell.config()
        tiny_bert = {"solver.pretrained": encoder} if given.solver.name == "bert" else {}
        config = cell.config({"rounds": min(given.rounds, 1)} | tiny_bert)
        result = usm.run(config.model_dump(), out=tmp_path / "run")
        assert 0 <= result["final"]["answer_accuracy"] <= 1, cell.title
        assert len(result["rounds"]) == config.rounds, cell.title
        assert all(each["selected"] for each in result["rounds"]), cell.title
