"""How far a run or a sweep has come, from the files in its folder. It needs no Ray or MLflow."""

import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from usm.errors import UsmError
from usm.evaluation.ranking import ranking
from usm.storage.location import Location
from usm.storage.objectives import METRICS
from usm.storage.results import LOCK, TRACEBACK
from usm.storage.sweep_state import ACCURACY, SWEEP_STATE, SweepState, Trial
from usm.tracking.run_log import RUN_LOG, Record, read_record

_ENDED = {"FINISHED": "finished", "FAILED": "failed", "KILLED": "interrupted"}
_SILENT_SECONDS = 1800  # without a lock to try, a command this quiet is taken for dead
_TRIAL_STATES = ("done", "running", "failed", "interrupted", "waiting")

Status = dict[str, Any]


def read_status(folder: Location) -> Status:
    """`seconds_left` is None unless work is running and has shown its speed."""
    record = read_record(folder)
    if record is None:
        raise UsmError(f"{folder} holds no {RUN_LOG}. Name the folder of a run or a sweep.")
    if (folder / SWEEP_STATE).exists():
        return _sweep(folder, record)
    return {"kind": "run", **_run(folder, record, _state(folder, record.status, record.updated))}


def _state(folder: Location, status: str, updated: float) -> str:
    """A command that was killed outright could not say so."""
    if status in _ENDED:
        return _ENDED[status]
    is_alive = time.time() - updated < _SILENT_SECONDS
    if folder.is_local:
        path = Path(folder.address)
        owner = path.parent.parent if (path.parent.parent / SWEEP_STATE).exists() else path
        if not (owner / LOCK).exists():
            return "interrupted"
        try:
            with FileLock(owner / LOCK, timeout=0):
                is_alive = False
        except Timeout:
            is_alive = True
        except OSError:
            pass  # a folder that we may only read
    return "running" if is_alive else "interrupted"


def _run(folder: Location, record: Record, state: str) -> Status:
    stages = [
        {"name": name, "state": "done" if stage.is_done else state}
        | stage.model_dump(include={"done", "total", "seconds"})
        for name, stage in record.stages.items()
    ]
    accuracies = record.metrics.get("valid_answer_accuracy", {})
    best = max(accuracies, key=lambda number: (accuracies[number], number), default=None)
    return {
        "state": state,
        "seconds_since_update": time.time() - record.updated,
        "seconds_left": _seconds_left(record) if state == "running" else None,
        "stages": stages,
        "best": None
        if best is None
        else {"round": best, "valid_answer_accuracy": accuracies[best]},
        "error": record.tags.get("usm.error"),
        "traceback": _traceback(folder),
    }


def _seconds_left(record: Record) -> float | None:
    """If every round is run, at the pace of the latest training and of the latest scoring."""
    stages = record.stages
    whole = {
        name: each.total / each.rate for name, each in stages.items() if each.rate and each.total
    }
    paces = [seconds / record.plan[name] for name, seconds in whole.items() if name in record.plan]
    if not paces:
        return None
    scoring = [seconds for name, seconds in whole.items() if name.startswith("scores")][-1:]
    left = sum(
        ((each.total or 0) - each.done) / each.rate
        for each in stages.values()
        if each.rate and not each.is_done
    )
    for name, cost in record.plan.items():
        if name not in whole and not (name in stages and stages[name].is_done):
            left += cost * paces[-1]
            if "student" in name and name.replace("student", "scores") not in stages:
                left += sum(scoring)
    return left


def _sweep(folder: Location, record: Record) -> Status:
    sweep = SweepState.read(folder)
    trials = sweep.current()
    open_records = {
        trial.name: found
        for trial in trials
        if trial.status == "running" and (found := read_record(folder / trial.folder))
    }
    updated = max(each.updated for each in (record, *open_records.values()))
    state = _state(folder, record.status, updated)
    rows = [_trial(folder, trial, open_records.get(trial.name), state) for trial in trials]
    for trial, row in zip(trials, rows, strict=True):
        row["objective"] = sweep.score(trial) if trial.has_result else None
    counts = Counter(row["state"] for row in rows)
    counts["waiting"] = sweep.unstarted()
    best = next(iter(ranking(sweep)), None)
    store = Location.of(sweep.stages) if sweep.stages else folder / "stages"
    stored = (name.rpartition("-")[0] for name in store.names())
    return {
        "kind": "sweep",
        "objective": sweep.objective,
        "state": state,
        "seconds_since_update": time.time() - updated,
        "seconds_left": _sweep_seconds_left(sweep, rows, counts) if state == "running" else None,
        "counts": {name: counts[name] for name in _TRIAL_STATES},
        "trials": rows,
        "stored_stages": dict(sorted(Counter(filter(None, stored)).items())),
        "best": best
        and {
            "setting": best.title,
            "repeats": len(best.trials),
            "valid_answer_accuracy": best.mean(ACCURACY),
            "objective": best.mean(METRICS[sweep.objective]),
        },
        "error": record.tags.get("usm.error"),
        "traceback": _traceback(folder),
    }


def _trial(folder: Location, trial: Trial, record: Record | None, sweep_state: str) -> Status:
    state: str = "done" if trial.has_result else trial.status
    if state == "running" and (sweep_state != "running" or (record and record.status != "RUNNING")):
        state = "interrupted"
    busy = [name for name, each in record.stages.items() if not each.is_done] if record else []
    return {
        "name": trial.name,
        "state": state,
        "settings": trial.conditions | trial.params,
        "stage": busy[-1] if busy else None,
        "valid_answer_accuracy": trial.accuracy if trial.has_result else None,
        "seconds": time.time() - trial.started if state == "running" else trial.seconds,
        "seconds_left": _seconds_left(record) if record and state == "running" else None,
        "error": trial.error,
        "traceback": _traceback(folder / trial.folder) if trial.error else None,
    }


def _sweep_seconds_left(
    sweep: SweepState, rows: list[Status], counts: Counter[str]
) -> float | None:
    """A waiting trial takes as long as those that ended did, and as those that run will in all."""
    running = [row for row in rows if row["state"] == "running"]
    wholes = [trial.seconds for trial in sweep.current() if trial.has_result and trial.seconds]
    wholes += [row["seconds"] + row["seconds_left"] for row in running if row["seconds_left"]]
    if not wholes:
        return None
    whole = statistics.fmean(wholes)
    lefts = [row["seconds_left"] or max(0, whole - row["seconds"]) for row in running]
    work = sum(lefts) + whole * (counts["waiting"] + counts["interrupted"])
    return max([work / sweep.at_once, *lefts, whole * bool(counts["waiting"])])


def _traceback(folder: Location) -> str | None:
    return str(folder / TRACEBACK) if (folder / TRACEBACK).exists() else None
