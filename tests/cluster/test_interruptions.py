"""A driver with its own local Ray is killed or interrupted, and the same command goes on."""

import contextlib
import ipaddress
import json
import os
import re
import shutil
import signal
import sys

import psutil
import pytest
import yaml
from mlflow import MlflowClient

import usm
from tests.processes import Started, start_usm, two_nodes, wait_until
from tests.support import EVERY_STAGE, overrides, stage_times
from usm.storage.location import Location
from usm.storage.sweep_state import SweepState
from usm.tracking.run_log import read_record

# One cluster at a time, beside the other tests.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]


def mlflow_runs(uri):
    client = MlflowClient(uri)
    return client, client.search_runs([client.get_experiment_by_name("usm").experiment_id])


def interrupt(command, number):
    """A terminal and Slurm both signal the whole group."""
    os.killpg(command.process.pid, number)
    assert not re.search("Traceback|raylet", command.finish(code=130))
    wait_until(lambda: not command.family(), seconds=30)


def contacts_of(command):
    pids = {process.pid for process in command.family()}
    connections = [each for each in psutil.net_connections() if each.pid in pids and each.raddr]
    addresses = [ipaddress.ip_address(each.raddr.ip) for each in connections]
    return {getattr(address, "ipv4_mapped", None) or address for address in addresses}


def test_a_run_resumes(tiny, tmp_path):
    out, uri = tmp_path / "run", f"sqlite:///{tmp_path}/mlflow.db"
    settings = (
        tiny
        | EVERY_STAGE
        | {"compute.backend": "ray", "training.student_epochs": 240, "tracking.uri": uri}
    )
    arguments = ("run", *overrides(settings), "--out", out)

    # An undisturbed run without Ray lends its stages, all but the student.
    reference = tmp_path / "reference"
    expected = usm.run(
        settings | {"compute.backend": "inline", "tracking.uri": None}, out=reference
    )
    shutil.copytree(
        reference / "stages", out / "stages", ignore=shutil.ignore_patterns("student-*", "test-*")
    )

    def checkpoints():
        return {path.read_bytes() for path in out.glob("checkpoints/student-*/checkpoint.zip")}

    with start_usm(tmp_path, *arguments) as first:
        first.until(checkpoints)
        addresses = contacts_of(first)
        assert first.titled("_train_in_task")
        first.process.kill()
        wait_until(lambda: not first.titled("_train_in_task"), seconds=60)
    assert addresses
    assert all(address.is_loopback for address in addresses)
    finished, earlier = stage_times(out), checkpoints()
    assert {name.split("-")[0] for name in finished} == {
        "teacher",
        "phrases",
        "paraphraser",
        "prior",
        "scores",
        "valid_scores",
        "validation",
    }

    with start_usm(tmp_path, *arguments) as second:
        second.until(lambda: checkpoints() - earlier)
        interrupt(second, signal.SIGINT)
    assert [run.info.status for run in mlflow_runs(uri)[1]] == ["KILLED"]

    with start_usm(tmp_path, *arguments) as third:
        assert not re.search(r"pid=|INFO|WARN|\x1b", third.finish())  # none of Ray's noise
    assert stage_times(out).items() > finished.items()
    assert json.loads((out / "result.json").read_text())["rounds"] == expected["rounds"]
    students = [
        next(each.glob("stages/student-*/weights.safetensors")) for each in (out, reference)
    ]
    assert students[0].read_bytes() == students[1].read_bytes()
    client, (run,) = mlflow_runs(uri)
    assert (run.info.status, run.info.run_id) == (
        "FINISHED",
        json.loads((out / "result.json").read_text())["mlflow_run_id"],
    )
    steps = sorted(
        each.step for each in client.get_metric_history(run.info.run_id, "student_1/loss")
    )
    assert steps == list(range(1, 241))


@pytest.mark.long
def test_a_run_that_ends_with_its_cluster_is_recorded_as_killed(tiny, tmp_path):
    out = Location.of(tmp_path / "run")
    settings = overrides(tiny | {"compute.backend": "ray", "training.epochs": 10_000})
    with (
        two_nodes(tmp_path) as (cluster, joining, _),
        start_usm(tmp_path, "run", *settings, "--out", out, environment=joining) as command,
    ):
        command.until(lambda: (record := read_record(out)) and record.metrics)
        for process in [command.process, *cluster.family()]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
        wait_until(lambda: read_record(out).status == "KILLED", seconds=30)


def test_a_sweep_resumes(tiny, tmp_path):
    out, uri = tmp_path / "sweep", f"sqlite:///{tmp_path}/mlflow.db"
    section = {"trials": 5, "search": {"reward.alpha": {"low": 0.1, "high": 1}}}
    settings = tiny | {"training.student_epochs": 25, "tracking.uri": uri, "sweep": section}
    (tmp_path / "sweep.yaml").write_text(yaml.dump(settings))
    arguments = ("sweep", tmp_path / "sweep.yaml", "--out", out)

    def done():
        return [trial for trial in SweepState.read(Location.of(out)).trials if trial.has_result]

    with start_usm(tmp_path, *arguments) as first:
        first.until(done)
        first.process.kill()
    finished, earlier = stage_times(out), done()

    with start_usm(tmp_path, *arguments) as second:
        # Ray's processes may get the signal first, and must leave it to the driver to end them.
        second.until(lambda: second.titled("raylet/raylet")).terminate()
        second.until(lambda: len(done()) > len(earlier))
        interrupt(second, signal.SIGTERM)
    assert len(done()) < 5
    assert "RUNNING" not in [run.info.status for run in mlflow_runs(uri)[1]]

    with start_usm(tmp_path, *arguments) as third:
        third.finish()
    assert len({trial.params["reward.alpha"] for trial in done()}) == 5
    assert all(trial in done() for trial in earlier)
    assert stage_times(out).items() > finished.items()
    assert [run.info.status for run in mlflow_runs(uri)[1]] == ["FINISHED"] * 6


_LEAVES_GARBAGE = """
import threading
from usm.cluster.startup import ray_session
from usm.observer import Observer

def discard_in_cycles(references):
    while references:
        cycle = [references.pop()]
        cycle.append(cycle)
        [[] for _ in range(1000)]  # enough to start a collection

with ray_session(Observer(), verbose=False):
    import ray
    references = [ray.ObjectRef.from_random() for _ in range(200_000)]
    threading.Thread(target=discard_in_cycles, args=[references], daemon=True).start()
print("the driver goes on")
"""


def test_a_driver_outlives_ray_while_another_thread_collects_its_garbage(tmp_path):
    with Started(tmp_path, sys.executable, "-c", _LEAVES_GARBAGE) as driver:
        assert "the driver goes on" in driver.finish()
