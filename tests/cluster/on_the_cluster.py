"""Checks that need to be a Ray driver. `test_cluster.py` runs this file against its cluster."""

import itertools
import os
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from tests.support import small_job
from usm.cluster.startup import ray_session
from usm.config.registry import SOLVERS
from usm.config.settings import ComputeSettings, LossSettings
from usm.errors import ClusterError
from usm.observer import Observer
from usm.storage.location import Location
from usm.training.loop import Loss, Worker, backward, train


def gradients(worker, jobs):
    """Of an uneven batch, and of one so small that the second worker has nothing to do."""
    found = {}
    for name, job in jobs.items():
        torch.manual_seed(0)
        objective = worker.wrap(Loss(job.build())).eval()  # dropout differs by worker
        for labeled, selected in [(job.labeled[:5], job.selected[:3]), (job.labeled[:1], [])]:
            objective.zero_grad()
            backward(
                objective,
                [labeled, selected, job.labeled[5:8][: len(selected)]],
                [0.7, 0.4],
                worker,
            )
            parts = [
                torch.zeros_like(each) if each.grad is None else each.grad
                for each in objective.parameters()
            ]
            found[name, len(labeled)] = torch.cat([each.flatten() for each in parts]).numpy()
    return found


def two_workers_give_the_gradient_that_one_gives(storage, encoder, language_model):
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    from usm.cluster.training import RayWorker

    jobs = {}
    for name in SOLVERS.built_in:
        pretrained = {"bert": encoder, "unilm": encoder, "lm": language_model}.get(name)
        solver = {
            "solver.name": name,
            "solver.pretrained": pretrained,
            "data.phrases": "neighbours",
        }
        jobs[name] = small_job(dropout=0.1, epochs=1, solver=solver)
    trainer = TorchTrainer(
        lambda: gradients(RayWorker(print), jobs),
        scaling_config=ScalingConfig(num_workers=2),
        run_config=RunConfig(storage_path=storage),
    )
    alone = gradients(Worker(torch.device("cpu"), print), jobs)
    assert all(abs(each).sum() > 0.1 for each in alone.values())
    torch.testing.assert_close(trainer.fit().return_value, alone, atol=1e-5, rtol=1e-4)


def two_workers_resume_a_loss_with_state_and_share_its_gradient(storage):
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    from usm.cluster.training import RayWorker

    short = {"solver.max_length": 3}

    def without_noise(worker):
        """The second worker's share of a lone selected problem is empty."""
        options = {"mean_teacher": {"noise": 0}, "fixmatch": {"noise": 0, "threshold": 1e-6}}
        histories = []
        for name, count in itertools.product(options, (1, 7)):
            job = small_job(0, 2, short | {"solver.word_dropout": 0})
            loss = LossSettings(name=name, options=options[name])
            job = replace(job, loss=loss, selected=job.selected[:count])
            histories.append([epoch["unlabeled_loss"] for epoch in train(job, worker).history])
        return histories

    class Resuming(RayWorker):
        def __init__(self, start=None):
            super().__init__(lambda progress: None)
            self.start, self.saved = start, []

        def load(self):
            files = [self.start]
            torch.distributed.broadcast_object_list(files)
            return files[0]

        def save(self, pack):
            self.saved.append(pack())

    def on_two():
        job, first = (
            replace(small_job(0.3, 3, short), loss=LossSettings(name="mean_teacher")),
            Resuming(),
        )
        whole = train(job, first)
        assert train(job, Resuming(first.saved[0])) == whole
        return without_noise(Resuming())

    trainer = TorchTrainer(
        on_two,
        scaling_config=ScalingConfig(num_workers=2),
        run_config=RunConfig(storage_path=storage),
    )
    alone = without_noise(Worker(torch.device("cpu"), lambda progress: None))
    assert all(history[-1] > 0 for history in alone)
    torch.testing.assert_close(trainer.fit().return_value, alone, atol=0, rtol=0.02)


def the_lock_admits_one_and_dies_with_its_holder():
    import ray

    from usm.cluster.locks import cluster_lock

    class Holder:
        def hold(self, seconds):
            with cluster_lock("stage"):
                start = time.time()
                time.sleep(seconds)
                return start, time.time()

    holders = [ray.remote(Holder).remote() for _ in range(2)]
    ray.get([holder.hold.remote(0) for holder in holders])
    first, second = sorted(ray.get([holder.hold.remote(1) for holder in holders]))
    assert first[1] <= second[0]
    holders[0].hold.remote(600)
    time.sleep(2)
    ray.kill(holders[0])
    ray.get(holders[1].hold.remote(0), timeout=60)


def surroundings(storage):
    from usm.cluster.capacity import Capacity

    return ComputeSettings(scoring_actors=1), Location.of(storage), Capacity(None, print)


def tune_stops_a_trial_when_told_and_retries_one_that_dies(storage):
    from usm.cluster.tuning import run_trials

    names, rounds, ends = ["whole", "stopped", "raises", "dies once"], {}, {}

    def steps(name, tell):
        if name == "raises":
            raise KeyError("a bug")
        if name == "dies once" and not Path(storage, "died").exists():
            Path(storage, "died").touch()
            os._exit(1)
        yield from ({"round": number, "done": number == 3} for number in (1, 2, 3))

    def reported(name, report):
        rounds[name] = report["round"]
        return name != "stopped"

    tasks = zip(names, names, strict=True)
    controller = SimpleNamespace(
        next_trial=lambda: next(tasks), reported=reported, ended=ends.__setitem__
    )
    run_trials(controller, steps, 4, 2, *surroundings(storage))
    assert rounds == {"whole": 3, "stopped": 1, "dies once": 3}
    error, traceback = ends.pop("raises")
    assert (error, "in steps" in traceback) == ("KeyError('a bug')", True)
    assert ends == {"whole": None, "stopped": None, "dies once": None}


def an_error_in_recording_a_trial_ends_the_sweep_as_itself(storage):
    from usm.cluster.tuning import run_trials

    def steps(task, tell):
        yield from ({"done": done} for done in (False, True))

    def ended(name, error):
        raise OSError("No space left on device")

    controller = SimpleNamespace(
        next_trial=lambda: ("only", None), reported=lambda *_: True, ended=ended
    )
    with pytest.raises(OSError, match="No space left"):
        run_trials(controller, steps, 1, 1, *surroundings(storage))


def a_cluster_that_cannot_grow_refuses_at_once_what_it_cannot_meet():
    from usm.cluster.capacity import Capacity
    from usm.cluster.resources import settle

    for asked in ("train_workers", "scoring_actors", "cpus_per_worker"):
        with pytest.raises(ClusterError, match="can never be met"):
            settle(ComputeSettings(**{asked: 3}), Capacity(None, print))


def a_request_that_no_node_comes_to_meet_is_given_up():
    from usm.cluster.startup import cluster_for

    said, compute = [], ComputeSettings(gpus_per_worker=0.5, wait_minutes=0.01)
    with (
        pytest.raises(ClusterError, match=r"not met within compute\.wait_minutes=0\.01"),
        cluster_for(compute, [], SimpleNamespace(note=said.append)),
    ):
        pass
    assert "for the cluster to add nodes: it has 2 CPUs and 0 GPUs" in said[-1]


if __name__ == "__main__":
    import sys

    with ray_session(Observer(), verbose=True):
        two_workers_give_the_gradient_that_one_gives(*sys.argv[1:])
        two_workers_resume_a_loss_with_state_and_share_its_gradient(sys.argv[1])
        tune_stops_a_trial_when_told_and_retries_one_that_dies(sys.argv[1])
        the_lock_admits_one_and_dies_with_its_holder()
        a_cluster_that_cannot_grow_refuses_at_once_what_it_cannot_meet()
        a_request_that_no_node_comes_to_meet_is_given_up()
        an_error_in_recording_a_trial_ends_the_sweep_as_itself(sys.argv[1])
