"""Writes the README's picture, which is the top of a run's report. It needs Chromium.

python docs/picture.py RUN

The README shows the fold of `tune_configs/results_mawps.yaml` whose test accuracy is the median.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

picture = Path(__file__).resolve().with_name("report.png")
with tempfile.TemporaryDirectory() as scratch:
    page = Path(scratch, "report.html")
    subprocess.run([sys.executable, "-m", "usm", "report", sys.argv[1], "--out", page], check=True)
    options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1150,1540"]
    subprocess.run(["chromium", *options, f"--screenshot={picture}", page.as_uri()], check=True)
