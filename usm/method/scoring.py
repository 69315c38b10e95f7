"""What a frozen teacher says of each unlabeled problem. Neither beta nor alpha changes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow
import torch
from pyarrow import parquet

from usm.data.phrases import Phrases
from usm.data.problem import Language, Problem
from usm.equations.notation import Tokens
from usm.evaluation.decoding import batches_by_length, obstacle
from usm.hashing import derive_seed
from usm.method.paraphraser import ParaphraserBlueprint, paraphrase_pair
from usm.method.uncertainty import dropout_passes, mean_and_variance
from usm.solvers.base import Candidate
from usm.solvers.blueprint import Blueprint

SHARD_SIZE = 128


@dataclass(frozen=True)
class Score:
    """`mean` and `variance` are the first beam's. A problem that cannot be solved has no beams."""

    equations: list[Tokens] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    paraphrase_rewards: list[float] = field(default_factory=list)
    mean: float = 0.0
    variance: float = 0.0

    @property
    def candidates(self) -> list[Candidate]:
        return list(map(Candidate, self.equations, self.log_probs))


class Shard(NamedTuple):
    """The seed belongs to the shard, so scores do not depend on who works on it."""

    seed: int
    problems: Sequence[Problem]
    phrases: Sequence[Phrases]


@dataclass(frozen=True)
class ScoringJob:
    teacher: Blueprint
    paraphraser: ParaphraserBlueprint | None
    language: Language
    passes: int


def make_shards(problems: Sequence[Problem], phrases: Sequence[Phrases], seed: int) -> list[Shard]:
    parts = [slice(start, start + SHARD_SIZE) for start in range(0, len(problems), SHARD_SIZE)]
    return [Shard(derive_seed(seed, part.start), problems[part], phrases[part]) for part in parts]


class Scorer:
    def __init__(self, job: ScoringJob, device: torch.device) -> None:
        self._job = job
        self._solver = job.teacher.build().to(device).eval()
        self._paraphraser = job.paraphraser.build().to(device).eval() if job.paraphraser else None

    def score(self, shard: Shard) -> list[Score]:
        torch.manual_seed(shard.seed)
        scores = [Score() for _ in shard.problems]
        language = self._job.language
        solvable = {
            at: each
            for at, each in enumerate(shard.problems)
            if not obstacle(each, self._solver, language)
        }
        for batch in batches_by_length(solvable):
            problems = list(batch.values())
            beams = self._solver.search(problems, self._solver.settings.beam_size)
            best = [candidates[0].tokens for candidates in beams]
            mean, variance = mean_and_variance(
                dropout_passes(self._solver, problems, best, self._job.passes)
            )
            rewards = iter(self._paraphrase_rewards(shard, list(batch), beams))
            for place, candidates, *moments in zip(
                batch, beams, mean.tolist(), variance.tolist(), strict=True
            ):
                equations, log_probs = map(list, zip(*candidates, strict=True))
                scores[place] = Score(
                    equations, log_probs, [next(rewards) for _ in candidates], *moments
                )
        return scores

    def _paraphrase_rewards(
        self, shard: Shard, places: list[int], beams: list[list[Candidate]]
    ) -> list[float]:
        if self._paraphraser is None:
            return [0.0] * sum(map(len, beams))
        pairs = [
            paraphrase_pair(
                shard.problems[place], shard.phrases[place], tokens, self._solver.notation
            )
            for place, candidates in zip(places, beams, strict=True)
            for tokens, _ in candidates
        ]
        return self._paraphraser.rewards(pairs)


def dump_scores(scores: Sequence[Score]) -> bytes:
    sink = pyarrow.BufferOutputStream()
    parquet.write_table(pyarrow.Table.from_pylist([vars(score) for score in scores]), sink)
    return bytes(sink.getvalue())


def load_scores(content: bytes) -> list[Score]:
    rows = parquet.ParquetFile(pyarrow.BufferReader(content)).read().to_pylist()
    return [Score(**row | {"equations": list(map(tuple, row["equations"]))}) for row in rows]
