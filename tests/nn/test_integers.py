"""Linear layers and a frozen encoder in int8, against the same in float32."""

import numpy as np
import pytest
import torch

from benchmarks.gpu import tiny_model
from tests.support import generated
from usm.data.text.problem import Problem
from usm.nn.integers import IntegerLinear, cpu_gains_from_integers
from usm.nn.pretrained import features
from usm.nn.pretrained.checkpoint import fetch_pretrained

WIDTH = 256

pytestmark = pytest.mark.skipif(
    not cpu_gains_from_integers(WIDTH), reason="this torch has no int8 products for this CPU"
)


def error_in_integers(linear, sample, inputs):
    with torch.no_grad():
        exact, rounded = linear(inputs), IntegerLinear(linear, sample)(inputs)
    return float((exact - rounded).norm() / (exact - exact.mean(dim=(0, 1))).norm())


def test_huge_dimensions_and_huge_tokens_do_not_drown_the_others():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(WIDTH, 64), torch.randn(4, 40, WIDTH)
    inputs[..., 0] += 100
    inputs[..., 1] *= 50
    linear.weight.data[:, 1] /= 50
    assert 0 < error_in_integers(linear, inputs[0], inputs[1:]) < 0.03

    with torch.no_grad():
        rounded = IntegerLinear(linear, inputs[0])
        assert torch.equal(
            rounded(torch.cat([inputs[1], 1000 * inputs[2]]))[:40], rounded(inputs[1])
        )


def test_the_largest_operands_do_not_overflow():
    linear = torch.nn.Linear(WIDTH, 64)
    torch.nn.init.ones_(linear.weight)
    both_ends = torch.tensor([[1.0], [-1.0]]).expand(2, WIDTH)
    assert error_in_integers(linear, both_ends, both_ends.unsqueeze(0)) < 1e-4


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Return the vectors of some problems, as on a CPU without bfloat16."""
    monkeypatch.setattr(features, "cpu_has_bfloat16", lambda: False)
    problems = [Problem.from_text(row["text"]) for row in generated(30)]

    def read(architecture="bert", *, alone=False, without=None):
        # With the usual small weights, the layers would hardly change the embeddings.
        sizes = {"hidden_size": WIDTH, "initializer_range": 0.06}
        folder = tiny_model(tmp_path / architecture, architecture, **sizes)
        description, weights = features.freeze(fetch_pretrained(folder, "en"), None)
        description.pop(without, None)
        encoder = features.FrozenEncoder(description, weights, torch.device("cpu"))
        vectors = [encoder([each])[0] for each in problems] if alone else encoder(problems)
        return np.concatenate(vectors).astype(float)

    return read


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_vectors_are_near_the_exact_ones_and_the_same_in_any_batch(read, architecture):
    rounded, exact = read(architecture), read(architecture, without="int8")
    assert 0.001 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.05
    np.testing.assert_array_equal(rounded, read(architecture, alone=True))


def test_an_unchecked_architecture_stays_exact(read):
    np.testing.assert_array_equal(read("distilbert"), read("distilbert", without="int8"))
