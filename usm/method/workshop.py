"""Has a backend carry out a stage, and tells its progress and its loss curves."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow

from usm.method.backend import SHARD_SIZE, Backend, InlineBackend, Shard, Start
from usm.method.tables import StoredTable
from usm.observer import LogMetrics, Observer, Progress
from usm.settings import ComputeSettings
from usm.stages import StageStore
from usm.storage import Files
from usm.training.job import TrainingJob
from usm.training.runtime import computing

_ON_A_CPU = ComputeSettings(gpus_per_worker=0)


@dataclass(frozen=True)
class Workshop:
    backend: Backend
    store: StageStore
    observer: Observer
    log: LogMetrics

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
            self.log(
                {f"{title.replace(' ', '_')}/{name}": loss for name, loss in losses.items()}, epoch
            )

        def build() -> Files:
            with self.observer.task(title, job.steps) as advance:

                def report(progress: Progress) -> None:
                    advance(progress.steps)
                    if progress.losses:
                        log_epoch(progress.steps // job.steps_per_epoch, progress.losses)

                train = self.backend.train_alone if alone else self.backend.train
                weights, history = train(stage, job, report)
                advance(job.steps)
            with computing(threads=1):
                validated = validate(weights)
            return {
                "weights.safetensors": weights,
                "history.json": json.dumps(history).encode(),
                **validated,
            }

        files = self.store.get(stage, build)
        if stage not in self.store.built:
            self.observer.note(f"The {title} is already trained.")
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
        heavy: bool = False,
    ) -> StoredTable:
        """Return the rows that the work makes of the shards.

        A single shard is not worth starting actors for, unless the work is `heavy`.
        """

        def batches() -> Iterator[pyarrow.RecordBatch]:
            backend = self.backend if heavy or rows > SHARD_SIZE else InlineBackend(_ON_A_CPU)
            with self.observer.task(title, rows) as advance:
                done = 0
                for batch in backend.map(start, shards):
                    advance(done := done + len(batch))
                    yield batch

        def build() -> Files:
            return {"rows.parquet": StoredTable.write(batches(), schema).content}

        return StoredTable(self.store.get(stage, build)["rows.parquet"])
