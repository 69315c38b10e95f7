"""`usm label` from files to output: the prompt, the pilot, the pool."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from usm.data.rows.dataset import Dataset, in_batches
from usm.data.rows.writing import MOST_ROWS_IN_SHEET
from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys
from usm.errors import DataError, UsmError
from usm.inference.model_files import read_model
from usm.inference.predictor import ModelParts, Predictor
from usm.labeling.endpoint import Endpoint
from usm.labeling.journal import Journal, open_journal
from usm.labeling.output import write_labels
from usm.labeling.pilot import pilot_figures, pilot_rows
from usm.labeling.prompt import Prompt, choose_examples
from usm.labeling.sampling import sample
from usm.labeling.settings import LabelSettings
from usm.labeling.teacher import Teacher
from usm.observer import Observer
from usm.storage.output import Output

_POOL_SHARE_OF_LIMITS = 0.5  # at least, so that a pilot cannot use them up
_PILOT_ROWS_PER_EXAMPLE = 4
_SOLVED_AT_ONCE = 256


class JobInputs(NamedTuple):
    problems: Dataset
    examples: Dataset | None = None
    pilot: Dataset | None = None
    solver: str | None = None


@contextmanager
def open_job(
    inputs: JobInputs, out: Output, settings: LabelSettings, observer: Observer, *, dry_run: bool
) -> Iterator["LabelingJob"]:
    """Check all that can be checked before anything is paid for."""
    if out.suffix == ".xlsx" and inputs.problems.count > MOST_ROWS_IN_SHEET:
        raise UsmError(f"A sheet cannot hold {inputs.problems.count:,} rows. Write .csv or .jsonl.")
    endpoint = Endpoint(settings)
    with open_journal(out, create=not dry_run) as journal:
        yield LabelingJob(inputs, out, endpoint, journal, observer)


class LabelingJob:
    def __init__(
        self, inputs: JobInputs, out: Output, server: Endpoint, journal: Journal, observer: Observer
    ) -> None:
        self._problems, self._out, self._observer = inputs.problems, out, observer
        pool = _askable(inputs.problems, observer)
        wanted = Prompt(_examples(inputs, server.settings.shots, set(pool.values())))
        self._teacher = Teacher(server, journal, wanted)
        examples = self._teacher.prompt.examples
        kept = "" if examples == wanted.examples else ", as when this output was begun"
        observer.note(f"The prompt has {len(examples)} examples{kept}.")
        # The file may have gained one of the examples since this output was begun.
        shown = {twin_keys(Problem.from_plain(text)).exact for text, _ in examples}
        self._pool = {text: key for text, key in pool.items() if key not in shown}
        self._pilot = pilot_rows(inputs.pilot, self._teacher) if inputs.pilot else {}
        self._solver = read_model(inputs.solver) if inputs.solver else None

    def estimate(self, *, with_pool: bool) -> dict[str, Any]:
        return self._teacher.estimate(self._pilot | self._pool if with_pool else self._pilot)

    def pilot(self, *, with_pool: bool) -> dict[str, Any]:
        budget = self._teacher.budget
        with budget.holding_back(_POOL_SHARE_OF_LIMITS) if with_pool else nullcontext():
            sample(self._teacher.unfinished(self._pilot), self._teacher, self._observer, "pilot")
        return pilot_figures(self._pilot, self._teacher, len(self._pool))

    def label(self) -> dict[str, Any]:
        """Ask about the pool, and write the labels so far even if that fails or is interrupted."""
        texts = self._teacher.unfinished(self._pool)
        if self._solver:
            texts = _least_sure_first(texts, self._solver, self._observer)
        try:
            limit = sample(texts, self._teacher, self._observer, "labeling")
        except (UsmError, KeyboardInterrupt):
            if self._teacher.journal.has_replies:
                self._observer.note(f"Wrote {self._write()['labelled']:,} labels to {self._out}.")
            raise
        return self._write() | {"limit": limit}

    def spent(self) -> dict[str, Any]:
        priced = self._teacher.budget.spent.priced(self._teacher.settings)
        return priced | {"unmeasured_requests": self._teacher.journal.unmeasured()}

    def _write(self) -> dict[str, Any]:
        return write_labels(self._problems, self._pool, self._teacher, self._out, self._observer)


def _least_sure_first(texts: list[str], parts: ModelParts, observer: Observer) -> list[str]:
    """Problems that the solver cannot read go last: their labels would teach it nothing."""
    predictor = Predictor(parts)
    confidences: dict[str, float] = {}
    with observer.task("solving", len(texts)) as advance:
        for batch in in_batches(texts, _SOLVED_AT_ONCE):
            problems = [Problem.from_plain(text, revision=parts.reader_revision) for text in batch]
            solutions = predictor.solve(problems)
            for text, problem, solution in zip(batch, problems, solutions, strict=True):
                is_unread = solution.confidence is None and predictor.obstacle(problem)
                confidences[text] = math.inf if is_unread else solution.confidence or 0.0
            advance(len(confidences))
    return sorted(texts, key=confidences.__getitem__)


def _askable(dataset: Dataset, observer: Observer) -> dict[str, int]:
    """Return each text that has a quantity, once, with its exact twin key."""
    pool, labeled = {}, 0
    with observer.task("reading", dataset.count) as advance:
        for done, row in enumerate(dataset, start=1):
            if row.problem and row.problem.quantities:
                pool[row.text] = twin_keys(row.problem).exact
                labeled += row.answer is not None
            advance(done)
    if not pool:
        raise DataError(
            f"{dataset.source} has no readable problem with a quantity. Try usm data check."
        )
    if labeled:
        observer.note(
            f"{labeled:,} rows have labels of your own. They are asked about like the others, "
            "and those labels are neither sent nor copied."
        )
    return pool


def _examples(inputs: JobInputs, shots: int, pool: set[int]) -> tuple[tuple[str, str], ...]:
    if inputs.examples:
        examples = choose_examples(inputs.examples, shots, pool)
        if shots and not examples:
            raise DataError(
                f"--examples {inputs.examples.source} has no problem with an equation, other than "
                "those to label. Give one that has, or leave the option out."
            )
        return examples
    if inputs.pilot:
        shots = min(shots, inputs.pilot.count // _PILOT_ROWS_PER_EXAMPLE)
        return choose_examples(inputs.pilot.rows, shots, pool)
    return ()
