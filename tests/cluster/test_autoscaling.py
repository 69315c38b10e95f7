"""The shipped jobs on an autoscaling cluster that lacks this package."""

import csv
import json
from collections import Counter

import pytest
import yaml
from mlflow import MlflowClient

from tests.cluster.autoscaling import autoscaling, kill_node_of
from tests.processes import Started, free_port, mlflow_server
from tests.support import overrides, stage_times, usm_command

# One cluster at a time, beside the other tests.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Up to two workers, each with a CPU, and a GPU that torch cannot use."""
    folder = tmp_path_factory.mktemp("autoscaling")
    uri = f"sqlite:///{folder}/mlflow.db"
    with autoscaling(folder, {"CPU": 1, "GPU": 1}, 2, MLFLOW_TRACKING_URI=uri) as started:
        yield *started, uri


def test_a_sweep_brings_its_nodes_and_a_lost_one_costs_no_finished_work(cluster, tiny, tmp_path):
    nodes, environment, uri = cluster
    out = tmp_path / "sweep"
    settings = tiny | {"training.student_epochs": 64, "sweep": {"grid": {"seed": [0, 1]}}}
    settings |= {"compute.backend": "ray", "compute.gpus_per_worker": 0}
    (tmp_path / "sweep.yaml").write_text(yaml.dump(settings))
    command = ("jobs/sweep.sh", tmp_path / "sweep.yaml", "--out", out)
    with Started(tmp_path, *command, environment=environment) as job:
        job.until(lambda: len(list(out.glob("stages/scores-*/stage.json"))) == 2)
        job.until(lambda: list(out.glob("checkpoints/student-*/checkpoint.zip")))
        status, finished = usm_command("status", out, "--json").json(), stage_times(out)
        kill_node_of(nodes.titled("ray::ResourceTrainable"))
        said = job.finish()
    assert "for the cluster to add nodes: it has 0 CPUs" in said
    assert "2 at a time" in said and "Other work" not in said
    assert (status["state"], status["counts"]["running"] > 0) == ("running", True)
    assert status["seconds_left"] > 0

    assert stage_times(out).items() > finished.items()
    assert Counter(name.split("-")[0] for name in stage_times(out))["student"] == 2
    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert [trial["status"] for trial in trials] == ["complete"] * 2
    assert not list(out.glob("checkpoints/*"))
    mlflow = MlflowClient(uri)
    for trial in trials:
        result = json.loads((out / "trials" / trial["trial"] / "result.json").read_text())
        run = mlflow.get_run(result["mlflow_run_id"])
        assert (run.info.status, run.data.tags["usm.device"]) == ("FINISHED", "cpu")
        assert len(mlflow.get_metric_history(run.info.run_id, "student_1/loss")) == 64


@pytest.mark.long
def test_two_workers_whose_gpus_torch_cannot_use_log_to_an_mlflow_server(cluster, tiny, tmp_path):
    port = free_port()
    settings = tiny | {"compute.backend": "ray", "compute.train_workers": 2, "rounds": 0}
    settings["tracking.uri"] = uri = f"http://127.0.0.1:{port}"
    command = ("jobs/run.sh", *overrides(settings), "--out", tmp_path / "run")
    with mlflow_server(tmp_path, port), Started(tmp_path, *command, environment=cluster[1]) as job:
        assert "Computing on CPUs. Ray counts a GPU, but on its node torch" in job.finish()
        result = json.loads((tmp_path / "run" / "result.json").read_text())
        assert MlflowClient(uri).get_run(result["mlflow_run_id"]).outputs.model_outputs
    assert result["devices"] == {"teacher": "cpu"}


def test_output_that_would_vanish_with_the_job_is_refused(cluster, tmp_path):
    with Started(tmp_path, "jobs/run.sh", "--out", "runs/a", environment=cluster[1]) as job:
        assert "would vanish" in job.finish(code=1)


@pytest.mark.long
def test_storage_that_the_workers_cannot_reach_is_refused(cluster, tiny, tmp_path):
    command = ("jobs/run.sh", *overrides(tiny | {"compute.backend": "ray"}), "--out", "memory://a")
    with Started(tmp_path, *command, environment=cluster[1]) as job:
        assert "cannot reach" in job.finish(code=1)
