"""What `selection.approximate` saves, and how many selections it changes.

python benchmarks/passes.py MODEL FILE [--problems 512] [--seed 0]

Both arms are the scoring actors' own work on one thread, less the time of its beam search. They
draw other masks, so the selections are compared apart: the search and all passes are made again
with rounded products and the same masks, and those are ended early. A problem that is selected
with another equation is not alike.
"""

import argparse
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from usm.config.settings import SelectionSettings
from usm.data.rows.dataset import read_dataset
from usm.data.splits.pool import in_batches
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor
from usm.method.early_ending import moments_ending_early
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import beta_for
from usm.method.uncertainty import dropout_passes, round_passes
from usm.nn.precision import mixed_products
from usm.training.backend import SHARD_SIZE
from usm.training.runtime import computing

SETTINGS = SelectionSettings(strategy="uncertainty", measure="variance", approximate=True)


class Passes(NamedTuple):
    drawn: np.ndarray
    seconds: float
    equations: list


def scoring_seconds(job, problems):
    scorer, started = job(torch.device("cpu")), time.process_time()
    for shard in make_shards([each.text for each in problems], seed=0):
        scorer(shard)
    return time.process_time() - started


def in_shards(predictor, problems, seed):
    torch.manual_seed(seed)
    return [full_passes(predictor, list(each)) for each in in_batches(problems, SHARD_SIZE)]


def full_passes(predictor, problems):
    """Return the probabilities [passes, problems], their time, and the problems' equations."""
    drawn, seconds, found = np.zeros((SETTINGS.passes, len(problems))), 0, {}
    for batch in predictor.search(problems, [None] * len(problems)):
        equations, started = [each[0].tokens for each in batch.candidates], time.process_time()
        passes = dropout_passes(predictor.solver, batch.problems, equations, SETTINGS.passes)
        seconds += time.process_time() - started
        drawn[:, batch.places] = passes.double().exp()
        found.update(zip(batch.places, equations, strict=True))
    return Passes(drawn, seconds, [found[place] for place in range(len(problems))])


def replayed(drawn):
    return moments_ending_early(lambda row, places: drawn[row, places], drawn.shape[1], SETTINGS)


def selected(shards, variance=None):
    """Return each problem's equation, or None where it is left out."""
    if variance is None:
        variance = np.concatenate([each.drawn.var(axis=0) for each in shards])
    equations = (equation for each in shards for equation in each.equations)
    is_kept = variance <= beta_for(variance, SETTINGS)
    return [each if kept else None for each, kept in zip(equations, is_kept, strict=True)]


def alike(first, second):
    return np.mean([one == other for one, other in zip(first, second, strict=True)])


def rate(shards):
    return sum(len(each.equations) for each in shards) / sum(each.seconds for each in shards)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--problems", type=int, default=512)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    predictor = Predictor(teacher := read_model(options.model))
    problems = [row.problem for row in read_dataset(options.file) if row.problem]
    problems = [each for each in problems if not predictor.obstacle(each)][: options.problems]
    with computing(1):
        shards = in_shards(predictor, problems, options.seed)
        round_passes(predictor.solver)
        job = ScoringJob(teacher, None, passes=0)
        early = replace(job, passes=SETTINGS.passes, is_rounded=True, ending=SETTINGS)
        with mixed_products():
            rounded = in_shards(predictor, problems, options.seed)
            early_seconds = scoring_seconds(early, problems) - scoring_seconds(job, problems)
    exact, count = selected(shards), len(problems)
    _, variance, passes = np.concatenate([replayed(each.drawn) for each in rounded], axis=1)
    print(f"exact: {rate(shards):.1f} a second, {count - exact.count(None)} of {count} selected")
    print(f"rounded: {rate(rounded):.1f} a second, {alike(exact, selected(rounded)):.1%} alike")
    print(
        f"and ending early: {count / early_seconds:.1f} a second, "
        f"{alike(exact, selected(rounded, variance)):.1%} alike, with {passes.mean():.1f} passes"
    )


if __name__ == "__main__":
    main()
