"""Time and peak memory of `usm label` against a server that answers at once.

python -m benchmarks.labeling NEW_FOLDER [SIZE ...]

The sizes are 5,000 and 50,000 generated problems unless given.
"""

import os
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from tests.labeling.stand_in import stand_in
from tests.support import as_lines, generated


def measure(folder, size):
    (problems := folder / f"{size}.jsonl").write_text(
        as_lines({"text": row["text"]} for row in generated(size))
    )
    with stand_in() as server:
        server.requests = deque(maxlen=1)
        command = ["label", problems, "--endpoint", server.address, "--model", "stand-in"]
        command += ["--out", folder / f"{size}.labeled.jsonl"]
        started = time.perf_counter()
        _, status, usage = os.wait4(
            subprocess.Popen([sys.executable, "-m", "usm", *command]).pid, 0
        )
    if status:
        sys.exit("usm label failed")
    seconds = time.perf_counter() - started
    print(
        f"{size:,} problems: {seconds:.0f} s, at most {usage.ru_maxrss / 1000:.0f} MB", flush=True
    )


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    for size in map(int, sys.argv[2:] or (5000, 50_000)):
        measure(folder, size)


if __name__ == "__main__":
    main()
