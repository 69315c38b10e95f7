"""Builds a run's settings from a preset, a YAML file and dotted overrides, in that order."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from usm.config.dotted import Flat, flatten, nest, parse_overrides, setting_keys, validate
from usm.config.presets import PRESET_KEYS, PRESETS, preset_values
from usm.config.registry import REWARDS, SOLVERS, STRATEGIES
from usm.config.settings import ONLY_FOR, PRETRAINED_SOLVERS, STARTER, Config
from usm.config.start_model import SHAPE, default_start, names_starter, start_shape
from usm.config.students import checked_student, student_config
from usm.credentials import without_credentials
from usm.errors import SettingsError
from usm.storage.location import Location
from usm.storage.migrations import current_settings

Settings = Mapping[str, Any] | str | os.PathLike[str] | None
"""A mapping, with nested or dotted keys, or a YAML file."""

DATA_FILES = ("data.train", "data.valid", "data.test", "data.unlabeled")
DATA_LISTS = ("data.added", "data.auxiliary", "data.proposed")
_ENCODERS = (
    *("solver.pretrained", "solver.features", "student.pretrained", "student.features"),
    "training.word_vectors",
)
_PLUGINS = {"solver.options": SOLVERS, "selection.options": STRATEGIES, "reward.options": REWARDS}
_START = "training.start_from"
_CHOOSING_PRESETS = ("preset", "solver.name", _START)
_CHOOSING_START = ("pretraining.epochs", "training.word_vectors", *(f"solver.{it}" for it in SHAPE))
# What a `config.yaml` of any release has.
_ALWAYS_SAVED = {"preset", "solver.name", *PRESETS["paper"]}
_ALWAYS_SAVED -= {"training.least_pool_passes", "selection.measure"}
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
    if _START not in given:
        given[_START] = default_start(given)
    elif isinstance(given[_START], str | os.PathLike) and not names_starter(given[_START]):
        given[_START] = Location.of(given[_START]).address
    start = given[_START]
    shape = flatten(start_shape(start), "solver.") if isinstance(start, str) else {}
    settings = preset_values(shape | given) | shape | given
    if is_demo(settings):
        settings = _DEMO | settings
    for key in DATA_FILES:
        if isinstance(settings.get(key), str | os.PathLike):
            settings[key] = Location.of(settings[key]).address  # a worker has another folder
    for key in DATA_LISTS:
        if isinstance(named := settings.get(key), str | os.PathLike | list):
            files = named if isinstance(named, list) else [named]
            settings[key] = [Location.of(str(each)).address for each in files]
    for key in _ENCODERS:
        if isinstance(encoder := settings.get(key), str) and os.path.isdir(encoder):
            settings[key] = Location.of(encoder).address
    config = _with_options(validate(Config, nest(settings)))
    _check_combination(config, shape)
    config = checked_student(config)
    try:
        if config.student:
            _check_combination(_with_options(student_config(config)), {})
    except SettingsError as error:
        raise SettingsError(str(error).replace("solver.", "student.")) from error
    return config


def from_random_weights(config: Config) -> Config:
    """Return the settings that `training.start_from=null` would have given."""
    return load_config(overridden(flatten(config.model_dump()), {_START: None}))


def is_demo(settings: Flat) -> bool:
    return all(settings.get(key) is None for key in DATA_FILES) and not settings.get(
        "data.proposed"
    )


def inputs_of(config: Config) -> list[str]:
    """Return the files and folders that a run reads."""
    settings = flatten(config.model_dump())
    paths = [settings.get(key) for key in (*DATA_FILES, *_ENCODERS)]
    paths += [path for key in DATA_LISTS for path in settings[key]]
    if (start := config.training.start_from) and start != STARTER:
        paths += [(Location.of(start) / name).address for name in ("model", "model.json")]
    return list(filter(None, paths))


def implied_settings(settings: Flat) -> Flat:
    """Return all that follows from a preset, a solver and a start. It needs no plug-in."""
    chosen = {key: settings.get(key) for key in _CHOOSING_PRESETS}
    return flatten(validate(Config, nest(_DEMO | preset_values(chosen) | chosen)).model_dump())


def plugin_hashes(config: Config) -> dict[str, str]:
    """Return the hash of each plug-in's source, by the setting that names it."""
    names = flatten(config.model_dump())
    hashes = {each.setting: each.source_hash(names[each.setting]) for each in _PLUGINS.values()}
    hashes["student.name"] = SOLVERS.source_hash(names.get("student.name", "gts"))
    return {setting: digest for setting, digest in hashes.items() if digest}


def overridden(base: Flat, changes: Flat) -> Flat:
    """Lay changes over settings.

    A saved `config.yaml` spells out what its preset, solver and start implied. When one changes,
    those values give way, and only what the user had chosen stays.
    A plug-in's options go with it, and the demo corpus's label ratio with that corpus.
    """
    if is_saved := base.keys() >= _ALWAYS_SAVED:
        base = current_settings(base)
    for group, registry in _PLUGINS.items() if is_saved else ():
        if registry.setting in changes and changes[registry.setting] != base.get(registry.setting):
            base = {key: value for key, value in base.items() if not key.startswith(group)}
    choosing = (*_CHOOSING_PRESETS, *(_CHOOSING_START if base.get(_START) == STARTER else ()))
    if is_saved and any(changes[key] != base.get(key) for key in choosing if key in changes):
        base = _chosen_among(base)
    if is_saved and is_demo(base) and not is_demo(base | changes):
        base = {key: value for key, value in base.items() if (key, value) not in _DEMO.items()}
    return base | changes


def _chosen_among(saved: Flat) -> Flat:
    """Return the saved settings without those that followed from the others."""
    implied = implied_settings(saved)
    implied["solver.name"] = preset_values({"preset": saved["preset"], _START: saved[_START]})[
        "solver.name"
    ]
    chosen = {
        key: value
        for key, value in saved.items()
        if key not in PRESET_KEYS or value != implied.get(key, ...)
    }
    if chosen[_START] == default_start(chosen):
        del chosen[_START]
    return chosen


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


def is_setting(key: str) -> bool:
    """A plug-in's options are checked once it is known which plug-in they are for."""
    key = re.sub(r"^student\.", "solver.", key)
    return key in setting_keys(Config) or key.startswith(tuple(f"{each}." for each in _PLUGINS))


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


def _check_combination(config: Config, shape: Flat) -> None:
    settings, defaults = flatten(config.model_dump()), flatten(Config().model_dump())
    for key, value in shape.items():
        if settings.get(key) != value:
            raise SettingsError(
                f"{key}={settings.get(key)}, but the model of training.start_from has {value}. "
                f"Leave {key} unset."
            )
    if shape and config.training.word_vectors:
        raise SettingsError("training.start_from has its own words. Unset training.word_vectors.")
    if config.training.word_vectors and config.solver.name in PRETRAINED_SOLVERS:
        raise SettingsError(
            f"solver.name={config.solver.name} has its own words. Unset training.word_vectors."
        )
    if shape and config.pretraining.epochs:
        raise SettingsError("training.start_from has its own encoder. Set pretraining.epochs=0.")
    if config.calibration_folds == 1:
        raise SettingsError("calibration_folds=1 leaves no label to train on. Use 0, or 2 or more.")
    if config.data.equation_ratio < 1 and not config.data.use_answers:
        raise SettingsError(
            "data.equation_ratio leaves answer keys, which data.use_answers=false ignores. "
            "Set data.use_answers=true, or hide whole labels with data.label_ratio."
        )
    for key, solvers in ONLY_FOR.items():
        if settings[key] != defaults[key] and config.solver.name not in solvers:
            raise SettingsError(
                f"{key} needs solver.name={' or '.join(solvers)}, not {config.solver.name}."
            )
    if config.solver.features and config.solver.name in PRETRAINED_SOLVERS:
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
