"""What Ray and Tune add to a one-worker trial, and how many teachers a search trains.

python benchmarks/orchestration.py NEW_FOLDER

It runs an eight-trial beta/alpha sweep, one trial at a time, and then the same eight settings in
this process with one stage store, and compares the times. Ray's start and end are counted.
"""

import sys
import time
from pathlib import Path

from usm.experiment.launch import launch_run
from usm.observer import Observer
from usm.storage.location import Location
from usm.sweeps.launch import launch_sweep
from usm.sweeps.plan import load_plan

SMOKE = Path(__file__).parent.parent / "tune_configs" / "smoke.yaml"


def main(folder: Path) -> None:
    folder.mkdir(parents=True)  # an earlier sweep's stages would spoil the timing
    settings = ["sweep.trials=8", "sweep.concurrent=1", "sweep.early_stopping=false"]
    plan = load_plan(SMOKE, [*settings, f"tracking.uri=sqlite:///{folder}/mlflow.db"])
    started = time.perf_counter()
    state = launch_sweep(plan, Location.of(folder / "sweep"), Observer())
    swept = time.perf_counter() - started

    started = time.perf_counter()
    for trial in state.trials:
        launch_run(
            plan.cells[0].config(trial.params | {"compute.backend": "inline"}), folder / "alone"
        )
    alone = time.perf_counter() - started

    teachers = len(list(folder.glob("sweep/stages/teacher-*")))
    print(
        f"{len(state.trials)} trials, {teachers} teacher: {swept:.0f} s; without Ray {alone:.0f} s"
    )
    print(f"orchestration: {(swept - alone) / len(state.trials):.1f} s a trial")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
