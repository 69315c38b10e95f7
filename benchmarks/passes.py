"""What `selection.approximate` saves, and how many selections it changes.

python benchmarks/passes.py MODEL FILE [--problems 512] [--seed 0]

Both arms are the scoring actors' own work on one thread, less the time of its beam search. They
draw other masks, so the selections are compared apart: all passes are made again in int8, with the
same masks, and those are ended early.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import torch

from usm.config.settings import SelectionSettings
from usm.data.pool import in_batches
from usm.data.reading import read_dataset
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor
from usm.method.early_ending import moments_ending_early
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import beta_for
from usm.method.uncertainty import dropout_passes, round_passes
from usm.training.backend import SHARD_SIZE
from usm.training.runtime import computing

SETTINGS = SelectionSettings(strategy="uncertainty", approximate=True)


def scoring_seconds(job, problems):
    scorer, started = job(torch.device("cpu")), time.process_time()
    for shard in make_shards([each.text for each in problems], seed=0):
        scorer(shard)
    return time.process_time() - started


def in_shards(predictor, problems, seed):
    torch.manual_seed(seed)
    return [full_passes(predictor, list(each)) for each in in_batches(problems, SHARD_SIZE)]


def full_passes(predictor, problems):
    """Return the probabilities [passes, problems], in the problems' order, and their time."""
    drawn, seconds = np.zeros((SETTINGS.passes, len(problems))), 0
    for batch in predictor.search(problems, [None] * len(problems)):
        equations, started = [each[0].tokens for each in batch.candidates], time.process_time()
        passes = dropout_passes(predictor.solver, batch.problems, equations, SETTINGS.passes)
        seconds += time.process_time() - started
        drawn[:, batch.places] = passes.double().exp()
    return drawn, seconds


def replayed(drawn):
    return moments_ending_early(lambda row, places: drawn[row, places], drawn.shape[1], SETTINGS)


def selected(variance):
    return variance <= beta_for(variance, SETTINGS)


def rate(shards):
    return sum(drawn.shape[1] for drawn, _ in shards) / sum(seconds for _, seconds in shards)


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
        rounded = in_shards(predictor, problems, options.seed)
        job = ScoringJob(teacher, None, passes=0)
        early = replace(job, passes=SETTINGS.passes, ending=SETTINGS)
        early_seconds = scoring_seconds(early, problems) - scoring_seconds(job, problems)
    exact = selected(np.concatenate([drawn.var(axis=0) for drawn, _ in shards]))
    whole = np.concatenate([drawn.var(axis=0) for drawn, _ in rounded])
    _, variance, passes = np.concatenate([replayed(drawn) for drawn, _ in rounded], axis=1)
    print(f"exact: {rate(shards):.1f} problems a second, {exact.sum()} of {len(exact)} selected")
    print(f"in int8: {rate(rounded):.1f} a second, {np.mean(exact == selected(whole)):.1%} alike")
    print(
        f"and ending early: {len(problems) / early_seconds:.1f} a second, "
        f"{np.mean(exact == selected(variance)):.1%} alike, with {passes.mean():.1f} passes"
    )


if __name__ == "__main__":
    main()
