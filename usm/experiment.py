"""One run, from its prepared data to the files in its folder."""

import json
from collections.abc import Iterator
from typing import Any

from usm.configuration import flatten, to_yaml
from usm.data.twins import masked_key
from usm.diagnostics import describe_round
from usm.errors import UsmError
from usm.evaluation.analysis import analyse
from usm.evaluation.intervals import mean_interval
from usm.evaluation.metrics import Grade, accuracies, grade_all, problems_of
from usm.hashing import fingerprint
from usm.ledger import LEDGER
from usm.method.algorithm import Round, self_train
from usm.method.backend import Backend
from usm.method.pipeline import Generation, Pipeline
from usm.method.workshop import Workshop
from usm.model import Model, pack_model
from usm.observer import Observer
from usm.preparation import Prepared, Sources
from usm.results import CONFIG, FORMAT_VERSION, PAGE, RESULT, headline_metrics
from usm.settings import Config
from usm.stages import StageStore, stage_name
from usm.storage import Files, Location
from usm.tracking.journal import JOURNAL, Journal
from usm.training.runtime import computing
from usm.version import __version__

_OUTPUTS = (CONFIG, "audit.json", RESULT, PAGE, "model", "rounds")
_ROUND_METRICS = (
    "beta",
    "selected",
    "pseudo_label_accuracy",
    "valid_selection_accuracy",
    "valid_answer_accuracy",
)


def open_run(
    config: Config, sources: Sources, phrases: str | None, out: Location, name: str
) -> Journal:
    """Claim the folder, and clear from it what a run with other settings or data left."""
    if (out / LEDGER).exists():
        raise UsmError(f"{out} holds a sweep. Choose another --out.")
    if not (out / JOURNAL).exists() and (
        taken := [each for each in _OUTPUTS if (out / each).exists()]
    ):
        raise UsmError(f"{out} has a {taken[0]} that no run put there. Choose another --out.")
    params = {
        key: str(value) for key, value in flatten(config.model_dump(exclude={"tracking"})).items()
    }
    tags = {f"data.{role}.sha256": each for role, each in sources.fingerprints.items()}
    tags |= {"usm.version": __version__, "usm.phrases": str(phrases)}
    journal = Journal(
        out,
        fingerprint(params, tags),
        name=name,
        params=params,
        tags=tags,
        **config.tracking.model_dump(),
    )
    if journal.is_new:
        for each in _OUTPUTS:
            (out / each).remove()
    (out / CONFIG).write(to_yaml(config))
    (out / "audit.json").write_json(sources.audit)
    journal.record.artifacts = [CONFIG]
    return journal


class Experiment:
    def __init__(
        self,
        config: Config,
        prepared: Prepared,
        out: Location,
        journal: Journal,
        backend: Backend,
        store: StageStore,
        observer: Observer,
    ) -> None:
        self._config, self._prepared, self._out, self._journal = config, prepared, out, journal
        self._workshop = Workshop(backend, store, observer, journal.log)
        self._pipeline = Pipeline(config, prepared.split.training, self._workshop)
        self._rounds: list[dict[str, Any]] = []

    def rounds(self) -> Iterator[Round]:
        """Yield each round once it is recorded. The caller may stop after any."""
        parts = self._prepared.split
        for current in self_train(
            self._pipeline, self._config.rounds if parts.training.pool else 0
        ):
            if current.number == 0:
                self._teacher = current.best
                self._journal.log({"valid_answer_accuracy": current.best.accuracy}, 0)
            else:
                summary, rows = describe_round(
                    current, parts, self._pipeline.notation, self._config.selection.strategy
                )
                lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
                (self._out / "rounds" / f"{current.number}.jsonl").write("".join(lines))
                self._rounds.append(summary)
                self._journal.log({name: summary[name] for name in _ROUND_METRICS}, current.number)
            self._journal.write()
            yield current

    def finish(self, best: Generation) -> dict[str, Any]:
        """Test the teacher and the best round, and write the model and `result.json`."""
        prepared, paraphrasing = self._prepared, self._pipeline.paraphrasing
        (self._out / "model").write_files(
            pack_model(best.blueprint, prepared.split.training.language)
        )
        (teacher, before), (final, after) = self._test(self._teacher), self._test(best)
        gains = [float(new.answer - old.answer) for old, new in zip(before, after, strict=True)]
        result = {
            "format_version": FORMAT_VERSION,
            "usm_version": __version__,
            "counts": prepared.split.counts,
            "teacher": teacher | self._scores(self._teacher, before),
            "final": final | self._scores(best, after),
            "gain": mean_interval(gains)._asdict() if gains else None,
            "best_round": best.round,
            "rounds": self._rounds,
            "paraphraser": paraphrasing
            and {"phrases": prepared.phrases, "prefers_gold": paraphrasing.prefers_gold},
            "fingerprints": prepared.sources.fingerprints,
            "notes": prepared.notes,
            "mlflow_run_id": None,  # the courier fills it in
        }
        (self._out / RESULT).write_json(result)
        self._journal.record.artifacts = [CONFIG, RESULT, PAGE]
        self._journal.log(headline_metrics(result))
        return result

    def _scores(self, model: Generation, grades: list[Grade]) -> dict[str, Any]:
        parts = self._prepared.split
        trained_on = [*(each.problem for each in parts.training.labeled), *parts.training.pool]
        seen = set(map(masked_key, trained_on))
        twin_free = [
            grade
            for row, grade in zip(parts.test, grades, strict=True)
            if not (row.problem and masked_key(row.problem) in seen)
        ]
        return {**accuracies(grades), "twin_free": accuracies(twin_free), "valid": model.valid}

    def _test(self, model: Generation) -> tuple[dict[str, Any], list[Grade]]:
        """Return the analysis of its errors, and its grade on each test problem."""
        parts, workshop = self._prepared.split, self._workshop
        if not parts.test:
            return {}, []

        def build() -> Files:
            title = f"testing student {model.round}" if model.round else "testing the teacher"
            with computing(threads=1), workshop.observer.task(title, len(parts.test)) as advance:
                solver = Model(model.blueprint, parts.training.language)
                solutions = solver.solve_problems(problems_of(parts.test), advance)
            outcome = analyse(parts.test, solutions), grade_all(parts.test, solutions)
            return {"test.json": json.dumps(outcome).encode()}

        rows = [(row.text, row.equation, row.answer) for row in parts.test]
        files = workshop.store.get(stage_name("test", model.stage, rows), build)
        analysis, grades = json.loads(files["test.json"])
        return analysis, [Grade(*each) for each in grades]
