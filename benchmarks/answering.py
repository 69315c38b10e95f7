"""Problems a second that saved models answer on one thread, from text to solution, and their size.

python benchmarks/answering.py FILE MODEL [MODEL ...]

The time is the process's CPU time, without loading the model.
"""

import sys
import time
from pathlib import Path

import usm
from usm.data.rows.dataset import read_dataset
from usm.inference.model_files import STARTERS
from usm.training.runtime import computing

UNTIMED = 8  # problems, since an encoder is loaded at its first use


def main(file, folders):
    texts = [row.text for row in read_dataset(file)]
    for folder in folders:
        model = usm.load(folder)
        with computing(threads=1):
            model.solve_many(texts[:UNTIMED])
            started = time.process_time()
            model.solve_many(texts)
        rate = len(texts) / (time.process_time() - started)
        files = (STARTERS / "en" if folder == "starter" else Path(folder)).rglob("*")
        size = sum(file.stat().st_size for file in files if file.is_file())
        print(f"{folder}: {rate:.1f} problems a second, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
