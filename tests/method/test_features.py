"""A frozen encoder's vectors: right, read once, and carried by the model."""

import json
import pickle
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import usm
from benchmarks.gpu import tiny_model
from tests.support import LEARNING, generated, read_lines, stage_times, usm_command
from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.method.stages.features import FeatureCache
from usm.method.stages.store import StageStore
from usm.nn.pretrained.checkpoint import fetch_pretrained, transformers
from usm.nn.pretrained.features import FrozenEncoder, freeze
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.storage.location import Location


def reader(encoder, layers=None):
    return FrozenEncoder(*freeze(fetch_pretrained(encoder, "en"), layers), torch.device("cpu"))


def least_teacher_loss(run):
    histories = (json.loads(each.read_text()) for each in run.glob("stages/teacher*/history.json"))
    return min(history[-1]["valid_loss"] for history in histories)


def test_a_words_vector_is_the_mean_of_its_pieces_in_transformers_own_layer(encoder):
    library, problem = transformers(), Problem.from_text("Bo has 25% of 小明's plums.")
    assert problem.words == ("bo", "has", "N0", "%", "of", "小明", "'s", "plums", ".")
    given = library.AutoTokenizer.from_pretrained(encoder)(
        "Bo has 5 % of 小明's plums.", return_tensors="pt"
    )
    with torch.no_grad():
        states = library.AutoModel.from_pretrained(encoder)(**given, output_hidden_states=True)
    pieces = states.hidden_states[1][0, 1:-1].split([1, 1, 1, 1, 1, 2, 2, 1, 1])
    words = torch.stack([each.mean(dim=0) for each in pieces]).numpy()
    expected = (words - words.mean(axis=0)) / words.std(axis=0)
    np.testing.assert_allclose(reader(encoder, layers=1)([problem])[0], expected, atol=0.02)


@pytest.mark.parametrize(
    ("architecture", "others"),
    [
        ("bert", {}),
        ("modernbert", {"pad_token_id": 0}),
        ("deberta-v2", {}),
        ("qwen3", {"num_key_value_heads": 1, "head_dim": 8}),
    ],
)
def test_the_first_layers_of_any_encoder_read_a_batch_as_they_read_one(
    architecture, others, tmp_path
):
    read = reader(tiny_model(tmp_path, architecture, **others), layers=1)
    problems = [Problem.from_text(row["text"]) for row in generated(40)]
    for problem, vectors in zip(problems, read(problems), strict=True):
        np.testing.assert_allclose(vectors, read([problem])[0], atol=0.03)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "t5"}, "an encoder and a decoder"),
        ({"model_type": "theirs", "auto_map": {"AutoConfig": "theirs.Config"}}, "code of its own"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_without_a_question(config, message, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(usm.UsmError, match=message):
        fetch_pretrained(str(tmp_path), "en")


@pytest.mark.parametrize("is_local", [True, False])
def test_vectors_stay_in_the_store_until_they_are_needed(encoder, is_local, tmp_path):
    description, frozen = freeze(fetch_pretrained(encoder, "en"), 1)
    spec = SolverSpec(SolverSettings(), Vocabulary(extras={"features": description}), frozen=frozen)
    problems = [Problem.from_text(row["text"]) for row in generated(300)]
    store = StageStore(Location.of(tmp_path if is_local else f"memory://{tmp_path.name}"))
    cache = FeatureCache(
        store, lambda start, shards, count: map(start(torch.device("cpu")), shards)
    )
    stored = cache.vectors(spec, problems)
    assert FeatureCache(store, None).vectors(spec, problems[::-1]) == stored[::-1]
    assert len(pickle.dumps(stored)) < 100 * len(stored)
    for each, expected in zip(stored, reader(encoder, 1)(problems), strict=True):
        np.testing.assert_allclose(each.read(), expected, atol=0.03)


def test_a_text_beyond_the_encoders_reach_still_has_a_vector_for_each_word(encoder):
    problem = Problem.from_text("İ Bo has 9 plums. " * 50)
    vectors = reader(encoder)([problem])[0]
    assert len(vectors) == len(problem.words) and np.isfinite(vectors).all()
    assert vectors[3].any() and not vectors[-1].any()


@pytest.mark.slow
def test_texts_are_read_once_and_the_model_answers_from_its_folder_alone(tiny, encoder, tmp_path):
    copy, out = shutil.copytree(encoder, tmp_path / "encoder"), tmp_path / "run"
    # With every word unknown and no cues, all that it knows of a text comes from the encoder.
    settings = tiny | LEARNING | {"solver.min_word_count": 999, "solver.cues": False}
    settings |= {"training.epochs": 12, "training.batch_size": 8, "training.student_epochs": 1}
    settings |= {"solver.embedding_size": 32, "training.learning_rate": 0.01}
    usm.run(settings | {"rounds": 0}, out=tmp_path / "blind")
    settings |= {"solver.features": str(copy)}
    usm.run(settings | {"seed": 1, "training.epochs": 1}, out=out)
    read = {name: time for name, time in stage_times(out).items() if name.startswith("features")}
    result = usm.run(settings | {"selection.strategy": "confidence"}, out=out)
    assert read == {name: time for name, time in stage_times(out).items() if "features" in name}
    assert read and least_teacher_loss(out) < 0.7 * least_teacher_loss(tmp_path / "blind")

    shutil.rmtree(copy)
    model = shutil.move(out / "model", tmp_path / "model")
    scores = usm_command("evaluate", model, tiny["data.test"], "--json").json()
    assert scores["answer_accuracy"] == result["final"]["answer_accuracy"]

    again = {key: value for key, value in settings.items() if key != "solver.features"}
    usm.run(again | {"training.start_from": model, "rounds": 0, "training.epochs": 1}, out=out)
    assert usm.load(out).solve(read_lines(tiny["data.test"])[0]["text"]).equation

    (model / "features.safetensors").write_bytes(b"")
    with pytest.raises(usm.UsmError, match=r"features\.safetensors does not match"):
        usm.load(model)


def test_the_layer_that_reads_the_features_has_a_rate_of_its_own(tiny, encoder, tmp_path):
    settings = tiny | {"solver.features": encoder, "rounds": 0, "training.epochs": 1}
    still = {"training.feature_learning_rate": 1e-9}

    def weights(changes):
        usm.run(settings | changes, out=tmp_path)
        return safetensors.torch.load_file(next(tmp_path.glob("model/weights.safetensors")))

    start, trained = weights({"training.learning_rate": 1e-9}), weights(still)
    kept = {name for name in start if torch.allclose(start[name], trained[name], atol=1e-6)}
    assert {name for name in kept if name.startswith("encoder.")} == {
        "encoder.features.linear.weight",
        "encoder.features.linear.bias",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver.feature_layers": 3}, "has 2. Lower it"),
        ({"solver.name": "bert"}, "has its own encoder"),
        ({"solver.features": None, "solver.feature_layers": 1}, "needs solver.features"),
    ],
)
def test_features_that_cannot_be_had_are_refused(tiny, encoder, tmp_path, settings, message):
    with pytest.raises(usm.UsmError, match=message):
        usm.run(tiny | {"solver.features": encoder} | settings, out=tmp_path / "run")
