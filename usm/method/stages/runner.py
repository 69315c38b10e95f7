"""Has a backend carry out a stage, and tells its progress and its loss curves."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pyarrow

from usm.config.settings import ComputeSettings
from usm.data.rows.row import Row
from usm.data.splits.pool import in_batches
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts, problems_of, start_predictor
from usm.method.stages.features import FeatureCache
from usm.method.stages.store import StageStore
from usm.method.stages.tables import StoredTable
from usm.observer import LogMetrics, Observer, Progress
from usm.storage.location import Files
from usm.training.backend import SHARD_SIZE, Backend, InlineBackend, Shard, Start
from usm.training.job import TrainingJob
from usm.training.runtime import computing

_ON_A_CPU = ComputeSettings(gpus_per_worker=0)
SOLVED_AT_ONCE = 2048


@dataclass(frozen=True)
class StageRunner:
    backend: Backend
    store: StageStore
    observer: Observer
    log: LogMetrics
    devices: dict[str, str] = field(default_factory=dict)  # of each training, by title

    @cached_property
    def features(self) -> FeatureCache:
        return FeatureCache(self.store, partial(self.map, "reading features", heavy=True))

    def train(
        self,
        stage: str,
        title: str,
        job: TrainingJob,
        validate: Callable[[bytes], Files] = lambda weights: {},
        *,
        alone: bool = False,
    ) -> Files:
        """Return `weights.safetensors`, and the files that `validate` made of them."""

        def log_epoch(epoch: int, losses: dict[str, float]) -> None:
            prefix = title.replace(" ", "_")
            self.log({f"{prefix}/{name}": loss for name, loss in losses.items()}, epoch)

        def build() -> Files:
            with self.observer.task(title, job.steps) as advance:

                def report(progress: Progress) -> None:
                    advance(progress.steps)
                    if progress.losses:
                        log_epoch(progress.steps // job.steps_per_epoch, progress.losses)

                train = self.backend.train_alone if alone else self.backend.train
                weights, history, device = train(stage, job, report)
                advance(job.steps)
            with computing(threads=1):
                validated = validate(weights)
            return {
                "weights.safetensors": weights,
                "history.json": json.dumps(history).encode(),
                "device.txt": device.encode(),
                **validated,
            }

        files = self.store.get(stage, build)
        self.backend.discard(stage)
        self.devices[title] = files["device.txt"].decode()
        if stage not in self.store.built:
            self.observer.reused(title)
        for epoch, losses in enumerate(json.loads(files["history.json"]), start=1):
            log_epoch(epoch, losses)
        return files

    def table(
        self,
        stage: str,
        title: str,
        start: Start[Shard, pyarrow.RecordBatch],
        shards: Iterable[Shard],
        schema: pyarrow.Schema,
        *,
        rows: int,
        most_here: int = SHARD_SIZE,
        on_cpu: bool = False,
    ) -> StoredTable:
        """Return the rows that the work makes of the shards. Over `most_here` go to actors."""

        def build() -> Files:
            batches = self.map(title, start, shards, rows, rows > most_here, on_cpu)
            return {"rows.parquet": StoredTable.write(batches, schema).content}

        return StoredTable(self.store.get(stage, build)["rows.parquet"])

    def solve(self, title: str, parts: ModelParts, rows: Sequence[Row]) -> list[Solution]:
        read = iter(self.features.attach(parts.spec, [row.problem for row in rows if row.problem]))
        problems = [
            problem if isinstance(problem, str) else next(read) for problem in problems_of(rows)
        ]
        shards = in_batches(problems, SOLVED_AT_ONCE)
        parts = parts._replace(spec=parts.spec.without_frozen_encoder)
        is_heavy = parts.spec.kind.is_pretrained or len(rows) > SOLVED_AT_ONCE
        solved = self.map(title, partial(start_predictor, parts), shards, len(rows), is_heavy)
        return [solution for shard in solved for solution in shard]

    def map(
        self,
        title: str,
        start: Start[Shard, Any],
        shards: Iterable[Shard],
        rows: int,
        heavy: bool,
        on_cpu: bool = False,
    ) -> Iterator[Any]:
        """Yield each shard's outcome. Light work ends here before actors or CUDA would start."""
        is_here = isinstance(self.backend, InlineBackend)
        backend = self.backend if heavy or is_here else InlineBackend(_ON_A_CPU)
        with self.observer.task(title, rows) as advance:
            done = 0
            for outcome in backend.map(start, shards, on_cpu=on_cpu):
                advance(done := done + len(outcome))
                yield outcome
