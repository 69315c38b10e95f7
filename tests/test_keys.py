"""The names under which work is stored. A change to one orphans what users have."""

import json
from pathlib import Path

import usm
from usm.configuration import load_config
from usm.data.problem import Problem
from usm.method.pretraining import pretraining_stage
from usm.solvers.pretrained import FILES, Pretrained

# Selecting the whole pool keeps every key free of arithmetic, which differs between machines.
EVERY_KIND = {
    "rounds": 2,
    "control": True,
    "data.label_ratio": 0.1,
    "data.phrases": "neighbours",
    "solver.hidden_size": 8,
    "solver.embedding_size": 8,
    "solver.max_length": 9,
    "training.epochs": 1,
    "paraphraser.epochs": 1,
    "selection.strategy": "all",
    "reward.alpha": 0.5,
    "compute.backend": "inline",
}
FIRST_RELEASE = """
    control-a2eabacfec4caa2c paraphraser-8e321c0b4c148334 phrases-2d649aaafe848276
    phrases-e72b4a51be20a75e prior-0d3c8fb252a9af04 scores-b93514f85d46574d
    scores-dcbac394c06e022e student-8687ef19081fa3d0 student-95cc2cdc2de0f132
    teacher-365fa6c6531863d1 test-00abbb5a268a03c0 test-34a546260ce24853 test-d44c000dbc52b9ad
    valid_scores-4600c1268305ea27 valid_scores-cc48187e4389abcc validation-12d9262fd272cf50
    validation-46ef8deeb623201e validation-47e45699c0209c1d validation-851736b705051154
"""


def test_a_run_and_its_stages_have_the_keys_of_the_first_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usm.run(EVERY_KIND)
    folder = Path("runs/166a9dfeb9da8962")
    assert sorted(each.name for each in folder.glob("stages/*-*")) == FIRST_RELEASE.split()
    assert json.loads((folder / "tracking.json").read_text())["identity"] == "d61eac5b8ce4d7f9"


def test_pretraining_has_the_key_of_the_first_release():
    start, problems = Pretrained("x", dict.fromkeys(FILES, b"")), [Problem.from_text("Add 2 to 3.")]
    assert pretraining_stage(start, problems, load_config()) == "pretraining-42544f3cca6b243f"
