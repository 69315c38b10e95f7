"""Settings by dotted key: parsed, flattened, nested and validated, with errors that name a key."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from usm.errors import SettingsError

Flat = dict[str, Any]
"""Settings by dotted key."""

Schema = TypeVar("Schema", bound=BaseModel)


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


def validate(schema: type[Schema], settings: Mapping[str, Any], prefix: str = "") -> Schema:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        known = setting_keys(schema, prefix)
        problems = (_explain(problem, known, prefix) for problem in error.errors()[:5])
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
    same_ending = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = difflib.get_close_matches(key, same_ending or known, n=1, cutoff=0)
    return f"Unknown setting {key!r}. Did you mean {nearest[0]!r}?"


def _explain(problem: Any, known: list[str], prefix: str) -> str:
    key = prefix + ".".join(str(part) for part in problem["loc"] if part != "[key]")
    if problem["type"] == "extra_forbidden":
        return unknown_key(next(iter(flatten({key: problem["input"]})), key), known)
    if problem["type"] == "model_type":
        example = next((name for name in known if name.startswith(f"{key}.")), f"{key}.KEY")
        return f"{key!r} is a group of settings. Set one of them, such as {example!r}."
    return f"{key}={problem['input']!r}: {problem['msg'].removeprefix('Value error, ')}."
