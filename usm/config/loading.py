"""Builds a run's settings from a preset, a YAML file and dotted overrides, in that order."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from usm.config.registry import SOLVERS, STRATEGIES
from usm.config.settings import Config
from usm.config.start_model import start_model_shape
from usm.credentials import without_credentials
from usm.errors import SettingsError
from usm.storage.location import Location

Flat = dict[str, Any]
"""Settings by dotted key."""

Settings = Mapping[str, Any] | str | os.PathLike[str] | None
"""A mapping, with nested or dotted keys, or a YAML file."""

Schema = TypeVar("Schema", bound=BaseModel)

DATA_FILES = ("data.train", "data.valid", "data.test", "data.unlabeled")
DATA_LISTS = ("data.added", "data.auxiliary", "data.proposed")
PRESETS: dict[str, Flat] = {
    "default": {},
    "paper": {
        "rounds": 3,
        "promotion": "better",
        "data.use_answers": False,
        "solver.hidden_size": 512,
        "solver.encoder_layers": 2,
        "solver.tree_scores": "additive",
        "solver.cues": False,
        "solver.word_dropout": 0,
        "solver.dropout": 0.5,
        "solver.beam_size": 5,
        "solver.min_word_count": 5,
        "solver.min_constant_count": 5,
        "training.epochs": 80,
        "training.batch_size": 64,
        "training.learning_rate": 1e-3,
        "training.schedule": "halving",
        "training.warmup": 0,
        "training.unlabeled_batch_ratio": 1,
        "training.fresh_student": False,
        "training.student_word_count": None,
        "decoding.plausibility": 0,
        "selection.strategy": "uncertainty",
        "reward.alpha": 0.5,
        "reward.grammar": "parses",
        "reward.weighting": "teacher",
    },
    "best": {
        "rounds": 1,
        "data.generated": 5000,
        "data.variants": 3,
        "solver.features": "auto",
        "training.outside_epochs": 10,
        "training.outside_learning_rate": 2e-3,
        "training.epochs": 15,
        "training.least_steps": 330,
        "training.learning_rate": 2e-3,
        "training.feature_learning_rate": 2e-4,
    },
}
_PRETRAINED: Flat = {
    "solver.dropout": 0.1,
    "training.epochs": 30,
    "training.batch_size": 16,
    "training.schedule": "linear",
    "training.warmup": 0.1,
    "training.weight_decay": 0,
}
# Laid over the preset, by preset and solver.
_FOR_SOLVERS: dict[str, dict[str, Flat]] = {
    "default": {
        "dns": {"training.epochs": 100},
        "math_en": {"training.epochs": 80},
        "group_att": {"training.epochs": 80, "training.learning_rate": 2e-3},
        "bert": _PRETRAINED | {"training.learning_rate": 1e-3},
        "unilm": _PRETRAINED | {"training.learning_rate": 1e-3},
    },
    "paper": {
        "dns": {"training.epochs": 200},
        "math_en": {"solver.dropout": 0.4},
        "group_att": {"solver.dropout": 0.3},
        "s_aligned": {"solver.dropout": 0.2},
        "bert": {"solver.hidden_size": 768, "training.learning_rate": 3e-4},
        "unilm": _PRETRAINED,
    },
}
_FOR_SOLVERS["best"] = {
    name: _FOR_SOLVERS["default"][name]
    | {"solver.features": None, "training.outside_learning_rate": None}
    for name in ("bert", "unilm")
} | {"deductive": {"solver.dropout": 0.15}}
_OWN_SOLVERS = {"default": "gts", "paper": "gts", "best": "deductive"}  # by preset
_ONLY_FOR = {
    "solver.pretrained": ("bert", "unilm"),
    "pretraining.epochs": ("bert", "unilm"),
    "solver.significant_numbers": ("dns",),
    "solver.retrieval_threshold": ("dns",),
    "solver.ensemble": ("math_en",),
}
_PRESET_KEYS = {
    key
    for table in (PRESETS, *_FOR_SOLVERS.values())
    for settings in table.values()
    for key in settings
}
_PLUGINS = {"solver.options": SOLVERS, "selection.options": STRATEGIES}
_CHOOSING_PRESETS = ("preset", "solver.name")
_LABEL_RATIO = "data.label_ratio"
_DEMO: Flat = {_LABEL_RATIO: 0.25}


def given_settings(
    source: Settings = None, overrides: Sequence[str] = (), defaults: Flat | None = None
) -> Flat:
    """Return the settings that the user named, without those that a preset implies."""
    given = (defaults or {}) | flatten(source if isinstance(source, Mapping) else read_yaml(source))
    given = overridden(given, parse_overrides(overrides))
    if given.get(_LABEL_RATIO, 1) is None:
        del given[_LABEL_RATIO]
    return given


def load_config(
    source: Settings = None, overrides: Sequence[str] = (), defaults: Flat | None = None
) -> Config:
    given = given_settings(source, overrides, defaults)
    shape: Flat = {}
    if isinstance(start := given.get("training.start_from"), str | os.PathLike):
        given["training.start_from"] = Location.of(start).address
        shape = flatten(start_model_shape(given["training.start_from"]), "solver.")
    # A saved model takes the place of the passes over outside data.
    implied: Flat = {"training.outside_epochs": 0} if shape else {}
    settings = _preset(shape | given) | implied | shape | given
    if is_demo(settings):
        settings = _DEMO | settings
    for key in DATA_FILES:
        if isinstance(settings.get(key), str | os.PathLike):
            settings[key] = Location.of(settings[key]).address  # a worker has another folder
    for key in DATA_LISTS:
        if isinstance(named := settings.get(key), str | os.PathLike | list):
            files = named if isinstance(named, list) else [named]
            settings[key] = [Location.of(str(each)).address for each in files]
    for key in ("solver.pretrained", "solver.features"):
        if isinstance(encoder := settings.get(key), str) and os.path.isdir(encoder):
            settings[key] = Location.of(encoder).address
    config = _with_options(validate(Config, nest(settings)))
    _check_combination(config, shape)
    return config


def is_demo(settings: Flat) -> bool:
    return all(settings.get(key) is None for key in DATA_FILES) and not settings.get(
        "data.proposed"
    )


def inputs_of(config: Config) -> list[str]:
    """Return the files and folders that a run reads."""
    settings = flatten(config.model_dump())
    paths = [settings[key] for key in (*DATA_FILES, "solver.pretrained", "solver.features")]
    paths += [path for key in DATA_LISTS for path in settings[key]]
    if start := config.training.start_from:
        paths += [(Location.of(start) / name).address for name in ("model", "model.json")]
    return list(filter(None, paths))


def implied_settings(settings: Flat) -> Flat:
    """Return all that follows from a preset and a solver alone. It needs no plug-in installed."""
    chosen = {key: settings[key] for key in _CHOOSING_PRESETS}
    return flatten(validate(Config, nest(_DEMO | _preset(chosen) | chosen)).model_dump())


def plugin_hashes(config: Config) -> dict[str, str]:
    """Return the hash of each plug-in's source, by the setting that names it."""
    names = {SOLVERS: config.solver.name, STRATEGIES: config.selection.strategy}
    hashes = {each.setting: each.source_hash(name) for each, name in names.items()}
    return {setting: digest for setting, digest in hashes.items() if digest}


def overridden(base: Flat, changes: Flat) -> Flat:
    """Lay changes over settings.

    A saved `config.yaml` spells out what its preset and solver implied. When either changes, those
    values give way, and only what the user had chosen stays. A plug-in's options go with it, and
    the demo corpus's label ratio with that corpus.
    """
    is_saved = base.keys() >= {*PRESETS["paper"], *_CHOOSING_PRESETS}  # as in every release
    for group, registry in _PLUGINS.items() if is_saved else ():
        if changes.get(registry.setting, base[registry.setting]) != base[registry.setting]:
            base = {key: value for key, value in base.items() if not key.startswith(group)}
    if is_saved and any(changes.get(key, base[key]) != base[key] for key in _CHOOSING_PRESETS):
        implied = implied_settings(base) | {"solver.name": _OWN_SOLVERS[base["preset"]]}
        base = {
            key: value
            for key, value in base.items()
            if key not in {*_PRESET_KEYS, "solver.name"} or value != implied[key]
        }
    if is_saved and is_demo(base) and not is_demo(base | changes):
        base = {key: value for key, value in base.items() if (key, value) not in _DEMO.items()}
    return base | changes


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
    """The demo's label ratio is left unset, or it would hide the labels of a file named later."""
    settings = without_credentials(config.model_dump())
    if is_demo(flat := flatten(settings)) and _DEMO.items() <= flat.items():
        settings["data"]["label_ratio"] = None
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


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
        problems = (_explain(each, known, prefix) for each in error.errors()[:5])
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


def is_setting(key: str) -> bool:
    """A plug-in's options are checked once it is known which plug-in they are for."""
    return key in setting_keys(Config) or key.startswith(tuple(f"{each}." for each in _PLUGINS))


def unknown_key(key: str, known: Iterable[str]) -> str:
    known = list(known)
    same_ending = [each for each in known if each.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = difflib.get_close_matches(key, same_ending or known, n=1, cutoff=0)
    return f"Unknown setting {key!r}. Did you mean {nearest[0]!r}?"


def _explain(problem: Any, known: list[str], prefix: str) -> str:
    key = prefix + ".".join(str(part) for part in problem["loc"] if part != "[key]")
    if problem["type"] == "extra_forbidden":
        return unknown_key(next(iter(flatten({key: problem["input"]})), key), known)
    if problem["type"] == "model_type":
        example = next((each for each in known if each.startswith(f"{key}.")), f"{key}.KEY")
        return f"{key!r} is a group of settings. Set one of them, such as {example!r}."
    return f"{key}={problem['input']!r}: {problem['msg'].removeprefix('Value error, ')}."


def _preset(given: Flat) -> Flat:
    preset = str(given.get("preset", "default"))
    solver = str(given.get("solver.name", _OWN_SOLVERS.get(preset)))
    for_solver = _FOR_SOLVERS.get(preset, {}).get(solver, {})
    return {"solver.name": solver} | PRESETS.get(preset, {}) | for_solver


def _with_options(config: Config) -> Config:
    """Check each plug-in's options and fill in its defaults, so that a saved run spells all out."""
    for group, registry in _PLUGINS.items():
        part, key = registry.setting.split(".")
        section = getattr(config, part)
        name = getattr(section, key)
        schema = None if name in registry.own else registry.load(name).Options
        if schema and schema.model_fields:
            options = validate(schema, section.options, f"{group}.").model_dump(mode="json")
            config = config.model_copy(
                update={part: section.model_copy(update={"options": options})}
            )
        elif section.options:
            raise SettingsError(
                f"{registry.setting}={name} has no options. "
                f"Remove {group}.{next(iter(section.options))}."
            )
    return config


def _check_combination(config: Config, start_shape: Flat) -> None:
    settings, defaults = flatten(config.model_dump()), flatten(Config().model_dump())
    for key, value in start_shape.items():
        if settings.get(key) != value:
            raise SettingsError(
                f"{key}={settings.get(key)}, but the model of training.start_from has {value}. "
                f"Leave {key} unset."
            )
    if start_shape and config.pretraining.epochs:
        raise SettingsError("training.start_from has its own encoder. Set pretraining.epochs=0.")
    if config.calibration_folds == 1:
        raise SettingsError("calibration_folds=1 leaves no label to train on. Use 0, or 2 or more.")
    for key, solvers in _ONLY_FOR.items():
        if settings[key] != defaults[key] and config.solver.name not in solvers:
            raise SettingsError(
                f"{key} needs solver.name={' or '.join(solvers)}, not {config.solver.name}."
            )
    if config.solver.features and config.solver.name in _ONLY_FOR["solver.pretrained"]:
        raise SettingsError(
            f"solver.name={config.solver.name} has its own encoder. Unset solver.features."
        )
    if config.solver.feature_layers and not config.solver.features:
        raise SettingsError("solver.feature_layers needs solver.features. Name an encoder there.")
    pretraining = config.pretraining
    if not (
        pretraining.masked_tokens or pretraining.word_structure or pretraining.sentence_structure
    ):
        raise SettingsError(
            "Every pretraining objective is off. Turn one on, such as pretraining.masked_tokens."
        )
    if config.rounds and config.selection.passes_needed and config.solver.dropout == 0:
        raise SettingsError(
            "solver.dropout=0 leaves no uncertainty to measure. Raise it, or set rounds=0."
        )
    if config.compute.backend == "inline" and config.compute.train_workers > 1:
        raise SettingsError("compute.train_workers above 1 needs compute.backend=ray.")
