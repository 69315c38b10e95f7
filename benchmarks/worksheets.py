"""How often the serving page divides a worksheet into the problems that it was made of.

python benchmarks/worksheets.py FILE [FILE ...] [-n 300]

A sample of each file is dealt into worksheets of ten, in several layouts. A problem counts if it
comes back whole and alone.
"""

import argparse
import textwrap

from usm.data.rows.dataset import read_dataset
from usm.serving.worksheets.dividing import divide

LAYOUTS = {
    "numbered": lambda texts: "\n".join(f"{at}. {text}" for at, text in enumerate(texts, 1)),
    "one a line": "\n".join,
    "wrapped paragraphs": lambda texts: "\n\n".join(textwrap.fill(text, 60) for text in texts),
    "one paragraph": " ".join,
}


def unspaced(text):
    return "".join(text.split())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("-n", type=int, default=300)
    options = parser.parse_args()
    for file in options.files:
        texts = [row.text for row in read_dataset(file).sample(options.n) if row.problem]
        for name, lay_out in LAYOUTS.items():
            sheets = (lay_out(texts[start : start + 10]) for start in range(0, len(texts), 10))
            found = {unspaced(entry.text) for sheet in sheets for entry in divide(sheet).entries}
            whole = sum(unspaced(text) in found for text in texts)
            print(f"{file}, {name}: {whole / len(texts):.1%} of {len(texts)}")


if __name__ == "__main__":
    main()
