"""Builds a run's settings from a preset, a YAML file and dotted overrides, in that order."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

import yaml

from usm.config.dotted import Flat, flatten, nest, parse_overrides, setting_keys, validate
from usm.config.presets import FOR_MANY_LABELS, MANY_LABELS, PRESET_KEYS, PRESETS, preset_values
from usm.config.registry import LOSSES, REWARDS, SOLVERS, STRATEGIES
from usm.config.settings import ONLY_FOR, PRETRAINED_SOLVERS, STARTER, Config, SolverSettings
from usm.config.start_model import SHAPE, default_start, model_json, names_starter, start_shape
from usm.config.students import student_config
from usm.credentials import without_credentials
from usm.errors import SettingsError
from usm.storage.location import Location
from usm.storage.migrations import current_settings

Settings = Mapping[str, Any] | str | os.PathLike[str] | None
"""A mapping, with nested or dotted keys, or a YAML file."""

GIVEN = "given"
"""Under this key, a saved `config.yaml` lists the settings that the user named."""

DATA_FILES = ("data.train", "data.valid", "data.test", "data.unlabeled")
DATA_LISTS = ("data.added", "data.auxiliary", "data.proposed")
_ENCODERS = (
    *("solver.pretrained", "solver.features", "student.pretrained", "student.features"),
    "training.word_vectors",
)
_PLUGINS = {
    "solver.options": SOLVERS,
    "selection.options": STRATEGIES,
    "reward.options": REWARDS,
    "loss.options": LOSSES,
}
_START = "training.start_from"
_CHOOSING_PRESETS = ("preset", "solver.name", _START)
_SHAPE_KEYS = [f"solver.{name}" for name in SHAPE]
_CHOOSING_START = ("pretraining.epochs", "training.word_vectors", *_SHAPE_KEYS)
# A file with all of these keys is a saved `config.yaml`, of this release or an earlier one.
_ALWAYS_SAVED = {"preset", "solver.name", *PRESETS["paper"]}
_ALWAYS_SAVED -= {"training.least_pool_passes", "selection.measure"}
_LABEL_RATIO = "data.label_ratio"
_DEMO: Flat = {_LABEL_RATIO: 0.25}


def given_settings(
    source: Settings = None, overrides: Sequence[str] = (), defaults: Flat | None = None
) -> Flat:
    """Return the settings that the user named, without those that a preset implies."""
    content = source if isinstance(source, Mapping) else read_settings_file(source)
    given = overridden((defaults or {}) | flatten(content), parse_overrides(overrides))
    if given.get(_LABEL_RATIO, 1) is None:
        del given[_LABEL_RATIO]
    return given


def load_config(
    source: Settings = None, overrides: Sequence[str] = (), defaults: Flat | None = None
) -> Config:
    given = given_settings(source, overrides, defaults)
    named = given.pop(GIVEN, list(given))
    if _START not in given:
        given[_START] = default_start(given)
    elif isinstance(given[_START], str | os.PathLike) and not names_starter(given[_START]):
        given[_START] = Location.of(given[_START]).address
    start = given[_START]
    shape = flatten(start_shape(start), "solver.") if isinstance(start, str) else {}
    settings = preset_values(shape | given) | shape | given
    if _is_demo(settings):
        settings = _DEMO | settings
    for key in DATA_FILES:
        if isinstance(settings.get(key), str | os.PathLike):
            settings[key] = Location.of(settings[key]).address  # a worker has another folder
    for key in DATA_LISTS:
        if isinstance(value := settings.get(key), str | os.PathLike | list):
            files = value if isinstance(value, list) else [value]
            settings[key] = [Location.of(str(file)).address for file in files]
    for key in _ENCODERS:
        if isinstance(encoder := settings.get(key), str) and os.path.isdir(encoder):
            settings[key] = Location.of(encoder).address
    config = _with_options(validate(Config, nest(settings)))
    _check_combination(config, shape)
    student = validate(SolverSettings, config.student, "student.")
    config = config.changed({"student": student.model_dump(exclude_unset=True)})
    try:
        if config.student:
            _check_combination(_with_options(student_config(config)), {})
    except SettingsError as error:
        raise SettingsError(str(error).replace("solver.", "student.")) from error
    return config.with_given(named)


def for_third_language(config: Config) -> Config:
    """Leave out the starter, and the stories and variants that the user did not ask for.

    All three are in English or Chinese.
    """
    if config.training.start_from == STARTER:
        saved = flatten(config.model_dump()) | {GIVEN: config.given}
        config = load_config(overridden(saved, {_START: None}))
    return _unless_given(config, {"data.generated": 0, "data.variants": 0})


def fitted_to_labels(config: Config, equations: int) -> Config:
    """Speed up the default training from random weights if it is long. The user's values stay."""
    training, solver = config.training, config.solver
    has_more = config.student or training.start_from or training.word_vectors or solver.features
    if equations < MANY_LABELS or has_more or (config.preset, solver.name) != ("default", "gts"):
        return config
    return _unless_given(config, FOR_MANY_LABELS)


def _unless_given(config: Config, changes: Flat) -> Config:
    """Change those of the settings that the user has left to the preset."""
    settings = flatten(config.model_dump())
    implied = implied_settings(settings)
    left = (key for key in changes if key not in config.given and settings[key] == implied[key])
    return config.changed({key: changes[key] for key in left})


def _is_demo(settings: Flat) -> bool:
    has_files = any(settings.get(key) is not None for key in DATA_FILES)
    return not (has_files or settings.get("data.proposed"))


def inputs_of(config: Config) -> list[str]:
    """Return the files and folders that a run reads."""
    settings = flatten(config.model_dump())
    paths = [settings.get(key) for key in (*DATA_FILES, *_ENCODERS)]
    paths += [path for key in DATA_LISTS for path in settings[key]]
    if (start := config.training.start_from) and start != STARTER:
        paths += [(Location.of(start) / "model").address, model_json(start).address]
    return list(filter(None, paths))


def implied_settings(settings: Flat) -> Flat:
    """Return all that follows from a preset, a solver and a start. It needs no plug-in."""
    chosen = {key: settings.get(key) for key in _CHOOSING_PRESETS}
    return flatten(validate(Config, nest(_DEMO | preset_values(chosen) | chosen)).model_dump())


def plugin_hashes(config: Config) -> dict[str, str]:
    """Return the hash of each plug-in's source, by the setting that names it."""
    settings = flatten(config.model_dump())
    hashes = {kind.setting: kind.source_hash(settings[kind.setting]) for kind in _PLUGINS.values()}
    hashes["student.name"] = SOLVERS.source_hash(settings.get("student.name", "gts"))
    return {setting: digest for setting, digest in hashes.items() if digest}


def overridden(base: Flat, changes: Flat) -> Flat:
    """Lay changes over settings."""
    given = (base | changes).get(GIVEN, [])
    if not (isinstance(given, list) and all(isinstance(key, str) for key in given)):
        raise SettingsError(f"{GIVEN!r} must be a list of keys, as usm saves it. Remove it.")
    if base.keys() >= _ALWAYS_SAVED:
        base = _without_outdated(current_settings(base) | {GIVEN: given}, changes)
    return base | changes | ({GIVEN: [*given, *changes]} if GIVEN in base else {})


def _without_outdated(saved: Flat, changes: Flat) -> Flat:
    """A saved `config.yaml` spells out every setting. Drop those that followed from a changed one.

    A plug-in's options follow from the plug-in, a preset's values from the preset, solver and
    start, and the demo's label ratio from the demo corpus.
    """
    changed = {key for key, value in changes.items() if value != saved.get(key)}
    options = tuple(group for group, registry in _PLUGINS.items() if registry.setting in changed)
    saved = {key: value for key, value in saved.items() if not key.startswith(options)}
    choosing = (*_CHOOSING_PRESETS, *(_CHOOSING_START if saved[_START] == STARTER else ()))
    if changed.intersection(choosing):
        saved = _without_preset(saved)
    if _is_demo(saved) and not _is_demo(saved | changes):
        saved = {key: value for key, value in saved.items() if (key, value) not in _DEMO.items()}
    return saved


def _without_preset(saved: Flat) -> Flat:
    """Drop the values that the preset set, and keep those that the user named.

    A value that differs from the preset's stays even if it is not listed as given: someone has
    edited the file, or an earlier release saved it.
    """
    implied, given = implied_settings(saved), saved[GIVEN]
    of_preset = preset_values({"preset": saved["preset"], _START: saved[_START]})
    implied["solver.name"] = of_preset["solver.name"]
    kept = {
        key: value
        for key, value in saved.items()
        if key in given or key not in PRESET_KEYS or value != implied.get(key, ...)
    }
    if _START not in given and kept[_START] == default_start(kept):
        del kept[_START]
    return kept


def read_yaml(source: str | os.PathLike[str] | None) -> dict[str, Any]:
    """Return a file's settings, without the list of those that were given."""
    return {key: value for key, value in read_settings_file(source).items() if key != GIVEN}


def read_settings_file(source: str | os.PathLike[str] | None) -> dict[str, Any]:
    if source is None:
        return {}
    try:
        content = yaml.safe_load(Location.of(source).read())
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise SettingsError(f"{source} is not valid YAML: {cause}") from error
    if not isinstance(content, dict | None):
        raise SettingsError(f"{source} must hold settings, such as `seed: 1`.")
    return content or {}


def to_yaml(config: Config) -> str:
    """The demo's label ratio is left unset, or it would hide the labels of a file named later."""
    settings = without_credentials(config.model_dump())
    if _is_demo(flat := flatten(settings)) and _DEMO.items() <= flat.items():
        settings["data"]["label_ratio"] = None
    return yaml.safe_dump(settings | {GIVEN: config.given}, sort_keys=False, allow_unicode=True)


def is_setting(key: str) -> bool:
    """A plug-in's options are checked once it is known which plug-in they are for."""
    key = re.sub(r"^student\.", "solver.", key)
    return key in setting_keys(Config) or key.startswith(tuple(f"{group}." for group in _PLUGINS))


def _with_options(config: Config) -> Config:
    """Check each plug-in's options and fill in its defaults, so that a saved run spells all out."""
    for group, registry in _PLUGINS.items():
        name, given = attrgetter(registry.setting, group)(config)
        schema = registry.options(name)
        if schema and schema.model_fields:
            options = validate(schema, given, f"{group}.").model_dump(mode="json")
            config = config.changed({group: options})
        elif given:
            key = f"{group}.{next(iter(given))}"
            raise SettingsError(f"{registry.setting}={name} has no options. Remove {key}.")
    return config


def _check_combination(config: Config, shape: Flat) -> None:
    if conflict := next(_conflicts(config, shape), None):
        raise SettingsError(conflict)


def _conflicts(config: Config, shape: Flat) -> Iterator[str]:
    """`shape` are the settings that the model of `training.start_from` fixes."""
    settings, defaults = flatten(config.model_dump()), flatten(Config().model_dump())
    solver, pretraining = config.solver, config.pretraining
    for key, value in shape.items():
        if settings.get(key) != value:
            fixed = f"the model of training.start_from has {value}"
            yield f"{key}={settings.get(key)}, but {fixed}. Leave {key} unset."
    if shape and config.training.word_vectors:
        yield "training.start_from has its own words. Unset training.word_vectors."
    if config.training.word_vectors and solver.name in PRETRAINED_SOLVERS:
        yield f"solver.name={solver.name} has its own words. Unset training.word_vectors."
    if shape and pretraining.epochs:
        yield "training.start_from has its own encoder. Set pretraining.epochs=0."
    if config.calibration_folds == 1:
        yield "calibration_folds=1 leaves no label to train on. Use 0, or 2 or more."
    if config.data.equation_ratio < 1 and not config.data.use_answers:
        yield (
            "data.equation_ratio leaves answer keys, which data.use_answers=false ignores. "
            "Set data.use_answers=true, or hide whole labels with data.label_ratio."
        )
    for key, solvers in ONLY_FOR.items():
        if settings[key] != defaults[key] and solver.name not in solvers:
            yield f"{key} needs solver.name={' or '.join(solvers)}, not {solver.name}."
    if solver.features and solver.name in PRETRAINED_SOLVERS:
        yield f"solver.name={solver.name} has its own encoder. Unset solver.features."
    if solver.feature_layers and not solver.features:
        yield "solver.feature_layers needs solver.features. Name an encoder there."
    has_structure = pretraining.word_structure or pretraining.sentence_structure
    if not (pretraining.masked_tokens or has_structure):
        yield "Every pretraining objective is off. Turn one on, such as pretraining.masked_tokens."
    if config.rounds and config.selection.passes_needed and solver.dropout == 0:
        yield "solver.dropout=0 leaves no uncertainty to measure. Raise it, or set rounds=0."
    if config.compute.backend == "inline" and config.compute.train_workers > 1:
        yield "compute.train_workers above 1 needs compute.backend=ray."
