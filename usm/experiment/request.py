"""The run that a command asks for, and the fingerprint that says whether it has been done."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from usm.config.dotted import flatten
from usm.config.loading import DATA_FILES, DATA_LISTS, GIVEN, implied_settings, plugin_hashes
from usm.config.settings import Config
from usm.credentials import without_credentials
from usm.data.rows.proposals import MODEL_LABELLED
from usm.data.splits.sources import Sources, fingerprints_of
from usm.experiment.preparation import Prepared
from usm.method.stages.keys import key
from usm.method.untrained import start_hash
from usm.nn.spec import SolverSpec
from usm.storage.migrations import current_settings
from usm.tracking.run_log import Record
from usm.version import __version__

_BY_CONTENTS = (*DATA_FILES, *DATA_LISTS, "training.start_from")


class Fingerprint(NamedTuple):
    """All that decides the result of a run, or of a sweep's trial.

    `contents` has the hashes of its files, models and plug-ins. `given` are the settings that its
    command named.
    """

    settings: dict[str, str]
    contents: dict[str, str]
    given: Collection[str]

    @classmethod
    def of(
        cls, params: Mapping[str, str], tags: Mapping[str, str], given: Collection[str]
    ) -> "Fingerprint":
        """Files count by their contents, and resources only by the number of workers."""
        settings = {
            name: value.removesuffix(".0")  # a default of 1 comes back from a saved file as 1.0
            for name, value in params.items()
            if name == "compute.train_workers"
            or not (name.startswith("compute.") or name in _BY_CONTENTS)
        }
        contents = {name: tags[name] for name in tags if name.endswith((".sha256", "usm.phrases"))}
        return cls(settings, contents, given)

    @classmethod
    def of_record(cls, record: Record) -> "Fingerprint":
        """A setting that the record lacks was added later, and did then what its default does."""
        implied = implied_settings(record.params | {"training.start_from": None})
        params = _as_params(implied | current_settings(record.params))
        return cls.of(params, record.tags, record.given)

    @property
    def key(self) -> str:
        """A hash of the contents and the given settings alone, so it outlives a new default."""
        given = {name: value for name, value in self.settings.items() if name in self.given}
        return key("run", given | self.contents)

    def differences(self, other: "Fingerprint") -> set[str]:
        values, others = self.settings | self.contents, other.settings | other.contents
        return {name for name, _ in values.items() ^ others.items()}

    def is_met_by(self, finished: "Fingerprint") -> bool:
        """Finished work stands, even if a default that neither command named has changed."""
        unnamed = {*self.settings, *finished.settings, *_BY_CONTENTS}
        unnamed -= {*self.given, *finished.given}
        # A default may name a model or an encoder, which counts by its hash.
        return all(name.removesuffix(".sha256") in unnamed for name in self.differences(finished))


class Request(NamedTuple):
    """`params` and `tags` are for MLflow. `given` are the settings that the user named."""

    config: Config
    given: Collection[str]
    params: dict[str, str]
    tags: dict[str, str]

    @classmethod
    def of(cls, prepared: Prepared, given: Collection[str]) -> "Request":
        config, sources = prepared.config, prepared.sources
        return cls.to_train(config, given, sources, prepared.untrained, prepared.phrases)

    @classmethod
    def to_train(
        cls,
        config: Config,
        given: Collection[str],
        sources: Sources,
        start: SolverSpec,
        phrases: str | None = None,
    ) -> "Request":
        hashes = {f"data.{role}": digest for role, digest in fingerprints_of(sources).items()}
        optional = {
            "solver.pretrained": start.pretrained and start.pretrained.fingerprint,
            "solver.features": start.vocabulary.extras.get("features", {}).get("sha256"),
            "training.start_from": start_hash(config),
        }
        hashes |= plugin_hashes(config)
        hashes |= {name: digest for name, digest in optional.items() if digest}
        tags = {f"{name}.sha256": digest for name, digest in hashes.items()}
        tags |= {"usm.labels": MODEL_LABELLED} if config.data.proposed else {}
        tags |= {"usm.version": __version__, "usm.phrases": str(phrases)}
        tags["usm.compute"] = config.compute.model_dump_json()  # a resumed run's may differ
        return cls(config, set(given) - {GIVEN}, _as_params(flatten(config.model_dump())), tags)

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(self.params, self.tags, self.given)


def _as_params(settings: Mapping[str, object]) -> dict[str, str]:
    shown = without_credentials(dict(settings))
    return {name: str(value) for name, value in shown.items() if not name.startswith("tracking.")}
