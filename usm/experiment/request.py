"""What a command asks a run to be, and whether the run in its folder is that one."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from usm.config.loading import DATA_FILES, DATA_LISTS, flatten, implied_settings, plugin_hashes
from usm.config.settings import Config
from usm.credentials import without_credentials
from usm.data.proposals import MODEL_LABELLED
from usm.experiment.preparation import Sources
from usm.method.teacher import start_hash
from usm.nn.spec import SolverSpec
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
    def of(
        cls,
        config: Config,
        given: Collection[str],
        sources: Sources,
        start: SolverSpec,
        phrases: str | None = None,
    ) -> "Request":
        hashes = {f"data.{role}": each for role, each in sources.fingerprints.items()}
        optional = {
            "solver.pretrained": start.pretrained and start.pretrained.fingerprint,
            "solver.features": start.vocabulary.extras.get("features", {}).get("sha256"),
            "training.start_from": start_hash(config),
        }
        hashes |= plugin_hashes(config) | {key: each for key, each in optional.items() if each}
        tags = {f"{key}.sha256": each for key, each in hashes.items()}
        tags |= {"usm.labels": MODEL_LABELLED} if config.data.proposed else {}
        tags |= {"usm.version": __version__, "usm.phrases": str(phrases)}
        tags["usm.compute"] = config.compute.model_dump_json()  # a resumed run's may differ
        return cls(config, given, _as_params(flatten(config.model_dump())), tags)

    def continues(self, record: Record) -> bool:
        """Say whether all that decides the result is as it was."""
        return not self._differences(record)

    def is_met_by(self, record: Record) -> bool:
        """A finished run stands, even if a default that neither command named has changed."""
        named = {*self.given, *(_chosen_in(record) if record.given is None else record.given)}
        return record.status == "FINISHED" and all(
            key in self.params and key not in named for key in self._differences(record)
        )

    def _differences(self, record: Record) -> list[str]:
        """A setting that the record lacks was added later, and did then what its default does."""
        then = _deciding(_defaults_of(record) | record.params, record.tags)
        now = _deciding(self.params, self.tags)
        return [key for key in then.keys() | now.keys() if then.get(key) != now.get(key)]


def _as_params(settings: Mapping[str, object]) -> dict[str, str]:
    shown = without_credentials(dict(settings))
    return {key: str(value) for key, value in shown.items() if not key.startswith("tracking.")}


def _deciding(params: Mapping[str, str], tags: Mapping[str, str]) -> dict[str, str]:
    """Files count by their contents, and resources only by the number of workers."""
    settings = {
        key: value
        for key, value in params.items()
        if key == "compute.train_workers" or not (key.startswith("compute.") or key in _BY_CONTENTS)
    }
    return settings | {
        key: value for key, value in tags.items() if key.endswith(".sha256") or key == "usm.phrases"
    }


def _defaults_of(record: Record) -> dict[str, str]:
    return _as_params(implied_settings(record.params))


def _chosen_in(record: Record) -> list[str]:
    """For a record that does not say what was given: all that departs from the defaults."""
    defaults = _as_params(implied_settings({"preset": "default", "solver.name": "gts"}))
    defaults |= {
        key: value
        for key, value in _defaults_of(record).items()
        if key not in ("preset", "solver.name")
    }
    if record.params["data.train"] != "None":
        defaults["data.label_ratio"] = "1.0"
    return [key for key, value in record.params.items() if value != defaults.get(key)]
