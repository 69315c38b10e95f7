"""A frozen encoder's vectors: right, read once, and carried by the model."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import usm
from tests.support import LEARNING, read_lines, stage_times, usm_command
from usm.data.text.problem import Problem
from usm.nn.pretrained.checkpoint import fetch_pretrained, transformers
from usm.nn.pretrained.features import FrozenEncoder, freeze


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
    np.testing.assert_allclose(reader(encoder, layers=1)(problem), expected, atol=0.02)


def test_a_text_beyond_the_encoders_reach_still_has_a_vector_for_each_word(encoder):
    problem = Problem.from_text("İ Bo has 9 plums. " * 50)
    vectors = reader(encoder)(problem)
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
