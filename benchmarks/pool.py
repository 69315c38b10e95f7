"""Time and peak memory of a whole `usm run`, as its pool of generated problems grows.

python benchmarks/pool.py NEW_FOLDER [SIZE ...] [KEY=VALUE ...]

The sizes are 100,000 and 1,000,000 unless given. The model is small, so that the pool dominates.
"""

import contextlib
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil

from usm.data.corpora.demo import generate_problem

SETTINGS = (
    *("rounds=1", "solver.hidden_size=32", "solver.embedding_size=32", "solver.beam_size=3"),
    *("solver.dropout=0.1", "training.epochs=10", "training.learning_rate=0.01"),
    "training.least_pool_passes=0",  # or the students' training would hide all else
)


def write_problems(path, count, columns):
    generator = random.Random(path.name)
    with path.open("w") as stream:
        for _ in range(count):
            print(
                json.dumps(dict(zip(columns, generate_problem(generator), strict=False))),
                file=stream,
            )


def watch(run):
    """Return the peak resident memory of the driver and of any one worker or actor, in GB."""
    driver = worker = 0
    while run.poll() is None:
        with contextlib.suppress(psutil.Error):
            driver = max(driver, run.memory_info().rss)
            for child in run.children(recursive=True):
                if " ".join(child.cmdline()).startswith("ray::"):
                    worker = max(worker, child.memory_info().rss)
        time.sleep(0.5)
    return driver / 1e9, worker / 1e9


def main(folder, sizes, settings):
    folder.mkdir(parents=True)  # an earlier run's stages would spoil the timing
    write_problems(folder / "labeled.jsonl", 500, ("text", "equation"))
    for size in sizes:
        write_problems(pool := folder / f"{size}.jsonl", size, ("text",))
        files = (f"data.train={folder / 'labeled.jsonl'}", f"data.unlabeled={pool}")
        tracking = f"tracking.uri=sqlite:///{folder}/mlflow.db"
        command = [sys.executable, "-m", "usm", "run", *SETTINGS, *settings, *files, tracking]
        started = time.perf_counter()
        run = psutil.Popen([*command, "--out", folder / str(size)], stdout=subprocess.DEVNULL)
        driver, worker = watch(run)
        if run.returncode:
            sys.exit(run.returncode)
        seconds = time.perf_counter() - started
        print(f"{size:,} problems: {seconds:.0f} s, driver {driver:.2f} GB, worker {worker:.2f} GB")


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[2:] if "=" not in each] or [100_000, 1_000_000]
    main(Path(sys.argv[1]).absolute(), sizes, [each for each in sys.argv[2:] if "=" in each])
