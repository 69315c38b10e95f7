"""One run, from its prepared data to the files in its folder."""

from collections.abc import Iterator
from typing import Any

from usm.assessment import assess
from usm.configuration import flatten, to_yaml
from usm.data.writing import write_rows
from usm.diagnostics import describe_round, pseudo_labels
from usm.errors import UsmError
from usm.hashing import fingerprint
from usm.ledger import LEDGER
from usm.method.algorithm import Round, self_train
from usm.method.backend import Backend
from usm.method.generation import Generation
from usm.method.pipeline import Pipeline
from usm.method.workshop import Workshop
from usm.model_files import pack_model
from usm.observer import Observer
from usm.preparation import Prepared, Sources
from usm.results import CONFIG, FORMAT_VERSION, PAGE, RESULT, headline_metrics
from usm.settings import Config
from usm.stages import StageStore
from usm.storage import Location
from usm.tracking.journal import JOURNAL, Journal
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
        data = prepared.split.training
        self._pipeline = Pipeline(config, data, prepared.untrained, self._workshop)
        self._rounds: list[dict[str, Any]] = []

    def rounds(self) -> Iterator[Round]:
        """Yield each round once it is recorded. The caller may stop after any."""
        config, parts = self._config, self._prepared.split
        most = config.rounds if parts.training.pool else 0
        for current in self_train(self._pipeline, most, config.promotion):
            if current.number == 0:
                self._teacher = current.best
                self._journal.log({"valid_answer_accuracy": current.best.accuracy}, 0)
            else:
                summary = describe_round(current, parts, config.selection.strategy)
                rows = pseudo_labels(current, parts)
                write_rows(self._out / "rounds" / f"{current.number}.jsonl", rows, names=())
                self._rounds.append(summary)
                self._journal.log({name: summary[name] for name in _ROUND_METRICS}, current.number)
            self._journal.write()
            yield current

    def finish(self, best: Generation, *, is_last: bool = True) -> dict[str, Any]:
        """Test the teacher and the best round, and write the model and `result.json`.

        The control is trained only for the last result, since it must match the best round.
        """
        prepared, paraphrasing = self._prepared, self._pipeline.paraphrasing
        (self._out / "model").write_files(pack_model(best.calibrated()))
        models = {"teacher": self._teacher, "final": best}
        if self._config.control and best.round and is_last:
            models["control"] = self._pipeline.control(self._teacher, best.round)
        result = {
            "format_version": FORMAT_VERSION,
            "usm_version": __version__,
            "counts": prepared.split.counts,
            **assess(models, prepared.split, self._workshop),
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
