"""Products in a CPU's bfloat16, against the same networks in float32."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from tests.support import small_job
from usm.nn import precision
from usm.nn.encoders.recurrent import RecurrentStack
from usm.nn.layers import Linear
from usm.nn.precision import mixed_products, rounded_rows
from usm.training.loop import Worker, train

NETWORKS = {
    "gru": lambda: RecurrentStack("gru", 16, 24, layers=2, dropout=0),
    "lstm": lambda: RecurrentStack("lstm", 16, 24, layers=2, dropout=0),
    "linear": lambda: Linear(16, 24),
    "linear without a bias": lambda: Linear(16, 24, bias=False),
}


def pretend_bfloat16(monkeypatch, has_it):
    """Torch emulates it where the CPU has none, so both cases run everywhere."""
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: has_it)


def values_and_gradients(name):
    torch.manual_seed(0)
    network, inputs = NETWORKS[name](), torch.randn(4, 9, 16, requires_grad=True)
    outputs = network(inputs) if isinstance(network, Linear) else network(inputs, [5, 9, 1, 7])[0]
    return [outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, *network.parameters()])]


@pytest.mark.parametrize("name", NETWORKS)
def test_values_and_gradients_are_rounded_by_under_two_hundredths(name, monkeypatch):
    pretend_bfloat16(monkeypatch, True)
    with mixed_products():
        mixed = values_and_gradients(name)
    for rounded, exact in zip(mixed, values_and_gradients(name), strict=True):
        assert rounded.dtype == torch.float32
        assert 0 < (rounded - exact).norm() / exact.norm() < 0.02


@pytest.mark.parametrize("name", NETWORKS)
def test_a_cpu_that_would_emulate_bfloat16_stays_exact(name, monkeypatch):
    pretend_bfloat16(monkeypatch, False)
    with mixed_products():
        mixed = values_and_gradients(name)
    assert all(map(torch.equal, mixed, values_and_gradients(name)))


@pytest.mark.parametrize("solver", ["gts", "deductive", "dns", "bert", "unilm"])
def test_a_training_in_mixed_precision_follows_the_exact_one(solver, encoder, monkeypatch):
    pretend_bfloat16(monkeypatch, True)
    pretrained = {"solver.pretrained": encoder} if solver in ("bert", "unilm") else {}
    job = small_job(dropout=0, epochs=2, solver={"solver.name": solver} | pretrained)
    mixed = replace(job, settings=job.settings.model_copy(update={"mixed_precision": True}))
    worker = Worker(torch.device("cpu"), lambda progress: None)
    exact, rounded = (
        [epoch["loss"] for epoch in train(run, worker).history] for run in (job, mixed)
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.03)


def test_rounded_rows_come_in_few_counts_and_add_little():
    counts = {count: len(rounded_rows(torch.ones(count, 1))) for count in range(4000)}
    assert len(set(counts.values())) <= 30
    assert all(count <= padded <= 1.25 * count + 15 for count, padded in counts.items())
    assert rounded_rows(torch.ones(2, 70, 3)).float().sum() == 2 * 70 * 3


GROWTH = """
import resource, torch
from usm.nn.precision import limit_kernel_caches

limit_kernel_caches()
layer, peaks = torch.nn.Linear(256, 256), []
with torch.autocast("cpu", torch.bfloat16):  # as in a pretrained model
    for rows in range(32, 432):
        layer(torch.randn(rows, 256, requires_grad=True)).sum().backward()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print((peaks[-1] - peaks[80]) // 1024)
"""


@pytest.mark.skipif(not precision.cpu_has_bfloat16(), reason="this CPU has no bfloat16 kernels")
def test_batches_of_ever_new_shapes_do_not_fill_the_memory():
    # Torch reads its caches' sizes once, so this needs a process of its own, without ours.
    clean = {name: value for name, value in os.environ.items() if "CACHE_CAPACITY" not in name}
    megabytes = subprocess.check_output([sys.executable, "-c", GROWTH], env=clean, text=True)
    assert int(megabytes) < 100
