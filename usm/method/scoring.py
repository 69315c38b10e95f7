"""What a frozen teacher says of each unlabeled problem.

Alpha does not change it. Nor does beta, unless it ends passes early.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

import pyarrow
import torch
from torch import Tensor

from usm.config.settings import SelectionSettings
from usm.data.splits.pool import in_batches
from usm.data.text.phrases import ParsedProblem, Phrases
from usm.data.text.problem import Problem, Vectors
from usm.equations.answer import to_code
from usm.hashing import derive_seed
from usm.inference.decoding import decode
from usm.inference.predictor import Beams, ModelParts, Predictor
from usm.method.early_ending import moments_ending_early
from usm.method.paraphraser.network import ParaphraserSpec, paraphrase_pair
from usm.method.pseudo_labels import SCHEMA, PseudoLabel, Scores, score_batch
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import scores_key, valid_scores_key
from usm.method.stages.runner import SOLVED_AT_ONCE
from usm.method.stages.training import TrainedModel
from usm.method.strategies import Numbers
from usm.method.uncertainty import dropout_passes, mean_and_variance, round_passes
from usm.nn.precision import mixed_products
from usm.nn.solver import Candidate
from usm.training.backend import SHARD_SIZE

_PASS_BATCH_SIZE = 64
_Pair = tuple[Problem, PseudoLabel]


class Shard(NamedTuple):
    """The seed belongs to the shard, so scores do not depend on who works on it."""

    seed: int
    texts: Sequence[str]
    phrases: Sequence[Phrases | None]
    vectors: Sequence[Vectors | None]


@dataclass(frozen=True)
class ScoringJob:
    """With no `passes`, no uncertainty is measured.

    `is_rounded` multiplies at a lower precision. With `ending`, its beta ends passes. With
    `every_beam`, the passes score all beams, and not the decoded one alone.
    """

    teacher: ModelParts
    paraphraser: ParaphraserSpec | None
    passes: int
    is_rounded: bool = False
    ending: SelectionSettings | None = None
    every_beam: bool = False

    def __call__(self, device: torch.device) -> "Scorer":
        return Scorer(self, device)


def score_pool(
    inputs: Inputs, teacher: TrainedModel, paraphraser: ParaphraserSpec | None, number: int
) -> Scores:
    """Score the validation problems too, so that the selection can be tried on known labels."""
    config, data, pool = inputs.config, inputs.data, inputs.data.pool
    seed, passes = derive_seed(config.seed, "scores", number), config.selection.passes_needed
    parts = teacher.parts._replace(spec=teacher.parts.spec.without_frozen_encoder)
    # Decoding alone gets through a few shards before an actor has started.
    is_quick = not (passes or paraphraser or config.compute.scoring_actors)
    most_here = 0 if parts.spec.kind.is_pretrained else SOLVED_AT_ONCE if is_quick else SHARD_SIZE
    table = partial(inputs.runner.table, schema=SCHEMA, most_here=most_here)

    ending = config.selection if config.selection.ends_early else None
    phrases = inputs.phrases(pool) if paraphraser or inputs.reads_phrases else None
    shards = make_shards(pool.column("text"), seed, phrases, inputs.vectors(pool))
    stage, title = (
        scores_key(config, data, teacher.decoded),
        inputs.branch.titled(f"scores {number}"),
    )
    every_beam = config.selection.passes_every_beam
    job = ScoringJob(parts, paraphraser, passes, config.selection.is_rounded, ending, every_beam)
    of_pool = table(stage, title, job, shards, rows=len(pool))

    valid = data.valid_problems
    shards = make_shards([problem.text for problem in valid], seed, vectors=inputs.vectors(valid))
    title = inputs.branch.titled(f"valid scores {number}")
    job = ScoringJob(parts, None, passes, every_beam=every_beam)
    of_valid = table(valid_scores_key(config, teacher.decoded), title, job, shards, rows=len(valid))
    return Scores(stage, of_pool, of_valid, parts.spec.kind.notation)


def make_shards(
    texts: Iterable[str],
    seed: int,
    phrases: Iterable[Phrases | None] | None = None,
    vectors: Iterable[Vectors | None] | None = None,
) -> Iterator[Shard]:
    rows = zip(texts, *(column or repeat(None) for column in (phrases, vectors)), strict=False)
    for number, batch in enumerate(in_batches(rows, SHARD_SIZE)):
        yield Shard(derive_seed(seed, number), *zip(*batch, strict=True))


class Scorer:
    def __init__(self, job: ScoringJob, device: torch.device) -> None:
        self._job, self._predictor = job, Predictor(job.teacher, device)
        self._notation = self._predictor.solver.notation
        self._paraphraser = job.paraphraser.build().to(device).eval() if job.paraphraser else None
        if job.is_rounded:
            round_passes(self._predictor.solver)

    def __call__(self, shard: Shard) -> pyarrow.RecordBatch:
        with mixed_products() if self._job.is_rounded else nullcontext():
            return self._score(shard)

    def _score(self, shard: Shard) -> pyarrow.RecordBatch:
        torch.manual_seed(shard.seed)
        problems = []
        for text, phrases, vectors in zip(shard.texts, shard.phrases, shard.vectors, strict=True):
            problem = Problem.from_plain(text)
            parsed = problem if phrases is None else ParsedProblem.of(problem, phrases)
            problems.append(parsed if vectors is None else replace(parsed, vectors=vectors))
        obstacles = list(map(self._predictor.obstacle, problems))
        scores = [PseudoLabel(reason=reason) for reason in obstacles]
        pairs: list[_Pair] = []  # in order of length
        for batch in self._predictor.search(problems, obstacles):
            for place, problem, candidates in zip(*batch, strict=True):
                scores[place] = self._decode(problem, candidates)
            decoded = [scores[place] for place in batch.places]
            self._add_paraphrase_rewards(batch, decoded)
            solved = [
                pair for pair in zip(batch.problems, decoded, strict=True) if pair[1].equations
            ]
            if self._job.ending:
                pairs += solved
            elif self._job.passes and solved:
                passes = self._passes(solved, self._job.passes)
                _note_moments(solved, *(moment.tolist() for moment in mean_and_variance(passes)))
                for (_, score), probabilities in zip(solved, passes.T.exp().tolist(), strict=True):
                    score.passes = probabilities
        if self._job.ending and pairs:
            found = moments_ending_early(partial(self._draw, pairs), len(pairs), self._job.ending)
            _note_moments(pairs, found.mean.tolist(), found.variance.tolist())
        return score_batch(scores)

    def _decode(self, problem: Problem, candidates: list[Candidate]) -> PseudoLabel:
        """Beams without a value stay, for the grammar reward to judge."""
        solution, best = decode(problem, candidates, self._notation, self._job.teacher.prior)
        return PseudoLabel(
            equations=[candidate.tokens for candidate in candidates],
            log_probs=[candidate.log_prob for candidate in candidates],
            paraphrase_rewards=[0.0] * len(candidates),
            best=best.place if best else 0,
            equation=solution.equation,
            answer=None if solution.answer is None else float(solution.answer),
            answer_text=solution.answer_text,
            answer_code=to_code(best.value) if best else None,
            confidence=solution.confidence,
            reason=solution.reason,
            quantity_count=len(problem.quantities),
        )

    def _passes(self, pairs: Sequence[_Pair], count: int) -> Tensor:
        """Return the learned equations' log-probabilities: [count, pairs]."""
        if self._job.every_beam:
            return self._note_beam_passes(pairs, count)
        problems = [problem for problem, _ in pairs]
        learned = [score.equations[score.best] for _, score in pairs]
        return dropout_passes(self._predictor.solver, problems, learned, count)

    def _note_beam_passes(self, pairs: Sequence[_Pair], count: int) -> Tensor:
        problems = [problem for problem, score in pairs for _ in score.equations]
        equations = [tokens for _, score in pairs for tokens in score.equations]
        passes = dropout_passes(self._predictor.solver, problems, equations, count).T
        by_problem = passes.split([len(score.equations) for _, score in pairs])
        learned = []
        for (_, score), beams in zip(pairs, by_problem, strict=True):  # [beams, count]
            score.beam_passes = beams.exp().tolist()
            learned.append(beams[score.best])
        return torch.stack(learned, dim=1)

    def _draw(self, pairs: list[_Pair], number: int, places: Iterable[int]) -> Numbers:
        batches = in_batches((pairs[place] for place in places), _PASS_BATCH_SIZE)
        log_probs = torch.cat([self._passes(batch, 1)[0] for batch in batches])
        return log_probs.double().exp().cpu().numpy()

    def _add_paraphrase_rewards(self, batch: Beams, scores: list[PseudoLabel]) -> None:
        if self._paraphraser is None:
            return
        pairs = []
        for problem, score in zip(batch.problems, scores, strict=True):
            assert isinstance(problem, ParsedProblem)
            pairs += [
                paraphrase_pair(problem, problem.phrases, tokens, self._notation)
                for tokens in score.equations
            ]
        rewards = iter(self._paraphraser.rewards(pairs))
        for score in scores:
            score.paraphrase_rewards = [next(rewards) for _ in score.equations]


def _note_moments(pairs: list[_Pair], means: list[float], variances: list[float]) -> None:
    for (_, score), mean, variance in zip(pairs, means, variances, strict=True):
        score.mean, score.variance = mean, variance
