"""What a command asks a run to be, and whether the run in its folder is that one."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from usm.config.dotted import flatten
from usm.config.loading import DATA_FILES, DATA_LISTS, implied_settings, plugin_hashes
from usm.config.settings import Config
from usm.credentials import without_credentials
from usm.data.rows.proposals import MODEL_LABELLED
from usm.data.splits.sources import Sources, fingerprints_of
from usm.experiment.preparation import Prepared
from usm.method.untrained import start_hash
from usm.nn.spec import SolverSpec
from usm.stages.keys import key
from usm.storage.migrations import current_settings
from usm.tracking.run_log import Record
from usm.version import __version__

_BY_CONTENTS = (*DATA_FILES, *DATA_LISTS, "training.start_from")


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
        hashes = {f"data.{role}": each for role, each in fingerprints_of(sources).items()}
        optional = {
            "solver.pretrained": start.pretrained and start.pretrained.fingerprint,
            "solver.features": start.vocabulary.extras.get("features", {}).get("sha256"),
            "training.start_from": start_hash(config),
        }
        hashes |= plugin_hashes(config) | {name: each for name, each in optional.items() if each}
        tags = {f"{name}.sha256": each for name, each in hashes.items()}
        tags |= {"usm.labels": MODEL_LABELLED} if config.data.proposed else {}
        tags |= {"usm.version": __version__, "usm.phrases": str(phrases)}
        tags["usm.compute"] = config.compute.model_dump_json()  # a resumed run's may differ
        return cls(config, given, _as_params(flatten(config.model_dump())), tags)

    @property
    def key(self) -> str:
        """Of the given settings alone, so that it outlives a change of defaults."""
        given = {name: value for name, value in self.params.items() if name in self.given}
        return key("run", _deciding(given, self.tags))

    def continues(self, record: Record) -> bool:
        """Say whether all that decides the result is as it was."""
        return not self._differences(record)

    def is_met_by(self, record: Record) -> bool:
        """Finished work stands, even if a default that neither command named has changed."""
        unnamed = {*self.params, *record.params} - {*self.given, *record.given}
        # A default may name a model or an encoder, which counts by its hash.
        return all(name.removesuffix(".sha256") in unnamed for name in self._differences(record))

    def names_other_values_than(self, record: Record, but: Collection[str]) -> bool:
        return any(name in self.given and name not in but for name in self._differences(record))

    def _differences(self, record: Record) -> list[str]:
        """A setting that the record lacks was added later, and did then what its default does."""
        implied = implied_settings(record.params | {"training.start_from": None})
        then = _deciding(_as_params(implied | current_settings(record.params)), record.tags)
        now = _deciding(self.params, self.tags)
        return [name for name in then.keys() | now.keys() if then.get(name) != now.get(name)]


def _as_params(settings: Mapping[str, object]) -> dict[str, str]:
    shown = without_credentials(dict(settings))
    return {name: str(value) for name, value in shown.items() if not name.startswith("tracking.")}


def _deciding(params: Mapping[str, str], tags: Mapping[str, str]) -> dict[str, str]:
    """Files count by their contents, and resources only by the number of workers."""
    settings = {
        name: value.removesuffix(".0")  # a default of 1 comes back from a saved file as 1.0
        for name, value in params.items()
        if name == "compute.train_workers"
        or not (name.startswith("compute.") or name in _BY_CONTENTS)
    }
    return settings | {
        name: value
        for name, value in tags.items()
        if name.endswith(".sha256") or name == "usm.phrases"
    }
