"""A real MLflow server, which goes away and comes back."""

import json
import shutil

import pytest
from mlflow import MlflowClient
from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_TIMEOUT
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import ENDPOINT_NOT_FOUND

from tests.processes import free_port, mlflow_server, wait_until
from tests.support import STORED, overrides, usm_command
from usm.experiment.launch import launch_run
from usm.observer import Observer
from usm.storage.location import Location
from usm.sweeps.plan import load_plan
from usm.tracking.mlflow_sync import MlflowSync
from usm.tracking.run_log import RunLog, read_record
from usm.tracking.sweep_params import sweep_params

pytestmark = pytest.mark.slow


def test_records_reach_a_server_that_was_away_and_its_password_is_kept_nowhere(tiny, tmp_path):
    port, notes = free_port(), []
    uri = f"http://bo:hunter2@127.0.0.1:{port}"

    class Outage(Observer):
        note = staticmethod(notes.append)

        def task(self, name, total=None):
            if name == "student 1":
                server.__exit__()
            return super().task(name, total)

    with mlflow_server(tmp_path, port) as server:
        result = launch_run(tiny | {"tracking.uri": uri}, tmp_path / "run", Outage())
    assert result["mlflow_run_id"] is None
    assert "usm sync" in notes[-1]
    refused = usm_command("sync", tmp_path / "run", "--uri", uri)
    assert refused.code == 2

    # A sweep that begins while the server is away needs no command: it keeps trying.
    sweep, described = (
        Location.of(tmp_path / "sweep"),
        {"params": {}, "tags": {}, "uri": uri, "experiment": "sweeps"},
    )
    parent = RunLog(sweep, None, name="parent", given=[], **described)
    RunLog(sweep / "trial", None, name="child", given=[], **described).end("FINISHED")
    parent.record.children.append("trial")
    parent.write()
    with MlflowSync(sweep, uri, Observer()).running(), mlflow_server(tmp_path, port):
        client = MlflowClient(uri)

        def runs(name):
            experiment = client.get_experiment_by_name(name)
            return (
                {run.info.run_name: run for run in client.search_runs([experiment.experiment_id])}
                if experiment
                else {}
            )

        wait_until(lambda: len(runs("sweeps")) == 2)
        assert (
            runs("sweeps")["child"].data.tags["mlflow.parentRunId"]
            == runs("sweeps")["parent"].info.run_id
        )

        assert [usm_command("sync", tmp_path / "run").code for _ in range(2)] == [0, 0]
        run_id = json.loads((tmp_path / "run" / "result.json").read_text())["mlflow_run_id"]
        (run,) = client.search_runs([client.get_experiment_by_name("usm").experiment_id])
        assert (run.info.run_id, run.info.status) == (run_id, "FINISHED")
        assert [
            len(client.get_metric_history(run_id, name))
            for name in ("teacher/loss", "student_1/loss")
        ] == [6, 6]
        assert len(client.list_artifacts(run_id)) == 5  # with the folder of the rounds
        assert len(client.get_run(run_id).outputs.model_outputs) == 1

        commands = (
            ["--dry-run"],
            ["--out", tmp_path / "run"],
            ["tracking.uri=ftp" + uri[4:], "--out", "a"],
        )
        said = [
            usm_command("run", *overrides(tiny), f"tracking.uri={uri}", *extra)
            for extra in commands
        ]
    assert [outcome.code for outcome in said] == [0, 0, 2]
    assert "hunter2" not in str([notes, refused, said])
    # MLflow's database, artifacts and log are here too.
    stored = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in stored if b"hunter2" in path.read_bytes()]


def test_records_go_on_after_their_experiment_is_deleted(tmp_path):
    uri, folder = f"sqlite:///{tmp_path}/mlflow.db", Location.of(tmp_path / "run")
    log = RunLog(folder, None, name="a", given=[], params={}, tags={}, uri=uri, experiment="usm")
    sync, client = MlflowSync(folder, uri, Observer()), MlflowClient(uri)
    assert sync.try_to_deliver()
    client.delete_experiment(client.get_experiment_by_name("usm").experiment_id)
    log.log({"loss": 1.0})
    log.end("FINISHED")
    assert any(sync.try_to_deliver() for _ in range(2))
    (run,) = client.search_runs([client.get_experiment_by_name("usm (2)").experiment_id])
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"loss": 1.0})


def test_a_sweeps_parent_has_its_parameters_and_a_widened_sweep_adds_to_them(tmp_path):
    uri, folder = f"sqlite:///{tmp_path}/mlflow.db", Location.of(tmp_path / "sweep")
    for seeds in ([0], [0, 1], [0, 1]):
        grid = {"seed": seeds, "how (ours)": {"α": {"rounds": 3}, "b": {}}}
        sweep = {"grid": grid, "search": {"selection.share": {"low": 0.1, "high": 1}}}
        plan, earlier = load_plan({"sweep": sweep, "training.epochs": 3}), read_record(folder)
        params = sweep_params(plan.settings, [cell.config() for cell in plan.cells], earlier)
        RunLog(folder, earlier, name="a", given=[], params=params, tags={}, uri=uri, experiment="e")
        MlflowSync(folder, uri, Observer()).deliver()
    client = MlflowClient(uri)
    (run,) = client.search_runs([client.get_experiment_by_name("e").experiment_id])
    seeds = {name: value for name, value in run.data.params.items() if "grid.seed" in name}
    assert seeds == {"sweep.grid.seed": "[0]", "sweep.grid.seed.2": "[0, 1]"}
    assert run.data.params["sweep.grid.how__ours_"] == '{"α": {"rounds": 3}, "b": {}}'
    assert run.data.params["training.epochs"] == "3"
    assert not run.data.params.keys() & {"rounds", "selection.share", "tracking.uri"}


def test_a_models_upload_may_take_longer_than_other_requests(tmp_path, monkeypatch):
    uri, folder, waits = f"sqlite:///{tmp_path}/mlflow.db", Location.of(tmp_path / "run"), {}
    shutil.copytree(STORED / "format-1" / "run" / "model", folder / "model")
    log = RunLog(folder, None, name="a", given=[], params={}, tags={}, uri=uri, experiment="usm")
    log.record.model = "model"
    log.end("FINISHED")

    def noting_the_wait(name):
        method = getattr(MlflowClient, name)

        def noting(*arguments):
            waits[name] = MLFLOW_HTTP_REQUEST_TIMEOUT.get()
            return method(*arguments)

        monkeypatch.setattr(MlflowClient, name, noting)

    noting_the_wait("log_batch")
    noting_the_wait("log_model_artifacts")
    MlflowSync(folder, uri, Observer()).deliver()
    assert waits == {"log_batch": 20, "log_model_artifacts": 1800}


def test_a_server_without_logged_models_gets_the_model_as_an_artifact(tmp_path, monkeypatch):
    uri, folder = f"sqlite:///{tmp_path}/mlflow.db", Location.of(tmp_path / "run")
    shutil.copytree(STORED / "format-1" / "run" / "model", folder / "model")
    log = RunLog(folder, None, name="a", given=[], params={}, tags={}, uri=uri, experiment="usm")
    log.record.model = "model"
    log.end("FINISHED")

    def as_before_version_3(*arguments):
        raise MlflowException("failed with error code 404 != 200", ENDPOINT_NOT_FOUND)

    monkeypatch.setattr(MlflowClient, "search_logged_models", as_before_version_3)
    MlflowSync(folder, uri, Observer()).deliver()
    monkeypatch.undo()
    client = MlflowClient(uri)
    (run,) = client.search_runs([client.get_experiment_by_name("usm").experiment_id])
    files = [file.path for file in client.list_artifacts(run.info.run_id, "model")]
    assert run.info.status == "FINISHED" and "model/MLmodel" in files
