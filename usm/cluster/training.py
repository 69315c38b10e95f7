"""Runs the training loop under Ray Train, with checkpoints from which it survives a death."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ray
import torch
from ray.train import Checkpoint, CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchConfig, TorchTrainer, get_device, prepare_model
from torch import Tensor, nn

from usm.cluster.mailbox import with_mailbox
from usm.config.settings import ComputeSettings
from usm.errors import UsmError, traceback_of
from usm.observer import Progress
from usm.storage.location import Files, Location
from usm.training.backend import Report
from usm.training.checkpoint import outcome
from usm.training.job import Trained, TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing, why_no_cuda


class RayWorker(Worker):
    def __init__(self, report: Report) -> None:
        context = ray.train.get_context()
        self.rank, self.count = context.get_world_rank(), context.get_world_size()
        device = torch.device("cpu") if why_no_cuda() else get_device()
        super().__init__(device, report if self.rank == 0 else lambda progress: None)

    def wrap(self, module: nn.Module) -> nn.Module:
        # A batch of flat equations, for one, never reaches the weights that merge subtrees.
        options = {"find_unused_parameters": True}
        return prepare_model(module, move_to_device=False, parallel_strategy_kwargs=options)

    def total(self, values: Tensor) -> Tensor:
        torch.distributed.all_reduce(values)
        return values

    def load(self) -> Files | None:
        checkpoint = ray.train.get_checkpoint()
        return _read(checkpoint) if checkpoint else None

    def save(self, pack: Callable[[], Files]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in (pack() if self.rank == 0 else {}).items():
                Path(folder, name).write_bytes(content)
            ray.train.report({}, Checkpoint.from_directory(folder) if self.rank == 0 else None)


def fit(
    name: str,
    job: TrainingJob,
    report: Report,
    compute: ComputeSettings,
    storage: Location,
    watch: Callable[[], object],
) -> Trained:
    """Ray Train resumes whatever it finds under a name, so `name` must hash the whole job."""
    gpus, cpus = compute.gpus_per_worker or 0, compute.cpus_per_worker or 1
    file_system, path = storage.for_ray()

    def work(mailbox: Any) -> Any:
        return TorchTrainer(
            partial(_work, job, cpus, mailbox),
            # NCCL cannot put two workers on one GPU.
            torch_config=TorchConfig(backend="nccl" if gpus == 1 else "gloo"),
            scaling_config=ScalingConfig(
                num_workers=compute.train_workers,
                use_gpu=gpus > 0,
                resources_per_worker={"CPU": cpus} | ({"GPU": gpus} if gpus else {}),
            ),
            run_config=RunConfig(
                name=name,
                storage_path=path,
                storage_filesystem=file_system,
                failure_config=FailureConfig(max_failures=compute.max_failures),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        ).fit()

    refusals: list[UsmError] = []

    def receive(message: Progress | UsmError) -> None:
        if isinstance(message, UsmError):
            refusals.append(message)
        else:
            report(message)

    result = with_mailbox(work, receive, watch)
    if refusals:
        raise refusals[0]
    return outcome(_read(result.checkpoint))


def _work(job: TrainingJob, threads: int, mailbox: Any) -> None:
    try:
        worker = RayWorker(mailbox.post.remote)
        with computing(threads, worker.device):
            train(job, worker)
    except UsmError as error:  # a restart would only meet it again
        error.add_note(traceback_of(error))  # its own stays behind in this process
        ray.get(mailbox.post.remote(error))


def _read(checkpoint: Checkpoint) -> Files:
    with checkpoint.as_directory() as folder:
        return {name: Path(folder, name).read_bytes() for name in os.listdir(folder)}
