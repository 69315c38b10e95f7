"""Writes the README's picture: the report of the trial whose test accuracy is a sweep's median.

python docs/picture.py runs/mawps

That folder comes from `tune_configs/results_mawps.yaml`. It needs Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from usm.storage.location import Location
from usm.storage.sweep_state import SweepState, describe

sweep = Location.of(sys.argv[1])
trials = SweepState.read(sweep).current()
trials.sort(key=lambda each: each.metrics["test_answer_accuracy"])
median, picture = trials[len(trials) // 2], Path(__file__).resolve().with_name("report.png")
with tempfile.TemporaryDirectory() as scratch:
    name = f"{sweep.name}, {describe(median.conditions)}"
    run, page = (
        shutil.copytree(sweep / median.folder, Path(scratch, name)),
        Path(scratch, "it.html"),
    )
    subprocess.run([sys.executable, "-m", "usm", "report", run, "--out", page], check=True)
    options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1150,1480"]
    subprocess.run(["chromium", *options, f"--screenshot={picture}", page.as_uri()], check=True)
