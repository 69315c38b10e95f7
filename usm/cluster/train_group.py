"""One `fit` of Ray Train for all of a run's trainings, since each start takes half a minute."""

import contextlib
import ctypes
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from functools import partial
from threading import Thread

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer

from usm.cluster.calls import SECONDS_BETWEEN_POLLS, GroupFailedError, in_thread, remote, this_node
from usm.cluster.coordinator import Coordinator, Reservation, Submission
from usm.cluster.training import DONE, serve
from usm.config.settings import ComputeSettings
from usm.errors import UsmError
from usm.storage.location import Location
from usm.training.backend import Report

_SECONDS_TO_LEAVE = 60


class TrainGroup:
    """Ray Train restarts the workers when one dies, and they take up the current submission."""

    def __init__(self, compute: ComputeSettings, scratch: Location) -> None:
        gpus, cpus = compute.gpus_per_worker or 0, compute.cpus_per_worker or 1
        name, (file_system, path) = f"train-{uuid.uuid4().hex[:8]}", scratch.for_ray()
        self._folder, self._actors_per_worker = scratch / name, 1 if gpus else cpus
        self._coordinator = remote(Coordinator, node=this_node(), num_cpus=0).remote()
        trainer = TorchTrainer(
            partial(serve, self._coordinator, cpus),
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
            ),
        )
        self._thread, self._fit = in_thread(trainer.fit)
        self._is_training = False

    def keep(self) -> bool:
        """Reset the workers' idle timeout, and return whether they are still there."""
        return not self._fit.done() and bool(ray.get(self._coordinator.assign.remote(None)))

    def train(self, submission: Submission, report: Report, watch: Callable[[], object]) -> None:
        """The outcome is the submission's last checkpoint. `watch` ends the work by raising."""
        self._is_training = True
        ray.get(self._coordinator.collect.remote())  # what is left of an earlier submission
        self._coordinator.assign.remote([ray.put(submission)])
        while True:
            if wait([self._fit], timeout=SECONDS_BETWEEN_POLLS).done:
                try:
                    self._fit.result()
                except TrainingFailedError as error:
                    raise GroupFailedError(str(error)) from error
            for message in ray.get(self._coordinator.collect.remote()):
                if message == DONE or isinstance(message, UsmError):
                    self._is_training = False
                    ray.get(self._coordinator.release.remote())
                    if isinstance(message, UsmError):
                        raise message
                    return
                report(message)
            watch()

    @contextlib.contextmanager
    def lending(self) -> Iterator[list[Reservation]]:
        """Yield a place for each scoring actor that fits in what the idle workers hold."""
        try:
            yield ray.get(self._coordinator.reservations.remote()) * self._actors_per_worker
        finally:
            if ray.is_initialized():
                self._coordinator.release.remote()

    def close(self) -> None:
        """Workers that are told to end give their resources back, which a killed `fit` may not."""
        try:
            with contextlib.suppress(Exception):  # the cluster may already be gone
                ray.get(self._coordinator.close.remote())
                wait([self._fit], timeout=0 if self._is_training else _SECONDS_TO_LEAVE)
        finally:
            _interrupt(self._thread)
            with contextlib.suppress(Exception):
                ray.kill(self._coordinator)
        self._folder.remove()


def _interrupt(thread: Thread) -> None:
    """End the thread that runs `fit`: a call into Ray during its shutdown aborts the process.

    Ray Train has no public way to cancel a `fit`, but for the Ctrl-C handler that it installs on
    the main thread, which exits the process. So an exception is raised in the thread. A thread that
    is blocked in Ray gets it only on waking, and is not waited for long.
    """
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    for _ in range(5):  # a finalizer that happens to be running swallows the exception
        if thread.is_alive():
            raise_in(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
            thread.join(timeout=1)
