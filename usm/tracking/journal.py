"""All that MLflow should hold of one run, kept in the run's folder.

Training writes only to this file, so it never waits for MLflow. The courier makes MLflow agree
with it, however often either is interrupted.
"""

import time
import uuid
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from usm.errors import UsmError
from usm.storage import Location

JOURNAL = "tracking.json"
FORMAT_VERSION = 1

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]

_SECONDS_BETWEEN_WRITES = 2.0


class Record(BaseModel):
    """`key` finds the run in MLflow again. `identity` hashes the settings and data."""

    format_version: int = FORMAT_VERSION
    key: str
    identity: str
    name: str
    uri: str | None
    experiment: str
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, dict[int, float]] = {}
    artifacts: list[str] = []
    model: str | None = None  # a folder within this one, to log as a pyfunc
    children: list[str] = []
    status: Status = "RUNNING"
    started: float
    updated: float


def read_record(folder: Location) -> Record | None:
    if not (folder / JOURNAL).exists():
        return None
    try:
        return Record.model_validate((folder / JOURNAL).read_versioned(FORMAT_VERSION))
    except ValueError as error:
        raise UsmError(f"{folder / JOURNAL} is damaged. Restore it or delete it.") from error


def end_record(folder: Location, status: Status, tags: Mapping[str, str]) -> None:
    """End a record whose own process no longer writes to it."""
    if record := read_record(folder):
        changes = {"status": status, "tags": {**record.tags, **tags}, "updated": time.time()}
        (folder / JOURNAL).write(record.model_copy(update=changes).model_dump_json())


class Journal:
    def __init__(self, folder: Location, identity: str, **description: Any) -> None:
        """Go on with the folder's record if it has this identity; else begin another."""
        self._folder, self._written = folder, 0.0
        earlier, now = read_record(folder), time.time()
        kept: dict[str, Any] = {"key": uuid.uuid4().hex, "started": now}
        if earlier and earlier.identity == identity:
            kept = earlier.model_dump(include={"key", "started", "metrics", "children"})
        self.is_new = "metrics" not in kept
        self.record = Record(identity=identity, updated=now, **description, **kept)
        self.write()

    def log(self, values: Mapping[str, float | None], step: int = 0) -> None:
        for name, value in values.items():
            if value is not None:
                self.record.metrics.setdefault(name, {})[step] = value
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.write()

    def end(self, status: Status) -> None:
        self.record.status = status
        self.write()

    def write(self) -> None:
        self.record.updated = time.time()
        (self._folder / JOURNAL).write(self.record.model_dump_json())
        self._written = time.monotonic()
