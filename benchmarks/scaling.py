"""What a second scoring actor, and a second Ray Train worker, add.

python benchmarks/scaling.py FILE [--width 512]

Each has one thread. The rates leave out start-up, which the whole times include.
"""

import argparse
import tempfile
import time
from itertools import cycle, islice

from usm.cluster.startup import ray_session
from usm.config.loading import load_config
from usm.config.settings import ComputeSettings
from usm.experiment.preparation import prepare, read_sources, reader
from usm.inference.predictor import ModelParts
from usm.method.labels import training_examples
from usm.method.scoring import ScoringJob, make_shards
from usm.observer import Observer
from usm.storage.location import Location
from usm.training.backend import SHARD_SIZE
from usm.training.job import TrainingJob

STEPS, SHARDS = 16, 12


def time_training(backend, name, job):
    times, started = {}, time.perf_counter()
    trained = backend.train(name, job, lambda now: times.setdefault(now.steps, time.perf_counter()))
    rate = (STEPS - 2) * job.settings.batch_size / (times[STEPS] - times[2])
    return trained.weights, rate, time.perf_counter() - started


def time_scoring(backend, job, texts):
    started = time.perf_counter()
    times = [time.perf_counter() for _ in backend.map(job, make_shards(texts, seed=0))]
    return (SHARDS - 2) * SHARD_SIZE / (times[-1] - times[1]), times[-1] - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="at least 1,200 labeled problems")
    parser.add_argument("--width", type=int, default=512)
    options = parser.parse_args()
    given = {"preset": "paper", "data.train": options.file, "training.epochs": 1}
    config = load_config(given | {"solver.hidden_size": options.width, "reward.alpha": 0})
    prepared = prepare(config, read_sources(config.data, reader(Observer())))
    data, untrained = prepared.split.training, prepared.untrained
    examples = training_examples(data.labeled, untrained)[: STEPS * config.training.batch_size]
    training = TrainingJob(untrained.build, config.training, 0, examples, [], [])
    texts = list(islice(cycle(each.source.text for each in examples), SHARDS * SHARD_SIZE))
    with ray_session(Observer(), verbose=False), tempfile.TemporaryDirectory() as scratch:
        from usm.cluster.backend import RayBackend
        from usm.cluster.capacity import Capacity

        scoring = None
        for count in (1, 2):
            compute = ComputeSettings(
                train_workers=count, scoring_actors=count, cpus_per_worker=1, gpus_per_worker=0
            )
            backend = RayBackend(compute, Location.of(scratch), Capacity(None, print))
            weights, rate, seconds = time_training(backend, f"workers-{count}", training)
            print(f"{count} Train worker(s): {rate:.1f} problems a second, {seconds:.0f} s in all")
            scoring = scoring or ScoringJob(
                ModelParts(untrained.trained(weights), data.language), None, 0
            )
            rate, seconds = time_scoring(backend, scoring, texts)
            print(f"{count} scoring actor(s): {rate:.1f} problems a second, {seconds:.0f} s in all")
            _, rate, seconds = time_training(backend, f"again-{count}", training)
            print(f"  a second training: {rate:.1f} problems a second, {seconds:.0f} s in all")
            backend.close()


if __name__ == "__main__":
    main()
