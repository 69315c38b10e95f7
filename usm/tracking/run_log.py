"""All that MLflow should hold of one run, kept in the run's folder.

Training writes only to this file, so it never waits for MLflow. MlflowSync makes MLflow agree
with it, however often either is interrupted.
"""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel

from usm.credentials import without_credentials
from usm.errors import UsmError, describe_error, traceback_of
from usm.observer import Advance, Observer, Pace
from usm.storage.location import Location
from usm.storage.migrations import RECORD_VERSION, current_record
from usm.storage.results import TRACEBACK, Result, RoundSummary

RUN_LOG = "tracking.json"

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]

_SECONDS_BETWEEN_WRITES = 2.0


class StageProgress(BaseModel):
    """`rate` is in units a second, and `seconds` is None for a stage that was found stored."""

    is_done: bool = False
    done: int = 0
    total: int | None = None
    rate: float | None = None
    seconds: float | None = None


class Record(BaseModel):
    """`key` finds the run in MLflow again. `given` are the settings that its command named.

    `plan` and `stages` are for `usm status`: the relative cost of each training, and each
    stage's progress.
    """

    format_version: int = RECORD_VERSION
    key: str
    given: list[str]
    has_file_hashes: bool = True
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
    plan: dict[str, float] = {}
    stages: dict[str, StageProgress] = {}
    started: float
    updated: float


def read_record(folder: Location) -> Record | None:
    if not (file := folder / RUN_LOG).exists():
        return None
    try:
        return Record.model_validate(current_record(file.read_versioned(RECORD_VERSION)))
    except (ValueError, KeyError) as error:
        raise UsmError(f"{file} is damaged. Restore it or delete it.") from error


def amend_record(folder: Location, tags: Mapping[str, str], **changes: object) -> None:
    """Change a record whose own process no longer writes to it."""
    if record := read_record(folder):
        record.tags |= tags
        (folder / RUN_LOG).write(record.model_copy(update=changes).model_dump_json())


class RunLog:
    def __init__(self, folder: Location, earlier: Record | None, **description: Any) -> None:
        """Go on with the `earlier` record, or begin another."""
        self._folder, self._written, now = folder, 0.0, time.time()
        kept: dict[str, Any] = {"key": uuid.uuid4().hex, "started": now}
        if earlier:
            kept = earlier.model_dump(include={"key", "started", "metrics", "children"})
            kept["stages"] = {
                name: stage for name, stage in earlier.stages.items() if stage.is_done
            }
            description["params"] |= earlier.params  # MLflow lets no parameter change
        self.record = Record(updated=now, **without_credentials(description), **kept)
        self.write()

    def log(self, values: Mapping[str, float | None], step: int = 0) -> None:
        for name, value in values.items():
            if value is not None:
                self.record.metrics.setdefault(name, {})[step] = value
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.write()

    def log_precision_curve(self, summary: RoundSummary) -> None:
        """A step is a percentage of the problems, taken in the strategy's order."""
        name = f"round_{summary['round']}/{summary['precision_curve_data']}_precision"
        for coverage, precision in summary["precision_curve"]:
            self.log({name: precision}, round(100 * coverage))

    def log_margins(self, result: Result) -> None:
        """They are no headline figures, since a sweep's mean of them would be no interval."""
        for name in ("gain", "gain_over_control"):
            if gain := result[name]:
                self.log({f"{name}_margin": gain["margin"]})

    def end(self, status: Status, error: BaseException | None = None) -> None:
        if status == "FAILED" and error:
            self.record.tags["usm.error"] = describe_error(error)
            (self._folder / TRACEBACK).write(traceback_of(error))
        self.record.status = status
        self.write()

    def write(self) -> None:
        self.record.updated = time.time()
        (self._folder / RUN_LOG).write(self.record.model_dump_json())
        self._written = time.monotonic()


class LoggedProgress(Observer):
    """Notes each stage's progress in a run log, and passes all on to another observer."""

    def __init__(self, observer: Observer, run_log: RunLog) -> None:
        self._observer, self._run_log, self._stages = observer, run_log, run_log.record.stages

    def note(self, text: str) -> None:
        self._observer.note(text)

    def reused(self, name: str) -> None:
        self._stages.setdefault(name, StageProgress(is_done=True))
        self._observer.reused(name)

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        stage = self._stages[name] = StageProgress(total=total)
        self._run_log.write()
        started = time.monotonic()
        pace = Pace()

        with self._observer.task(name, total) as pass_on:

            def advance(done: int) -> None:
                stage.done, stage.rate = done, pace.rate(done) or stage.rate
                self._run_log.log({})
                pass_on(done)

            yield advance
        stage.is_done, stage.seconds = True, time.monotonic() - started
