"""Whether exported models answer in ONNX Runtime as they do in torch.

python benchmarks/exported.py FILE MODEL [MODEL ...]

A MODEL is `starter`, or a folder that `usm export` wrote.
"""

import sys

from usm.data.rows.dataset import read_dataset
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of


def without_graphs(parts):
    return parts._replace(graphs=None, sibling=parts.sibling and without_graphs(parts.sibling))


def main(file, folders):
    for folder in folders:
        parts = read_model(folder)
        if not parts.graphs:
            sys.exit(f"{folder} is not exported.")
        problems = problems_of(read_dataset(file, reading=parts.reading).rows)
        light, full = (
            Predictor(model, threads=1).solve(problems) for model in (parts, without_graphs(parts))
        )
        pairs = list(zip(light, full, strict=True))
        answers = sum(left.answer_text != right.answer_text for left, right in pairs)
        equations = sum(left.equation != right.equation for left, right in pairs)
        gap = max(abs((left.confidence or 0) - (right.confidence or 0)) for left, right in pairs)
        print(
            f"{folder}: of {len(pairs):,} problems, {answers} answers and {equations} equations "
            f"differ, and the confidence by at most {gap:.1e}"
        )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
