"""Runs the cells that `trials.csv` lacks, as one sweep for each part.

python -m benchmarks.paper.job DATA OUT [PART ...] [KEY=VALUE ...]
"""

import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.paper.cells import PARTS, TUNE_CONFIGS
from benchmarks.paper.trials import read_trials, still_to_run


def main(data_dir, out, *arguments):
    overrides = [argument for argument in arguments if "=" in argument]
    parts = [argument for argument in arguments if argument not in overrides] or PARTS
    if unknown := set(parts) - set(PARTS):
        raise SystemExit(f"There is no part {min(unknown)!r}. Choose among: {', '.join(PARTS)}.")

    def sweep(part, file, *more):
        settings = [*more, f"sweep.stages={out}/stages", *overrides]
        command = [sys.executable, "-m", "usm", "sweep", file, *settings, "--out", f"{out}/{part}"]
        if status := subprocess.call(command):
            raise SystemExit(status)

    rows = read_trials()
    missing = still_to_run(rows, data_dir)
    Path(out).mkdir(parents=True, exist_ok=True)
    for part in parts:
        if cells := {str(cell): given for cell, given in missing.items() if cell.part == part}:
            file = Path(out, f"{part}.yaml")
            file.write_text(yaml.safe_dump({"sweep": {"grid": {"cell": cells}}}, sort_keys=False))
            sweep(part, file)
        if part == "search" and not any(row["search"] for row in rows):
            sweep(part, TUNE_CONFIGS / "paper_search.yaml", f"data_dir={data_dir}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
