"""How far a run or a sweep has come, from the files in its folder. It needs no Ray or MLflow."""

import statistics
import time
from collections import Counter
from operator import itemgetter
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
_VALID = "valid_answer_accuracy"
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
    """A killed command leaves its record as RUNNING, so check whether it still holds the lock."""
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
    accuracies = record.metrics.get(_VALID, {})
    rounds = [{"round": number, _VALID: accuracies[number]} for number in accuracies]
    return {
        "state": state,
        "seconds_since_update": time.time() - record.updated,
        "seconds_left": _seconds_left(record) if state == "running" else None,
        "stages": stages,
        "best": max(rounds, key=itemgetter(_VALID, "round"), default=None),
        "error": record.tags.get("usm.error"),
        "traceback": _traceback(folder),
    }


def _seconds_left(record: Record) -> float | None:
    """Assume that every round is run, at the pace of the latest training and the latest scoring."""
    stages = record.stages
    durations, left = {}, 0.0
    for name, stage in stages.items():
        if stage.rate and stage.total:
            durations[name] = stage.total / stage.rate
            left += 0 if stage.is_done else (stage.total - stage.done) / stage.rate
    paces = [durations[name] / record.plan[name] for name in durations if name in record.plan]
    if not paces:
        return None
    scoring = [seconds for name, seconds in durations.items() if name.startswith("scores")]
    for name, cost in record.plan.items():
        if name not in durations and not (name in stages and stages[name].is_done):
            left += cost * paces[-1]
            if scoring and "student" in name and name.replace("student", "scores") not in stages:
                left += scoring[-1]
    return left


def _sweep(folder: Location, record: Record) -> Status:
    sweep = SweepState.read(folder)
    trials = sweep.current()
    open_records = {
        trial.name: trial_record
        for trial in trials
        if trial.status == "running" and (trial_record := read_record(folder / trial.folder))
    }
    updated = max(log.updated for log in (record, *open_records.values()))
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
            _VALID: best.mean(ACCURACY),
            "objective": best.mean(METRICS[sweep.objective]),
        },
        "error": record.tags.get("usm.error"),
        "traceback": _traceback(folder),
    }


def _trial(folder: Location, trial: Trial, record: Record | None, sweep_state: str) -> Status:
    state: str = "done" if trial.has_result else trial.status
    if state == "running" and (sweep_state != "running" or (record and record.status != "RUNNING")):
        state = "interrupted"
    busy = [name for name, stage in record.stages.items() if not stage.is_done] if record else []
    return {
        "name": trial.name,
        "state": state,
        "settings": trial.conditions | trial.params,
        "stage": busy[-1] if busy else None,
        _VALID: trial.accuracy if trial.has_result else None,
        "seconds": time.time() - trial.started if state == "running" else trial.seconds,
        "seconds_left": _seconds_left(record) if record and state == "running" else None,
        "error": trial.error,
        "traceback": _traceback(folder / trial.folder) if trial.error else None,
    }


def _sweep_seconds_left(
    sweep: SweepState, rows: list[Status], counts: Counter[str]
) -> float | None:
    """Assume that a waiting trial takes the mean duration of the ended and running trials."""
    running = [row for row in rows if row["state"] == "running"]
    durations = [trial.seconds for trial in sweep.current() if trial.has_result and trial.seconds]
    durations += [row["seconds"] + row["seconds_left"] for row in running if row["seconds_left"]]
    if not durations:
        return None
    mean = statistics.fmean(durations)
    lefts = [row["seconds_left"] or max(0, mean - row["seconds"]) for row in running]
    work = sum(lefts) + mean * (counts["waiting"] + counts["interrupted"])
    return max([work / sweep.at_once, *lefts, mean if counts["waiting"] else 0])


def _traceback(folder: Location) -> str | None:
    return str(folder / TRACEBACK) if (folder / TRACEBACK).exists() else None
