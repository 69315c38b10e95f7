"""Tells MLflow which data sets went into a run, and which model came out of it."""

import hashlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from usm.config.dotted import parse_overrides
from usm.storage.location import Location, short_name
from usm.storage.results import MODEL
from usm.tracking.pyfunc import save_pyfunc
from usm.tracking.run_log import Record

_HASH_TAG = re.compile(r"data\.(\w+)(?:\.(\d+))?\.sha256")
_CONTENTS_TAG = "usm.sha256"


def log_datasets(client: Any, run_id: str, record: Record) -> None:
    """Each data set is named after its file, and identified by the file's hash."""
    from mlflow.entities import Dataset, DatasetInput, InputTag

    inputs = []
    for tag, digest in record.tags.items():
        if not (match := _HASH_TAG.fullmatch(tag)):
            continue
        role, address = match[1], record.params.get(f"data.{match[1]}", "None")
        if match[2]:
            address = parse_overrides([f"files={address}"])["files"][int(match[2]) - 1]
        name = f"demo/{role}" if address == "None" else short_name(address)
        dataset = Dataset(name, digest[:32], "local", json.dumps({"uri": address}))
        inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", role)]))
    if inputs:
        client.log_inputs(run_id, inputs)


def log_model(client: Any, run_id: str, folder: Location) -> None:
    """Log the model in `folder` at `runs:/RUN_ID/model`, unless it is there already."""
    from mlflow.entities import LoggedModelOutput
    from mlflow.exceptions import MlflowException

    experiment = client.get_run(run_id).info.experiment_id
    contents = hashlib.sha256((folder / "model.json").read()).hexdigest()
    try:
        earlier = client.search_logged_models([experiment], f"source_run_id = '{run_id}'")
    except MlflowException as error:
        if error.get_http_status_code() != 404:
            raise
        # A server before version 3 has no logged models. There, that address is an artifact's.
        with tempfile.TemporaryDirectory() as scratch:
            save_pyfunc(folder, Path(scratch, MODEL), run_id=run_id)
            client.log_artifacts(run_id, scratch)
        return
    model = next(iter(earlier), None)  # the latest
    if model is None or model.tags.get(_CONTENTS_TAG) != contents:
        model = client.create_logged_model(experiment, MODEL, run_id, {_CONTENTS_TAG: contents})
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    if model.status != "READY":
        with tempfile.TemporaryDirectory() as scratch:
            save_pyfunc(folder, Path(scratch, MODEL), run_id=run_id, model_id=model.model_id)
            client.log_model_artifacts(model.model_id, str(Path(scratch, MODEL)))
        client.finalize_logged_model(model.model_id, "READY")
