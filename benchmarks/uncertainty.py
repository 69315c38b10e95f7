"""How many pseudo-labels each measure of uncertainty selects, and how many of those are right.

python benchmarks/uncertainty.py MODEL FILE [--language zh]

FILE stands for the pool. Rows that the model has learned are left out.
"""

import argparse

import numpy as np
import torch

from usm.config.settings import SelectionSettings
from usm.data.rows.dataset import read_dataset
from usm.equations.answer import same_answer
from usm.inference.model_files import read_model
from usm.method.pseudo_labels import SCHEMA, answers_in
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import select
from usm.method.stages.tables import StoredTable
from usm.method.strategies import ScoredPool
from usm.training.runtime import computing

SCALES = (0.0001, 0.002, 0.02, 0.2, 1, 2, 8, 50)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--language", default="en")
    options = parser.parse_args()
    model = read_model(options.model).for_language(options.language)
    rows = [row for row in read_dataset(options.file) if row.problem and row.answer is not None]
    rows = [row for row in rows if not model.has_learned(row.problem)]
    scorer = ScoringJob(model, None, SelectionSettings().passes)(torch.device("cpu"))
    with computing(threads=1):
        shards = make_shards([row.text for row in rows], seed=0)
        scores = StoredTable.write(map(scorer, shards), SCHEMA)
    pairs = zip(rows, answers_in(scores), strict=True)
    right = np.array(
        [answer is not None and same_answer(answer, row.answer) for row, answer in pairs]
    )
    print(f"{right.mean():.1%} of {len(rows):,} pseudo-labels are right")
    for measure in ("variance", "relative_variance"):
        pool = ScoredPool(scores, list, 1, measure)
        for scale in SCALES:
            settings = SelectionSettings(strategy="uncertainty", measure=measure, beta_scale=scale)
            kept = right[select(pool, settings, seed=0).chosen]
            share, precision = len(kept) / len(rows), kept.sum() / max(1, len(kept))
            print(f"{measure}, scale {scale}: {share:.1%} selected, {precision:.1%} right")


if __name__ == "__main__":
    main()
