"""Has a backend carry out a stage, and tells its progress and its loss curves."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from usm.method.backend import Backend
from usm.method.scoring import Score, ScoringJob, Shard
from usm.observer import LogMetrics, Observer, Progress
from usm.stages import StageStore
from usm.storage import Files
from usm.training.job import TrainingJob
from usm.training.runtime import computing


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
        validate: Callable[[bytes], Files],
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

    def score(self, title: str, job: ScoringJob, shards: Sequence[Shard]) -> list[Score]:
        scores: list[Score] = []
        with self.observer.task(title, sum(len(shard.problems) for shard in shards)) as advance:
            for part in self.backend.score(job, shards):
                scores += part
                advance(len(scores))
        return scores
