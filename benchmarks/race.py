"""The CPU seconds until a training from random weights first reaches a validation accuracy.

python benchmarks/race.py TRAIN VALID [--accuracy 0.75] [--seeds 3] [KEY=VALUE ...]

The model is validated after each epoch. The time counts the training on one thread, and leaves out
reading the files and validating. The prior is not used.
"""

import argparse
import time

import torch

from usm.config.loading import load_config
from usm.evaluation.metrics import grade_all, share
from usm.experiment.preparation import prepare, read_sources, reader
from usm.inference.predictor import ModelParts, Predictor, problems_of
from usm.method.labels import training_examples
from usm.nn.spec import dump_weights
from usm.observer import Observer
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing


class Reached(Exception):
    pass


def race(config, accuracy):
    """Return the epochs and the seconds that it took, or None."""
    prepared = prepare(config, read_sources(config.data, reader(Observer())))
    data, untrained = prepared.split.training, prepared.untrained
    built, seconds, started = [], [], time.process_time()

    def build():
        built.append(untrained.build())
        return built[0]

    def validate(progress):
        nonlocal started
        if not progress.losses:
            return
        seconds.append(time.process_time() - started)
        parts = ModelParts(untrained.trained(dump_weights(built[0])), data.language)
        grades = grade_all(data.valid, Predictor(parts).solve(problems_of(data.valid)))
        if share([grade.answer for grade in grades]) >= accuracy:
            raise Reached
        started = time.process_time()

    examples = training_examples(data.labeled, untrained)
    job = TrainingJob(build, prepared.config.training, config.seed, examples, [], [])
    try:
        train(job, Worker(torch.device("cpu"), validate))
    except Reached:
        return len(seconds), sum(seconds)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("valid")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--accuracy", type=float, default=0.75)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_intermixed_args()
    given = {"data.train": options.train, "data.valid": options.valid, "training.start_from": None}
    for seed in range(options.seeds):
        with computing(threads=1):
            taken = race(load_config(given | {"seed": seed}, options.settings), options.accuracy)
        print(f"seed {seed}:", "{} epochs, {:.1f} seconds".format(*taken) if taken else "never")


if __name__ == "__main__":
    main()
