"""Builds a run's settings from a preset, a YAML file and dotted overrides, in that order."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from usm.errors import SettingsError
from usm.settings import Config
from usm.solvers.registry import SOLVERS
from usm.storage import Location

Flat = dict[str, Any]
"""Settings by dotted key."""

Schema = TypeVar("Schema", bound=BaseModel)

DATA_FILES = ("data.train", "data.valid", "data.test", "data.unlabeled")
PRESETS: dict[str, Flat] = {
    "default": {},
    "paper": {
        "solver.hidden_size": 512,
        "solver.dropout": 0.5,
        "solver.min_word_count": 5,
        "solver.min_constant_count": 5,
        "training.epochs": 80,
        "training.batch_size": 64,
        "training.learning_rate": 1e-3,
        "selection.strategy": "uncertainty",
        "reward.grammar": "parses",
    },
}
_DEMO: Flat = {"data.label_ratio": 0.25}


def load_config(
    source: Mapping[str, Any] | str | os.PathLike[str] | None = None, overrides: Sequence[str] = ()
) -> Config:
    given = flatten(source if isinstance(source, Mapping) else read_yaml(source))
    given |= parse_overrides(overrides)
    settings = PRESETS.get(str(given.get("preset")), {}) | given
    if settings.get("data.train") is None:
        settings = _DEMO | settings
    for key in DATA_FILES:
        if isinstance(settings.get(key), str | os.PathLike):
            settings[key] = str(Location.of(settings[key]))  # a worker's folder is not the user's
    config = validate(Config, nest(settings))
    _check_combination(config)
    return config


def read_yaml(source: str | os.PathLike[str] | None) -> dict[str, Any]:
    if source is None:
        return {}
    try:
        content = yaml.safe_load(Location.of(source).read())
    except yaml.YAMLError as error:
        raise SettingsError(
            f"{source} is not valid YAML: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(content, dict | None):
        raise SettingsError(f"{source} must hold settings, such as `seed: 1`.")
    return content or {}


def to_yaml(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(), sort_keys=False, allow_unicode=True)


def parse_overrides(overrides: Sequence[str]) -> Flat:
    settings: Flat = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key:
            raise SettingsError(f"{override!r} is no setting. Write KEY=VALUE, such as seed=1.")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            value = text
        # Pydantic converts text by the setting's type, which YAML's guess could contradict.
        settings |= flatten({key: value if isinstance(value, list | dict | None) else text})
    return settings


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def nest(settings: Flat) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *parents, last = key.split(".")
        section = nested
        for parent in parents:
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
            if not isinstance(section, dict):
                raise SettingsError(f"{parent!r} is given both a value and a key, in {key!r}.")
        if value is not None or not isinstance(section.get(last), dict):
            section[last] = value
    return nested


def validate(schema: type[Schema], settings: Mapping[str, Any]) -> Schema:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        known = setting_keys(schema)
        problems = (_explain(each, known) for each in error.errors()[:5])
        raise SettingsError("\n".join(problems)) from error


def setting_keys(schema: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in schema.model_fields.items():
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            keys += setting_keys(kind, f"{prefix}{name}.")
        else:
            keys.append(prefix + name)
    return keys


def unknown_key(key: str, known: Iterable[str]) -> str:
    known = list(known)
    same_ending = [each for each in known if each.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = difflib.get_close_matches(key, same_ending or known, n=1, cutoff=0)
    return f"Unknown setting {key!r}. Did you mean {nearest[0]!r}?"


def _explain(problem: Any, known: list[str]) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    if problem["type"] == "extra_forbidden":
        return unknown_key(next(iter(flatten({key: problem["input"]})), key), known)
    if problem["type"] == "model_type":
        example = next((each for each in known if each.startswith(f"{key}.")), f"{key}.KEY")
        return f"{key!r} is a group of settings. Set one of them, such as {example!r}."
    return f"{key}={problem['input']!r}: {problem['msg'].removeprefix('Value error, ')}."


def _check_combination(config: Config) -> None:
    if config.solver.name not in SOLVERS:
        raise SettingsError(f"solver.name={config.solver.name!r}: use one of {', '.join(SOLVERS)}.")
    if config.rounds and config.solver.dropout == 0:
        raise SettingsError(
            "solver.dropout=0 leaves no uncertainty to measure. Raise it, or set rounds=0."
        )
    if config.data.train is None and (
        config.data.valid or config.data.test or config.data.unlabeled
    ):
        raise SettingsError("Other data files are set, but data.train is not. Name a labeled file.")
    if config.compute.backend == "inline" and config.compute.train_workers > 1:
        raise SettingsError("compute.train_workers above 1 needs compute.backend=ray.")
