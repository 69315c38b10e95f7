"""What Ray Train's workers do: they wait for a training job, and run the loop on it together."""

import time
from collections.abc import Callable
from typing import Any

import ray
import torch
from ray.train.torch import get_device, prepare_model
from torch import Tensor, nn

from usm.cluster.calls import SECONDS_BETWEEN_POLLS, this_node
from usm.cluster.coordinator import Reservation, Submission
from usm.errors import UsmError, traceback_of
from usm.storage.location import Files
from usm.training.backend import Report
from usm.training.checkpoint import CheckpointFile
from usm.training.loop import Worker, train
from usm.training.runtime import computing, release_memory

DONE = "done"


class RayWorker(Worker):
    def __init__(self, report: Report, file: CheckpointFile | None = None) -> None:
        context = ray.train.get_context()
        self.rank, self.count = context.get_world_rank(), context.get_world_size()
        super().__init__(_device(), report if self.rank == 0 else lambda progress: None, file)

    def wrap(self, module: nn.Module) -> nn.Module:
        # Some weights go unused: a batch of flat equations never merges subtrees.
        options = {"find_unused_parameters": True, "gradient_as_bucket_view": True}
        return prepare_model(module, move_to_device=False, parallel_strategy_kwargs=options)

    def total(self, values: Tensor) -> Tensor:
        torch.distributed.all_reduce(values)
        return values

    def load(self) -> Files | None:
        """Rank 0 reads for all, since a network file system may show others an old checkpoint."""
        files = [super().load() if self.rank == 0 else None]
        torch.distributed.broadcast_object_list(files)
        return files[0]

    def save(self, pack: Callable[[], Files]) -> None:
        if self.rank == 0:
            super().save(pack)


def serve(coordinator: Any, threads: int) -> None:
    rank, done = ray.train.get_context().get_world_rank(), 0
    gpu = ",".join(map(str, ray.get_gpu_ids()))
    reservation = Reservation(this_node(), gpu)
    while not (assignment := ray.get(coordinator.poll.remote(rank, reservation))).is_closed:
        if assignment.submission and assignment.number != done:
            done = assignment.number
            _carry_out(ray.get(assignment.submission[0]), rank, threads, coordinator.post.remote)
            release_memory()
        else:
            time.sleep(SECONDS_BETWEEN_POLLS)


def _carry_out(submission: Submission, rank: int, threads: int, post: Callable[[Any], Any]) -> None:
    if submission.is_alone and rank:
        return
    file = CheckpointFile(submission.checkpoints)
    worker = Worker(_device(), post, file) if submission.is_alone else RayWorker(post, file)
    try:
        with computing(threads, worker.device):
            train(submission.job, worker)
    except UsmError as error:  # a restart would only meet it again
        error.add_note(traceback_of(error))  # the traceback is not sent along
        ray.get(post(error))
    else:
        if rank == 0:
            ray.get(post(DONE))


def _device() -> torch.device:
    return get_device() if ray.get_gpu_ids() else torch.device("cpu")
