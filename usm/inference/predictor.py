"""A trained model's parts, and how they solve problems in batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from usm.data.rows.row import Row
from usm.data.text.asked import asks_for_time
from usm.data.text.languages import USUAL_WRITINGS, Writing, language_obstacle
from usm.data.text.problem import Language, Problem
from usm.data.text.question import asks_for_no_number, asks_for_several, holds_several_problems
from usm.data.text.reading_options import REVISION, ReadingOptions, reading_for
from usm.errors import ModelError
from usm.inference.calibration import Calibration
from usm.inference.confidence import Signs, chance, signs_of, with_novelty
from usm.inference.decoding import NO_NUMBER_ASKED, SEVERAL_QUESTIONS, Solution, decode
from usm.inference.familiarity import Familiarity
from usm.inference.graphs import ExportedSolver, graphs_fit
from usm.inference.origin import Origin
from usm.inference.plausibility import Prior
from usm.inference.written_sums import computed
from usm.nn.beam import Candidate
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary

if TYPE_CHECKING:
    import torch

    from usm.nn.solver import Solver

BATCH_SIZE, BATCH_COST = 64, 8192

# What is found out about a text before its search is still cached after it, for so many texts.
_SHARD_SIZE = 256


class ModelParts(NamedTuple):
    """The starter has a `sibling`, which answers the problems in the other language.

    `sign_weights`, or else the beams alone, give the confidence that `calibration` then scales.
    An exported model has `graphs`.
    """

    spec: SolverSpec
    language: Language
    prior: Prior = Prior()
    calibration: Calibration = Calibration()
    reader_revision: int = REVISION
    familiar: Familiarity | None = None
    origin: Origin = Origin()
    sign_weights: Signs = {}  # noqa: RUF012 (a tuple's fields are never changed)
    sibling: ModelParts | None = None
    third_language: Writing | None = None
    graphs: bytes | None = None

    @property
    def writing(self) -> Writing:
        return self.third_language or USUAL_WRITINGS[self.language]

    @property
    def uncalibrated(self) -> ModelParts:
        return self._replace(calibration=Calibration(), sign_weights={}, familiar=None)

    def rated(self, problem: Problem | None, solution: Solution) -> Solution:
        """Turn the beams' confidence into the chance that the answer is right."""
        if not (problem and solution.signs and (raw := solution.confidence) is not None):
            return solution
        novelty = self.familiar.novelty(problem) if self.familiar else 0
        if self.sign_weights:
            raw = chance(with_novelty(solution.signs, novelty), self.sign_weights)
        # The beams alone are overconfident on a new wording.
        is_sound = self.sign_weights or not self.familiar or self.familiar.is_usual(novelty)
        return replace(solution, confidence=self.calibration(raw), bears_promise=bool(is_sound))

    @property
    def by_language(self) -> dict[Language, ModelParts]:
        models = filter(None, (self, self.sibling))
        return {model.language: model._replace(sibling=None) for model in models}

    def for_language(self, language: Language) -> ModelParts:
        """Return the one that reads it, or else this one, without a sibling."""
        return self.by_language.get(language) or self._replace(sibling=None)

    def has_learned(self, problem: Problem | None) -> bool:
        return any(model.origin.has_learned(problem) for model in (self, self.sibling) if model)

    @property
    def reading(self) -> ReadingOptions:
        return reading_for(self.reader_revision, self.spec.vocabulary.words)


class Beams(NamedTuple):
    """A batch of problems, each with its place among those given and its candidates."""

    places: list[int]
    problems: list[Problem]
    candidates: list[list[Candidate]]


class Predictor:
    """On a CPU, an exported model answers in ONNX Runtime. A network is built at its first use.

    Without `threads`, torch keeps the caller's setting, and ONNX Runtime takes one.
    """

    def __init__(
        self, parts: ModelParts, device: torch.device | str = "cpu", threads: int | None = None
    ) -> None:
        self._parts, self._device, self._threads = parts, device, threads
        is_exported = bool(parts.graphs and graphs_fit(parts.graphs, parts.spec))
        self._uses_graphs = is_exported and str(device) == "cpu" and bool(find_spec("onnxruntime"))
        if not (self._uses_graphs or find_spec("torch")):
            raise ModelError(
                "This model needs torch, which is not installed. Where usm has all its "
                "dependencies, run `usm export MODEL --out DIR`, and use that folder here."
            )
        if parts.third_language and not find_spec("icu4py"):
            raise ModelError(
                f"This model reads {parts.writing.name}, which needs `pip install icu4py`."
            )
        self._knows = _word_knowledge(parts.spec.vocabulary)
        sibling = parts.sibling
        self._siblings = {sibling.language: Predictor(sibling, device, threads)} if sibling else {}

    @cached_property
    def solver(self) -> Solver:
        import torch

        from usm.nn.precision import limit_kernel_caches

        limit_kernel_caches()
        with torch.random.fork_rng(devices=[]):  # building leaves the caller's random state alone
            return self._parts.spec.build().to(self._device).eval()

    @cached_property
    def _searcher(self) -> Solver | ExportedSolver:
        if self._uses_graphs and self._parts.graphs:
            return ExportedSolver(self._parts.graphs, self._parts.spec, self._threads or 1)
        return self.solver

    def solve(self, problems: Sequence[Problem | str]) -> list[Solution]:
        """A string stands for a problem that could not be read, and says why."""
        solutions: dict[int, Solution] = {}
        waiting: dict[Predictor, dict[int, Problem]] = defaultdict(dict)
        for place, problem in enumerate(problems):
            if isinstance(problem, str):
                solutions[place] = Solution(reason=problem)
            else:
                waiting[self._siblings.get(problem.language, self)][place] = problem
        for predictor, readable in waiting.items():
            by_length = sorted(readable.items(), key=lambda pair: len(pair[1].text))
            for start in range(0, len(by_length), _SHARD_SIZE):
                places, shard = zip(*by_length[start : start + _SHARD_SIZE], strict=True)
                solutions.update(zip(places, predictor._solve(shard), strict=True))
        return [solutions[place] for place in range(len(problems))]

    def _solve(self, problems: Sequence[Problem]) -> list[Solution]:
        settled = list(map(self._without_search, problems))
        solutions = {place: solution for place, solution in enumerate(settled) if solution}
        for batch in self.search(problems, settled):
            for place, problem, candidates in zip(*batch, strict=True):
                solutions[place] = self._decoded(problem, candidates)
        return [solutions[place] for place in range(len(problems))]

    def _decoded(self, problem: Problem, candidates: Sequence[Candidate]) -> Solution:
        solution, best = decode(problem, candidates, self._searcher.notation, self._parts.prior)
        if not best:
            return solution
        signs = signs_of(problem, best, self._knows)
        return self._parts.rated(problem, replace(solution, signs=signs))

    def _without_search(self, problem: Problem) -> Solution | None:
        """Return a refusal, or a written-out sum's value."""
        if solution := computed(problem):
            return solution
        return Solution.refusal(problem, reason) if (reason := self.obstacle(problem)) else None

    def obstacle(self, problem: Problem) -> str | None:
        """Say why the model could only guess at the problem, if so."""
        spec = self._parts.spec
        # The language comes first: it may be why no quantity was found.
        if foreign := language_obstacle(problem, self._parts.writing, self._knows):
            return foreign
        if not problem.quantities:
            return "the text has no quantity"
        operators = spec.vocabulary.operators
        if asks_for_no_number(problem) and not ("clock" in operators and asks_for_time(problem)):
            return NO_NUMBER_ASKED
        if holds_several_problems(problem) if ";" in operators else asks_for_several(problem):
            return SEVERAL_QUESTIONS
        if self._uses_graphs:  # no solver that can be exported refuses a problem
            return None
        return self.solver.refusal(spec.settings, spec.vocabulary, problem)

    def search(
        self, problems: Sequence[Problem | str], settled: Sequence[object]
    ) -> Iterator[Beams]:
        """Decode the problems for which `settled` has None, in batches of like length."""
        solvable = {
            place: problem
            for place, problem in enumerate(problems)
            if isinstance(problem, Problem) and settled[place] is None
        }
        by_length = sorted(solvable, key=lambda place: len(solvable[place].words))
        for places in _batches(by_length, [cost_of(solvable[place]) for place in by_length]):
            batch = [solvable[place] for place in places]
            with self._computing():
                candidates = self._searcher.search(batch, self._parts.spec.settings.beam_size)
            yield Beams(places, batch, candidates)

    def _computing(self) -> AbstractContextManager[None]:
        if self._uses_graphs or self._threads is None:
            return nullcontext()
        from usm.training.runtime import computing

        return computing(self._threads)


def _word_knowledge(vocabulary: Vocabulary) -> Callable[[str], bool]:
    """Return a test of whether a word is known whole, to the solver or to its encoder."""
    if "tokenizer" not in vocabulary.extras:
        return set(vocabulary.words).__contains__
    from usm.nn.pretrained.subwords import tokenizer_from

    tokenizer = tokenizer_from(vocabulary.extras["tokenizer"])

    @lru_cache(maxsize=65_536)
    def knows(word: str) -> bool:
        tokens = tokenizer.encode(f" {word}", add_special_tokens=False).tokens
        return len(tokens) == 1 and tokens[0] != vocabulary.extras["special"]["unk"]

    return knows


def cost_of(problem: Problem) -> int:
    """In words. `deductive` scores every pair of quantities, and ten pairs take as much memory."""
    return len(problem.words) + len(problem.quantities) ** 2 // 10


def _batches(places: Sequence[int], costs: Sequence[int]) -> Iterator[list[int]]:
    """Padding makes every problem of a batch cost as much as its costliest."""
    batch: list[int] = []
    most = 0
    for place, cost in zip(places, costs, strict=True):
        most = max(most, cost)
        if batch and (len(batch) == BATCH_SIZE or (len(batch) + 1) * most > BATCH_COST):
            yield batch
            batch, most = [], cost
        batch.append(place)
    if batch:
        yield batch


def problems_of(rows: Sequence[Row]) -> list[Problem | str]:
    return [row.problem or str(row.reason) for row in rows]


def start_predictor(
    parts: ModelParts, device: torch.device
) -> Callable[[Sequence[Problem | str]], list[Solution]]:
    return Predictor(parts, device).solve
