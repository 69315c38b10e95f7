"""A frozen encoder gives a text the same vectors wherever it is read."""

import numpy as np
import pytest
import torch

from benchmarks.gpu import tiny_model
from tests.support import generated
from usm.data.text.problem import Problem
from usm.nn.pretrained.checkpoint import fetch_pretrained
from usm.nn.pretrained.features import FrozenEncoder, freeze
from usm.training.runtime import computing


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_vectors_depend_neither_on_the_batch_nor_on_the_threads(architecture, tmp_path):
    # With the usual small weights, the layers would hardly change the embeddings.
    folder = tiny_model(tmp_path, architecture, hidden_size=256, initializer_range=0.06)
    description, weights = freeze(fetch_pretrained(folder, "en"), None)
    description["int8"] = True  # as the models of format 4 have it
    problems = [Problem.from_text(row["text"]) for row in generated(30)]
    with computing(threads=2):
        together = FrozenEncoder(description, weights, torch.device("cpu"))(problems)
    encoder = FrozenEncoder(description, weights, torch.device("cpu"))
    alone = [encoder([problem])[0] for problem in problems]
    first, second = (np.concatenate(vectors).astype(float) for vectors in (together, alone))
    assert np.linalg.norm(first - second) < 1e-4 * np.linalg.norm(first)
