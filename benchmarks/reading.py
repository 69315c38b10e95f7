"""Times `usm data check` on a JSON Lines file, and on one with ten times its rows.

python benchmarks/reading.py data/math23k/train.jsonl
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def check(path: Path) -> tuple[int, float]:
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "usm", "data", "check", path, "--json"])
    return json.loads(output)["read"], time.perf_counter() - started


def main(path: Path) -> None:
    rows, seconds = check(path)
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.jsonl")
        with larger.open("w") as stream:
            for copy in "甲乙丙丁戊己庚辛壬癸":  # distinct texts, so that twins save no memory
                for row in map(json.loads, path.read_text().splitlines()):
                    text = row["original_text"] + copy
                    print(
                        json.dumps(row | {"original_text": text}, ensure_ascii=False), file=stream
                    )
        more_rows, more_seconds = check(larger)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"{rows:,} rows: {seconds:.1f} s")
    print(
        f"{more_rows:,} rows: {more_seconds:.1f} s ({more_seconds / seconds:.1f} "
        f"times), {peak:.2f} GB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
