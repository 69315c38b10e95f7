"""Problems a second in training, beam search, MC dropout and the default scoring stage.

python benchmarks/speed.py FILE [--json] [--rounded] [--solver gts] [--width 512] [--threads 1]

The solver has the paper's sizes, batches of 64, 5 beams and 16 passes. The timed training also
teaches it to write equations of real length; `beam_length` and `labeled_length` show how far.
`scoring` is all that a run from random weights does to a pool, from text to Parquet.
`--rounded` is `training.mixed_precision` and `selection.approximate`, less the early ending of
passes, which needs a well-trained model: `passes.py` times that.
"""

import argparse
import json
import math
import statistics
import time
from contextlib import nullcontext
from dataclasses import replace

import torch

from usm.config.loading import load_config
from usm.data.splits.pool import in_batches
from usm.experiment.preparation import prepare, read_sources, reader
from usm.inference.predictor import ModelParts, Predictor
from usm.method.labels import training_examples
from usm.method.prior import learn_prior
from usm.method.pseudo_labels import SCHEMA
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import select
from usm.method.stages.tables import StoredTable
from usm.method.strategies import ScoredPool
from usm.method.uncertainty import dropout_passes, round_passes
from usm.nn.precision import mixed_products
from usm.observer import Observer
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing

DECODED, PASSED = 512, 128  # problems to time
UNTIMED_STEPS = 2


def now():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def time_training(untrained, examples, settings, steps, device):
    size = settings.batch_size
    examples = examples[: min(steps, max(1, len(examples) // size)) * size]
    epochs = math.ceil(steps * size / len(examples))
    settings = settings.model_copy(update={"epochs": epochs, "schedule": "linear"})
    job, times = TrainingJob(untrained.build, settings, 0, examples, [], []), {}
    trained = train(job, Worker(device, lambda progress: times.setdefault(progress.steps, now())))
    problems = (job.steps - UNTIMED_STEPS) * len(examples) / job.steps_per_epoch
    return untrained.trained(trained.weights), problems / (times[job.steps] - times[UNTIMED_STEPS])


def time_beams(solving, problems):
    started = now()
    batches = list(solving.search(problems, [None] * len(problems)))
    rate = len(problems) / (now() - started)
    return rate, statistics.fmean(
        len(beam[0].tokens) for each in batches for beam in each.candidates
    )


def time_passes(solver, examples, passes):
    started = now()
    for batch in in_batches(sorted(examples, key=lambda example: len(example.source.words)), 64):
        problems, equations = [each.source for each in batch], [each.targets[0] for each in batch]
        dropout_passes(solver, problems, equations, passes)
    return len(examples) / (now() - started)


def time_scoring(trained, data, texts, device):
    default = load_config({"training.start_from": None})
    settings = trained.settings.model_copy(update={"beam_size": default.solver.beam_size})
    prior = learn_prior(data.labeled[:1000], default.decoding.plausibility, seed=0)
    teacher = ModelParts(replace(trained, settings=settings), data.language, prior)
    started = now()
    scorer = ScoringJob(teacher, None, default.selection.passes_needed)(device)
    scores = StoredTable.write(map(scorer, make_shards(texts, seed=0)), SCHEMA)
    pool = ScoredPool(scores, lambda: texts, 1, default.selection.measure)
    select(pool, default.selection, seed=0)
    return len(texts) / (now() - started)


def measure(options):
    given = {"preset": "paper", "data.train": options.file, "solver.name": options.solver}
    given["training.mixed_precision"] = options.rounded
    config = load_config(given | ({"solver.hidden_size": options.width} if options.width else {}))
    prepared = prepare(config, read_sources(config.data, reader(Observer())))
    data, untrained, device = (
        prepared.split.training,
        prepared.untrained,
        torch.device(options.device),
    )
    examples = training_examples(data.labeled, untrained)
    trained, training = time_training(untrained, examples, config.training, options.steps, device)
    solving, sample = Predictor(ModelParts(trained, data.language), device), examples[-DECODED:]
    if options.rounded:
        round_passes(solving.solver)
    with mixed_products() if options.rounded else nullcontext():
        beam, length = time_beams(solving, [each.source for each in sample])
        passes = time_passes(solving.solver, sample[:PASSED], config.selection.passes)
    return {
        "train": training,
        "beam": beam,
        "mc_dropout": passes,
        "scoring": time_scoring(trained, data, [each.source.text for each in sample], device),
        "beam_length": length,
        "labeled_length": statistics.fmean(each.length for each in sample),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="labeled problems")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounded", action="store_true")
    parser.add_argument("--solver", default="gts")
    parser.add_argument("--width", type=int, help="unset: the paper's")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=40, help="of training")
    options = parser.parse_args()
    if options.steps <= UNTIMED_STEPS:
        parser.error(f"--steps must be over {UNTIMED_STEPS}")
    with computing(options.threads):
        figures = {name: round(value, 2) for name, value in measure(options).items()}
    lines = (f"{name:<15} {value:>9.2f}" for name, value in figures.items())
    print(json.dumps(figures) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
