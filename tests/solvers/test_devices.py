"""Every solver, in every stage, keeps its tensors where CUDA needs them. No GPU is needed."""

import contextlib
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

import usm
from tests.solvers.pretend_gpu import DeviceError, pretend_gpu
from tests.solvers.test_solvers import VARIANTS
from tests.support import EVERY_STAGE, ROOT, as_lines, generated, split_of
from usm.cluster.capacity import Node, fitting
from usm.cluster.resources import gpu_share
from usm.config.loading import load_config
from usm.config.registry import SOLVERS
from usm.data.text.problem import Problem
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.nn import beam, layers
from usm.nn.decoders import tree as tree_decoder
from usm.observer import Observer
from usm.tracking.mlflow_sync import MlflowSync
from usm.training.backend import InlineBackend
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train

pytestmark = pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")

ROWS = [
    *generated(11, seed=3),
    {"text": "A pen costs $3. What do a dozen cost, with 50% off?", "equation": "3*12*(1-0.5)"},
]
BRIEF = {
    "control": True,
    "promotion": "unless_worse",
    "data.label_ratio": 1,
    "solver.hidden_size": 16,
    "solver.beam_size": 2,
    "solver.max_length": 7,
    "solver.min_word_count": 1,
    "solver.min_constant_count": 1,
    "training.epochs": 1,
    "training.batch_size": 16,
    "selection.passes": 2,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    pool = [{"text": row["text"]} for row in generated(4, seed=4)]
    held_out, folder = generated(4, seed=5), tmp_path_factory.mktemp("files")
    roles = {"train": ROWS, "valid": held_out[:2], "test": held_out[2:], "unlabeled": pool}
    for role, rows in roles.items():
        (folder / role).write_text(as_lines(rows))
    return {f"data.{role}": str(folder / role) for role in roles}


@pytest.fixture
def settings_of(tiny, files, encoder, language_model, monkeypatch):
    # Neither computes with tensors, and each costs more than a whole run here.
    monkeypatch.setattr(MlflowSync, "deliver", lambda mlflow_sync: None)
    monkeypatch.setattr("usm.report.page.plots", lambda *frames: [])

    def settings_of(variant):
        chosen = tiny | files | VARIANTS[variant] | EVERY_STAGE | BRIEF
        if chosen["solver.name"] == "lm":
            chosen |= {"solver.pretrained": language_model}
        elif SOLVERS.load(chosen["solver.name"]).is_pretrained:
            chosen |= {"solver.pretrained": encoder, "pretraining.epochs": 1}
            chosen |= {"pretraining.batch_size": 512}
        return chosen | ({"solver.features": encoder} if "solver.feature_layers" in chosen else {})

    return settings_of


@pytest.fixture
def gpu():
    with pretend_gpu() as gpu:
        yield gpu


@pytest.fixture
def work(gpu, monkeypatch):
    """The operations that each of a run's tasks did on the GPU."""
    counts = Counter()

    @contextlib.contextmanager
    def task(observer, name, total=None):
        before = gpu.operations
        yield lambda done: None
        counts[name] += gpu.operations - before

    monkeypatch.setattr(Observer, "task", task)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_stage_runs_on_a_gpu(settings_of, variant, gpu, work, tmp_path):
    settings = settings_of(variant)
    result = usm.run(settings, out=tmp_path)
    assert result["rounds"][0]["selected"] > 0
    stages = {"teacher", "paraphraser", "scores 1", "student 1", "control 1"}
    stages |= {"validating: teacher", "testing: teacher"}
    stages |= {"pretraining"} if "pretraining.epochs" in settings else set()
    assert stages <= {name for name, operations in work.items() if operations}

    # A saved model gives the same answers on either.
    parts, problems = read_model(tmp_path), [Problem.from_text(row["text"]) for row in ROWS[-3:]]
    before = gpu.operations
    on_cpu = Predictor(parts).solve(problems)
    assert gpu.operations == before
    on_gpu = Predictor(parts, "cuda").solve(problems)
    assert gpu.operations > before
    assert [solved.equation for solved in on_gpu] == [solved.equation for solved in on_cpu]


@pytest.mark.parametrize("name", SOLVERS.built_in)
def test_a_beam_search_waits_for_the_gpu_once_a_step(settings_of, name, gpu, monkeypatch):
    job, steps, take_best = job_of(settings_of(name)), [], beam.take_best
    solver = job.build().to("cuda").eval()
    monkeypatch.setattr(
        beam, "take_best", lambda *given: steps.append(gpu.waits) or take_best(*given)
    )
    before = gpu.waits
    solver.search([example.source for example in job.labeled], 10)
    # At each step, transformers itself asks whether a language model's batch has padding.
    assert len(steps) > 3 and {*np.diff(steps)} == {2 if name == "lm" else 1}
    assert gpu.waits - before <= steps[-1] - steps[0] + 6


def test_work_without_a_network_asks_for_no_gpu(settings_of, monkeypatch, tmp_path):
    asked, plain = {}, InlineBackend.map

    def noted(backend, start, shards, *, on_cpu):
        asked[getattr(start, "func", type(start)).__name__] = on_cpu
        return plain(backend, start, shards, on_cpu=on_cpu)

    monkeypatch.setattr(InlineBackend, "map", noted)
    usm.run(settings_of("gts") | {"data.equation_ratio": 0.5}, out=tmp_path)
    assert {name for name in asked if asked[name]} == {"_start_parsing", "_start_searching"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_gpu_that_is_asked_for_and_cannot_be_used_is_an_error(tiny, tmp_path):
    with pytest.raises(usm.UsmError, match=r"gpus_per_worker=1, but torch .*gpus_per_worker=0"):
        usm.run(tiny | {"compute.gpus_per_worker": 1}, out=tmp_path)


@pytest.mark.parametrize(
    ("cpus", "gpus", "memory", "at_once"),
    [(32, 1, 80e9, 32), (32, 1, 16e9, 10), (7, 2, 80e9, 7), (1, 4, 1e9, 1)],
)
def test_small_solvers_share_a_gpu(cpus, gpus, memory, at_once):
    nodes = [Node(0, 0), Node(cpus, gpus)]
    assert fitting(nodes, 1, gpu_share(nodes, memory)) == at_once


@pytest.mark.slow
def test_the_gpu_benchmark_runs_on_a_cpu_without_ray_mlflow_or_spacy(tmp_path):
    for name in ("ray", "mlflow", "spacy", "optuna"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('not installed')")
    command = [sys.executable, ROOT / "benchmarks" / "gpu.py", "--device", "cpu", "--quick"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    checked = {line.partition(":")[0] for line in done.stdout.splitlines()}
    assert checked > {*SOLVERS.built_in, "a whole run", "speed on cpu"}


class Resuming(Worker):
    def __init__(self, device, checkpoint=None):
        super().__init__(torch.device(device), lambda progress: None)
        self.checkpoint, self.saved = checkpoint, []

    def load(self):
        return self.checkpoint

    def save(self, pack):
        self.saved.append(pack())


def job_of(settings):
    config = load_config(settings | {"training.epochs": 2})
    data = split_of(config.data, train=ROWS[-3:], valid=ROWS[-3:]).training
    spec = teacher_spec(data, config)
    examples = training_examples(data.labeled, spec)
    return TrainingJob(spec.build, config.training, 0, examples, [], [])


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_checkpoint_is_saved_from_a_gpu_and_restored_to_it(settings_of, variant, gpu):
    job, first = job_of(settings_of(variant)), Resuming("cuda")
    whole = train(job, first)
    before, second = gpu.operations, Resuming("cuda", first.saved[0])
    assert train(job, second) == whole
    assert (len(second.saved), gpu.operations > before) == (1, True)


@pytest.mark.parametrize("is_mixed", [True, False])
def test_mixed_precision_holds_for_the_steps_of_a_training_alone(settings_of, is_mixed, gpu):
    products, seen = torch.backends.cuda.matmul, set()
    before = products.fp32_precision

    def report(progress):
        if not progress.losses:  # a step, and not an epoch's end
            seen.add(products.fp32_precision)

    job = job_of(settings_of("gts") | {"training.mixed_precision": is_mixed})
    train(job, Worker(torch.device("cuda"), report))
    assert seen == {"tf32" if is_mixed else before}
    assert products.fp32_precision == before != "tf32"


MIX_UPS = {
    "arithmetic": lambda here, there: there + here,
    "a product": lambda here, there: nn.Linear(2, 2)(there),
    "joining": lambda here, there: torch.cat([there, here]),
    "stacking numbers": lambda here, there: torch.stack([there.sum(), here.sum()]),
    "a mask": lambda here, there: there.masked_fill(here > 0, 0),
    "a mask by keyword": lambda here, there: there.masked_fill(mask=here > 0, value=0),
    "selecting": lambda here, there: there.index_select(0, torch.arange(2)),
    "indexing": lambda here, there: here[there.long()],
    "assigning": lambda here, there: there.__setitem__(torch.arange(2), here),
    "a running total": lambda here, there: torch.zeros(()).add_(there.sum()),
    "a view": lambda here, there: there.T[0].detach() * here[0],
    "a conversion": lambda here, there: there.to(torch.float64) * here,
    "a copy brought back": lambda here, there: there.cpu() * there,
    "NumPy": lambda here, there: there.numpy(),
    "a generator": lambda here, there: there.normal_(generator=torch.Generator()),
    "lengths": lambda here, there: pack_padded_sequence(there, there[0].long()),
    "a first state": lambda here, there: nn.GRU(2, 2).to(there.device)(there, here[:1]),
}


@pytest.mark.parametrize("name", MIX_UPS)
def test_the_pretend_gpu_refuses_what_cuda_does(gpu, name):
    MIX_UPS[name](torch.ones(2, 2), torch.ones(2, 2))
    with pytest.raises(DeviceError):
        MIX_UPS[name](torch.ones(2, 2), torch.ones(2, 2, device="cuda"))


def test_the_pretend_gpu_allows_what_cuda_does(gpu):
    here, layer = torch.ones(2, 2), nn.Linear(2, 2).to("cuda")
    there = here.to("cuda")
    there[0] = here[0]
    layer(there[torch.arange(2)] * here.sum()).sum().backward()
    assert there.copy_(here).is_cuda and layer.weight.grad.is_cuda
    assert here.copy_(there).is_cpu and torch.as_tensor(here, device="cuda").is_cuda
    assert here.is_cpu


@pytest.mark.parametrize(
    ("module", "function"),
    [(torch, "as_tensor"), (tree_decoder, "plan_trees"), (layers.WordEmbedding, "_apply")],
)
def test_a_mix_up_planted_in_a_solver_ends_its_training(
    settings_of, gpu, module, function, monkeypatch
):
    sound = getattr(module, function)

    def left_on_the_cpu(*arguments, **others):
        if function == "_apply":
            return arguments[0]
        if function == "as_tensor":
            return sound(*arguments, **others | {"device": "cpu"})
        return sound(*arguments[:-1], torch.device("cpu"), **others)

    monkeypatch.setattr(module, function, left_on_the_cpu)
    with pytest.raises(DeviceError):
        train(job_of(settings_of("gts")), Resuming("cuda"))
