"""Reads a sweep's file, and works out and checks every cell before anything starts."""

import copy
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from usm.config.dotted import Flat, flatten, parse_overrides, setting_keys, unknown_key, validate
from usm.config.idle import Holds, why_idle
from usm.config.loading import (
    Settings,
    is_setting,
    load_config,
    overridden,
    read_settings_file,
)
from usm.config.search_space import SweepSettings
from usm.config.settings import Config, Section
from usm.credentials import without_credentials
from usm.errors import SettingsError
from usm.experiment.preparation import FILE_KEYS
from usm.storage.location import Location
from usm.storage.sweep_state import describe

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_FOR_ALL_TRIALS = ("compute.", "tracking.")
# Many small trials at once use a cluster better than a few wide ones.
_TRIAL_DEFAULTS: Flat = {"compute.cpus_per_worker": 1, "compute.scoring_actors": 1}


class SweepFile(Section):
    sweep: SweepSettings


@dataclass(frozen=True)
class Cell:
    """One combination of conditions. `settings` are as the user gave them, before any preset."""

    conditions: dict[str, Any]
    settings: Flat

    def config(self, params: Mapping[str, Any] | None = None) -> Config:
        return load_config(overridden(self.settings, dict(params or {})), defaults=_TRIAL_DEFAULTS)

    @property
    def title(self) -> str:
        return describe(self.conditions)


@dataclass(frozen=True)
class Plan:
    settings: SweepSettings
    cells: list[Cell]
    baseline: dict[str, Any]

    @property
    def trials_per_cell(self) -> int:
        return self.settings.trials if self.settings.search else 1

    @property
    def common(self) -> Config:
        """Any cell's settings: `compute` and `tracking` are the same in all."""
        return self.cells[0].config()

    @property
    def objective(self) -> str:
        """A plain grid chooses little, so it is spared the folds."""
        default = "cross_validated_probability" if self.settings.search else "valid_accuracy"
        return self.settings.objective or default

    def start_of(self, cell: Cell) -> Flat:
        """Return the cell's values of the searched settings, or the nearest in each range."""
        values, search = flatten(cell.config().model_dump()), self.settings.search
        return {key: space.nearest(values.get(key)) for key, space in search.items()}

    def refuse_idle(self, holds: Sequence[Holds]) -> None:
        """A varied setting must act in some cell. `holds` describes each cell's data."""
        axes = [name for name, axis in self.settings.grid.items() if isinstance(axis, list)]
        varied = [name for name in axes if is_setting(name) and len(self.settings.grid[name]) > 1]
        for key in (*varied, *self.settings.search):
            tried = itertools.product(zip(self.cells, holds, strict=True), self.extremes() or [{}])
            causes = (why_idle(key, cell.config(params), held) for (cell, held), params in tried)
            if (first := next(causes)) and all(causes):
                raise SettingsError(f"The sweep varies {key}, which has no effect {first}.")

    def extremes(self) -> list[Flat]:
        """Return each searched setting alone at each end of its range, or at each choice."""
        search = self.settings.search
        return [{key: value} for key, space in search.items() for value in space.extremes]


def stages_of(settings: SweepSettings, out: Location) -> Location:
    return Location.of(settings.stages) if settings.stages else out / "stages"


def load_plan(source: Settings, overrides: Sequence[str] = ()) -> Plan:
    """An override of a setting that the file varies fixes it at that value."""
    if isinstance(source, Mapping):
        dotted = {key: value for key, value in source.items() if key.startswith("sweep.")}
        content = copy.deepcopy({key: source[key] for key in source if key not in dotted})
        content |= {"sweep": content.get("sweep", {})} if dotted else {}
        source = "The configuration"
    else:
        content, dotted = read_settings_file(source), {}
    if not isinstance(content.get("sweep"), dict):
        raise SettingsError(f"{source} has no `sweep` section. For a single run, use `usm run`.")
    whole_grid = copy.deepcopy(content["sweep"].get("grid") or {})
    section, fixed = _apply_overrides(
        content.pop("sweep"), flatten(dotted) | parse_overrides(overrides)
    )
    settings = validate(SweepFile, {"sweep": section}).sweep
    base = flatten(content)
    _check_keys(settings, base | fixed, [*whole_grid, *settings.grid])
    axes = [[(name, label) for label in axis] for name, axis in settings.grid.items()]
    cells = [_cell(dict(labels), settings, base, fixed) for labels in itertools.product(*axes)]
    plan = Plan(settings, cells, _baseline(settings, whole_grid))
    for cell, params in itertools.product(plan.cells, [{}, *plan.extremes()]):
        try:
            cell.config(params)
        except SettingsError as error:
            place = describe(cell.conditions | params) or "its settings"
            raise SettingsError(f"{error} ({source}, at {place}.)") from error
    plan.refuse_idle([Holds()] * len(cells))
    return plan


def _apply_overrides(section: dict[str, Any], overrides: Flat) -> tuple[dict[str, Any], Flat]:
    """Return the sweep's section with its own overrides applied, and the other overrides."""
    parts = {name: section.get(name) or {} for name in ("grid", "search")}
    if not all(isinstance(part, dict) for part in parts.values()):
        raise SettingsError("sweep.grid and sweep.search must each map names to values.")
    grid = parts["grid"]
    search = {
        key: {"choices": space} if isinstance(space, list) else space
        for key, space in parts["search"].items()
    }
    fixed: Flat = {}
    for key, value in overrides.items():
        name = key.removeprefix("sweep.grid.").removeprefix("sweep.search.")
        if key.startswith("sweep.grid.") or (key in grid and not is_setting(key)):
            grid[name] = _narrowed(
                name, grid.get(name), value if isinstance(value, list) else [value]
            )
        elif key.startswith("sweep.search.") and isinstance(value, list):
            search[name] = {"choices": value}
        elif key.startswith("sweep.search."):
            name, _, part = name.rpartition(".")
            search[name] = search.get(name, {}) | {part: value}
        elif key.startswith("sweep.baseline."):
            named = section["baseline"] if isinstance(section.get("baseline"), dict) else {}
            section["baseline"] = named | {key.removeprefix("sweep.baseline."): value}
        elif key.startswith("sweep."):
            section[key.removeprefix("sweep.")] = value
        else:
            fixed[key] = value
            grid.pop(key, None)
            search.pop(key, None)
    grid = {name: axis if isinstance(axis, list | dict) else [axis] for name, axis in grid.items()}
    return section | {"grid": grid, "search": search}, fixed


def _narrowed(name: str, axis: Any, values: list[Any]) -> Any:
    if not isinstance(axis, dict):
        return values
    if unknown := [value for value in values if value not in axis]:
        raise SettingsError(f"{name} has no {unknown[0]!r}. Choose among: {', '.join(axis)}.")
    return {value: axis[value] for value in values}


def _baseline(settings: SweepSettings, whole_grid: Mapping[str, Any]) -> dict[str, Any]:
    """Return the baseline's label on each axis. `whole_grid` is as it was before overrides."""
    if settings.baseline is None:
        return {}
    places = {
        (name, _spelled(label)): label
        for grid in (whole_grid, settings.grid)
        for name, axis in grid.items()
        if name not in settings.repeats and isinstance(axis, list | dict)
        for label in axis
    }
    named = settings.baseline if isinstance(settings.baseline, dict) else {"": settings.baseline}
    baseline = {}
    for axis, label in flatten(named).items():
        found = [name for name, text in places if text == _spelled(label) and axis in ("", name)]
        if len(found) != 1:
            choices = ", ".join(f"{{{name}: {text}}}" for name, text in places) or "add an axis"
            raise SettingsError(
                f"sweep.baseline: {label!r} must be the label of one axis that is no repeat: "
                f"{choices}."
            )
        baseline[found[0]] = places[found[0], _spelled(label)]
    return dict(without_credentials(baseline))


def _spelled(label: object) -> str:
    """The command line gives as text what YAML gives as a number or a truth value."""
    return f"{label:g}" if isinstance(label, float) else str(label).lower()


def _check_keys(settings: SweepSettings, base: Flat, axes: Collection[str]) -> None:
    groups = [
        flatten(group)
        for axis in settings.grid.values()
        if isinstance(axis, dict)
        for group in axis.values()
    ]
    listed = {name: axis for name, axis in settings.grid.items() if isinstance(axis, list)}
    used = set(_PLACEHOLDER.findall(str([base, groups, *listed.values()])))
    for key in [*(name for name in listed if name not in used), *settings.search]:
        if not is_setting(key):
            raise SettingsError(f"In the sweep: {unknown_key(key, setting_keys(Config))}")
    if "repeats" in settings.model_fields_set and (odd := set(settings.repeats) - set(axes)):
        raise SettingsError(f"sweep.repeats names {min(odd)!r}, which is no axis of sweep.grid.")
    conditions = [*listed, *(key for group in groups for key in group)]
    for key in [*conditions, *settings.search]:
        if key.startswith(_FOR_ALL_TRIALS):
            raise SettingsError(f"{key} is the same for all trials. Move it out of `sweep`.")
    for key in settings.search:
        if key in conditions or key == "seed" or key.removeprefix("data.") in FILE_KEYS:
            raise SettingsError(
                f"{key} is a condition, and cannot be searched. Keep it in sweep.grid."
            )


def _cell(conditions: dict[str, Any], sweep: SweepSettings, base: Flat, fixed: Flat) -> Cell:
    changes: Flat = {}
    for name, label in conditions.items():
        axis = sweep.grid[name]
        if isinstance(axis, dict):
            changes |= flatten(axis[label])
        elif is_setting(name):
            changes[name] = label
    base, changes = (
        {key: _filled(value, conditions) for key, value in layer.items()}
        for layer in (base, changes | fixed)
    )
    varied = {name: label for name, label in conditions.items() if len(sweep.grid[name]) > 1}
    return Cell(without_credentials(varied), overridden(base, changes))


def _filled(value: Any, conditions: Mapping[str, Any]) -> Any:
    """Fill in placeholders. The options of a URI move behind the path that is appended to it."""
    if isinstance(value, list):
        return [_filled(item, conditions) for item in value]
    if not isinstance(value, str):
        return value
    options = []

    def label(match: re.Match[str]) -> str:
        text = str(conditions.get(match[1], match[0]))
        if "://" in text and "?" in text:
            text, _, query = text.partition("?")
            options.append(query)
        return text

    filled = _PLACEHOLDER.sub(label, value)
    return f"{filled}?{'&'.join(options)}" if options else filled
