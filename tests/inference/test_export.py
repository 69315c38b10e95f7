"""Exported models answer in ONNX Runtime as they do in torch."""

import os
import shutil
import sys
from dataclasses import replace

import pytest
import torch
from scipy.stats import beta

import usm
from tests.support import ROOT, read_lines
from usm.binomial import least_share
from usm.cli.main import main
from usm.config.settings import SolverSettings
from usm.data.corpora.story_corpus import probe_questions
from usm.data.text.problem import Problem
from usm.errors import ModelError
from usm.experiment.starter import write_halved
from usm.inference.export import exported
from usm.inference.graphs import ExportedSolver, graphs_fit
from usm.inference.model_files import STARTERS, pack_model, read_model
from usm.inference.predictor import ModelParts, Predictor
from usm.nn.beam import beam_search
from usm.nn.spec import SolverSpec, dump_weights
from usm.nn.vocabulary import Vocabulary
from usm.storage.location import Location

STORED = ROOT / "tests" / "stored"
TEXTS = [
    "7",
    "Ann has 12 cats and two dogs. She sells 5% of them at $3.50 each. How many cats are left?",
    "What is twice 8?",
    "A train runs 60 km in 2 hours, 30 km in 1 hour, and rests for 15 minutes. How fast is it?",
    "Bo has 4 pens.",
]
PROBLEMS = list(map(Problem.from_text, TEXTS))
KINDS = {
    "gts": ({"name": "gts"}, ()),
    "published gts": (
        {"name": "gts", "tree_scores": "additive", "encoder_layers": 2, "cues": False},
        ("mod",),
    ),
    "deductive": ({"name": "deductive", "attention_layers": 2}, ("gcd", "mod")),
    "systems": ({"name": "deductive", "attention_layers": 1}, ("=", ";", "ratio")),
    "one step": ({"name": "deductive", "max_length": 3}, ()),
}


def tiny(kind):
    torch.manual_seed(0)
    settings, operators = KINDS[kind]
    settings = SolverSettings(hidden_size=16, embedding_size=8, min_word_count=1, **settings)
    constants = () if kind == "one step" else ("1", "100")
    spec = SolverSpec(settings, Vocabulary(constants=constants)).with_words(PROBLEMS[:3])
    solver = (spec := spec.with_operators(operators)).build()
    for weight in solver.parameters():  # some start equal, which would hide a mix-up of them
        weight.data += 0.2 * torch.randn_like(weight)
    return ModelParts(spec.trained(dump_weights(solver)), "en")


@pytest.mark.parametrize("kind", KINDS)
def test_the_graphs_find_torchs_beams_in_batches_of_any_shape(kind):
    parts = exported(tiny(kind))
    light, full = ExportedSolver(parts.graphs, parts.spec), parts.spec.build().eval()
    written = set()
    for problems, beam_size in ((PROBLEMS, 30), (PROBLEMS[:1], 1), (PROBLEMS[3:0:-1], 5)):
        beams = zip(
            light.search(problems, beam_size), full.search(problems, beam_size), strict=True
        )
        for problem, (found, expected) in zip(problems, beams, strict=True):
            assert dict(found) == pytest.approx(dict(expected), abs=1e-4)
            if found:
                trained_on = full.log_prob([problem] * len(found), list(dict(found))).tolist()
                assert list(dict(found).values()) == pytest.approx(trained_on, abs=1e-4)
            written.update(*dict(found))
    if kind == "systems":  # both repertoires were searched
        assert {"start_plain", "advance_all", "gate"} <= set(light._sessions)
        assert written & {"=", ";", "x", "y", "z"}


@pytest.mark.parametrize("name", ["format-1/run", "format-4/school", "format-5/attention"])
def test_a_stored_model_exports_and_gives_the_same_solutions(name, tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(STORED / name), "--out", str(tmp_path)])
    texts = [row["text"] for row in read_lines(STORED / name / "expected.jsonl")]
    expected = usm.load(STORED / name).solve_many(texts)
    monkeypatch.delattr(SolverSpec, "build")
    for found, wanted in zip(usm.load(tmp_path).solve_many(texts), expected, strict=True):
        assert found.confidence == pytest.approx(wanted.confidence, abs=1e-4)
        assert replace(found, confidence=None) == replace(wanted, confidence=None)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_starters_graphs_fit_them_and_agree_with_torch(language):
    parts = read_model(STARTERS / language)
    assert graphs_fit(parts.graphs, parts.spec) and len(parts.graphs) < 100_000
    found = ExportedSolver(parts.graphs, parts.spec).search(PROBLEMS[1:], 5)
    for beam, expected in zip(
        found, parts.spec.build().eval().search(PROBLEMS[1:], 5), strict=True
    ):
        assert dict(beam) == pytest.approx(dict(expected), abs=1e-3)


def test_dropping_hopeless_extended_equations_changes_no_beam(monkeypatch):
    parts = read_model(STARTERS / "en")
    problems = [Problem.from_plain(probe.text) for probe in probe_questions("en")[::40]]
    problems = [problem for problem in problems if problem.quantities]
    solver = ExportedSolver(parts.graphs, parts.spec)
    pruned = solver.search(problems, 5)
    monkeypatch.setattr(
        "usm.solvers.deductive.search.beam_search", lambda state, size, _: beam_search(state, size)
    )
    for found, expected in zip(pruned, solver.search(problems, 5), strict=True):
        assert dict(found) == pytest.approx(dict(expected), abs=1e-4)


def test_a_halved_model_is_exported(tmp_path):
    Location.of(tmp_path / "run").write_files(pack_model(tiny("gts")))
    write_halved(Location.of(tmp_path / "run"), Location.of(tmp_path / "half"))
    parts = read_model(tmp_path / "half")
    assert graphs_fit(parts.graphs, parts.spec)


def test_graphs_of_another_network_are_not_used(monkeypatch):
    parts = tiny("deductive")
    mixed = parts._replace(graphs=read_model("starter").graphs)
    assert Predictor(mixed).solve(PROBLEMS) == Predictor(parts).solve(PROBLEMS)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelError, match="usm export"):
        Predictor(mixed)


def test_damaged_graphs_are_refused(tmp_path):
    Location.of(tmp_path).write_files(pack_model(tiny("gts")))
    graphs = bytearray((STARTERS / "en" / "graphs.zip").read_bytes())
    graphs[500] ^= 1
    for content in (graphs, graphs[:-100]):
        (tmp_path / "graphs.zip").write_bytes(content)
        with pytest.raises(ModelError, match=r"graphs\.zip is damaged"):
            usm.load(tmp_path)


@pytest.mark.parametrize(
    ("model", "out", "said"),
    [
        (STORED / "format-1/bert", "new", "solver.name=bert cannot be exported"),
        ("starter", "new", "exported already"),
        ("run", "run", "holds a model of a run"),
        ("run", "run/model", "is an input"),
    ],
)
def test_a_refused_export_says_why_and_writes_nothing(
    model, out, said, tmp_path, monkeypatch, capsys
):
    shutil.copytree(STORED / "format-4/school/model", tmp_path / "run" / "model")
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match="2"):
        main(["export", str(model), "--out", out])
    assert said in capsys.readouterr().err and set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("count", [1, 2, 59, 1000, 50_000])
def test_the_binomial_bound_is_scipys(count):
    assert least_share(0, count, 0.05) == 0
    for right in {1, (count + 1) // 2, count}:
        expected = beta.ppf(0.05, right, count - right + 1)
        assert least_share(right, count, 0.05) == pytest.approx(expected, abs=1e-9)
