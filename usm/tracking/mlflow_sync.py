"""Makes MLflow agree with the run logs in a run's or a sweep's folder."""

import itertools
import logging
import math
import os
import tempfile
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from usm.credentials import without_credentials
from usm.errors import UsmError
from usm.observer import Observer
from usm.storage.location import Location
from usm.storage.objectives import OBJECTIVE
from usm.storage.output import RESULTS, Output
from usm.storage.results import RESULT, ROUNDS
from usm.tracking.address import sqlite_path, tracking_uri
from usm.tracking.lineage import log_datasets, log_model
from usm.tracking.run_log import RUN_LOG, Record, read_record
from usm.tracking.source import SOURCE_TAGS

_KEY_TAG = "usm.key"
_SECONDS_BETWEEN_DELIVERIES = 5.0
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # A retry after a lost reply would create a run twice. The next delivery looks first.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
}
_TIMEOUT, _SECONDS_TO_ANSWER, _SECONDS_TO_UPLOAD = "MLFLOW_HTTP_REQUEST_TIMEOUT", 20, 1800


def sync_folder(folder: Location, uri: str | None) -> str:
    """Deliver once, and return the address to show."""
    record = read_record(folder)
    if record is None:
        raise UsmError(f"{folder} holds no {RUN_LOG}. Name the folder of a run or a sweep.")
    uri = tracking_uri(uri or record.uri)
    mlflow_sync = MlflowSync(folder, uri, Observer())
    try:
        mlflow_sync.deliver()
    except Exception as error:
        raise UsmError(f"{mlflow_sync.explain(error)} Check that it is running.") from error
    return str(without_credentials(uri))


class MlflowSync:
    """Only the driver has one, so no two writers race, and workers need no way to MLflow."""

    def __init__(self, folder: Location, uri: str, observer: Observer) -> None:
        self._folder, self._uri, self._observer = folder, uri, observer
        self._client: Any = None
        self._run_ids: dict[str, str] = {}
        self._delivered: dict[str, Record] = {}
        self._is_failing = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Deliver now, then in the background, and once more at the end."""
        self.try_to_deliver()
        stop = threading.Event()

        def keep_delivering() -> None:
            while not stop.wait(_SECONDS_BETWEEN_DELIVERIES):
                self.try_to_deliver()

        thread = threading.Thread(target=keep_delivering, name="mlflow-sync", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            if not self.try_to_deliver():
                self._observer.note(
                    f"MLflow lacks records. Send them later: usm sync {self._folder}"
                )

    def try_to_deliver(self) -> bool:
        try:
            self.deliver()
        except Exception as error:  # no fault of MLflow's may end a training
            if not self._is_failing:
                self._observer.note(
                    f"{self.explain(error)} The work goes on, and records are kept."
                )
            self._is_failing = True
        else:
            self._is_failing = False
        return not self._is_failing

    def explain(self, error: Exception) -> str:
        cause = textwrap.shorten(without_credentials(str(error).partition("\n")[0]), 300)
        return f"MLflow at {without_credentials(self._uri)} did not take the records ({cause})."

    def deliver(self) -> None:
        with _waiting(_SECONDS_TO_ANSWER):
            if parent := self._deliver(self._folder, parent=None):
                for child in parent.children:
                    self._deliver(self._folder / child, parent)

    def _deliver(self, folder: Location, parent: Record | None) -> Record | None:
        record = read_record(folder)
        if record is None or record == self._delivered.get(record.key):
            return record
        self._connect()
        from mlflow.entities import Param, RunTag

        params, inherited = [], {}
        if parent:
            inherited = {name: parent.tags[name] for name in SOURCE_TAGS if name in parent.tags}
            inherited["mlflow.parentRunId"] = self._run_ids[parent.key]
        if record.key not in self._delivered:  # after a failure too: the run may have been deleted
            self._run_ids[record.key] = self._find_or_create(record, inherited)
            params = [Param(name, value) for name, value in record.params.items()]
            for owner in filter(None, (record, parent)):
                log_datasets(self._client, self._run_ids[owner.key], record)
        run_id = self._run_ids[record.key]
        tags = [RunTag(name, value) for name, value in (inherited | record.tags).items()]
        self._client.log_batch(run_id, self._missing_metrics(record, run_id), params, tags)
        if record.status == "RUNNING":
            self._client.update_run(run_id, status="RUNNING")
        else:
            self._finish(folder, record, run_id)
        self._delivered[record.key] = record
        return record

    def _connect(self) -> None:
        if self._client is not None:
            return
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        logging.getLogger("alembic").setLevel(logging.ERROR)
        with self._exclusively():  # two runs that create the schema at once both crash
            self._client = MlflowClient(self._uri)

    def _exclusively(self) -> Any:
        if path := sqlite_path(self._uri):
            path.parent.mkdir(parents=True, exist_ok=True)
            return FileLock(f"{path}.lock")
        return nullcontext()

    def _find_or_create(self, record: Record, inherited: dict[str, str]) -> str:
        """A trial has its parent's tags from the start, so that it never shows as a lone run."""
        with self._exclusively():
            experiment_id = self._experiment(record.experiment)
        found = self._client.search_runs([experiment_id], f"tags.`{_KEY_TAG}` = '{record.key}'")
        if found:
            return str(found[0].info.run_id)
        started, tags = int(record.started * 1000), inherited | {_KEY_TAG: record.key}
        run_id = str(self._client.create_run(experiment_id, started, tags, record.name).info.run_id)
        if inherited:  # MLflow's comparison opens on the metric that was logged first
            self._client.log_metric(run_id, OBJECTIVE, math.nan, step=-1)
        return run_id

    def _experiment(self, wanted: str) -> str:
        """A deleted experiment keeps its name and takes no records, so use a numbered name."""
        for number in itertools.count(1):
            name = wanted if number == 1 else f"{wanted} ({number})"
            experiment = self._client.get_experiment_by_name(name)
            if experiment is None or experiment.lifecycle_stage == "active":
                break
        if name != wanted and not self._run_ids:
            self._observer.note(
                f"MLflow's experiment {wanted} is deleted, so records go to {name}."
            )
        if experiment:
            return str(experiment.experiment_id)
        path = sqlite_path(self._uri)
        artifacts = (path.parent / "mlflow-artifacts").as_uri() if path else None
        return str(self._client.create_experiment(name, artifacts))

    def _missing_metrics(self, record: Record, run_id: str) -> list[Any]:
        """MLflow stores a repeated step twice, so where in doubt ask what it has."""
        from mlflow.entities import Metric

        earlier = self._delivered.pop(record.key, None)  # in doubt until this delivery is through
        if earlier:
            held = earlier.metrics
        else:
            names = self._client.get_run(run_id).data.metrics
            history = partial(self._client.get_metric_history, run_id)
            held = {name: {point.step: point.value for point in history(name)} for name in names}
        return [
            Metric(name, value, int(record.updated * 1000), step)
            for name, steps in record.metrics.items()
            for step, value in steps.items()
            if held.get(name, {}).get(step) != value
        ]

    def _finish(self, folder: Location, record: Record, run_id: str) -> None:
        file = Output.folder(folder, RESULTS) / RESULT
        if RESULT in record.artifacts and (result := file.read_json())["mlflow_run_id"] != run_id:
            # A file that someone has changed must still show as changed.
            target = file if file.is_unchanged() else file.unguarded
            target.write_json(result | {"mlflow_run_id": run_id})
        # A server that proxies storage answers an upload at its end.
        with tempfile.TemporaryDirectory() as scratch, _waiting(_SECONDS_TO_UPLOAD):
            for name in (name for name in record.artifacts if (folder / name).exists()):
                copy = Path(scratch, name if name.startswith(ROUNDS) else Path(name).name)
                copy.parent.mkdir(exist_ok=True)
                copy.write_bytes((folder / name).read())
            self._client.log_artifacts(run_id, scratch)
            if record.model and record.status == "FINISHED":
                log_model(self._client, run_id, folder / record.model)
        self._client.set_terminated(run_id, record.status, int(record.updated * 1000))


@contextmanager
def _waiting(seconds: int) -> Iterator[None]:
    """MLflow takes its time-out from the environment alone. A user's longer time-out stands."""
    before = os.environ.get(_TIMEOUT)
    os.environ[_TIMEOUT] = str(max(seconds, int(before or 0)))
    try:
        yield
    finally:
        os.environ.pop(_TIMEOUT) if before is None else os.environ.update({_TIMEOUT: before})
