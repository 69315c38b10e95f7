"""A plan's cells with their data read, each under the key that finds its trials again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from usm.config.loading import plugin_hashes
from usm.config.registry import solver_class
from usm.errors import SettingsError
from usm.experiment.preparation import Sources, prepare
from usm.hashing import fingerprint
from usm.method.teacher import start_hash
from usm.nn.features import named_encoder
from usm.nn.pretrained import fetch_pretrained
from usm.observer import Observer
from usm.stages.keys import keyed
from usm.storage.sweep_state import SweepState
from usm.sweeps.plan import FILE_KEYS, READING_KEYS, Cell, Plan, source_reader

_NOT_DECIDING = (
    "compute",
    "tracking",
    "training.start_from",
    *(f"data.{name}" for name in FILE_KEYS - READING_KEYS),
)


@dataclass(frozen=True)
class ReadCell:
    """`deciding` and the `contents` of its encoders, plug-ins and start decide its trials."""

    cell: Cell
    sources: Sources
    deciding: tuple[object, ...]
    contents: list[str]

    def key(self, conditions: Mapping[str, Any]) -> str:
        """The conditions part two cells that differ in their labels alone."""
        return fingerprint(*self.deciding, conditions, *self.contents)


def read_cells(plan: Plan, observer: Observer) -> list[ReadCell]:
    read, cells = source_reader(), []
    search = {key: keyed(each) for key, each in plan.settings.search.items()}
    notes: dict[str, None] = {}
    with observer.task("reading the data", len(plan.cells)) as advance:
        for done, cell in enumerate(plan.cells, start=1):
            config = cell.config()
            sources = read(config.data)
            prepared = prepare(config, sources)
            if not prepared.split.training.valid:
                raise SettingsError(
                    "A sweep ranks its trials on gold labels, and there are none. "
                    "Name a file of them as data.valid."
                )
            notes |= dict.fromkeys(prepared.notes)
            language = prepared.split.training.language
            variants = [cell.config(params) for params in ({}, *plan.extremes())]
            solvers = [each.solver for each in variants if not each.training.start_from]
            starts = sorted({start_hash(each) or "" for each in variants} - {""})
            plugins = sorted(
                {digest for each in variants for digest in plugin_hashes(each).values()}
            )
            names = {each.pretrained for each in solvers if solver_class(each.name).is_pretrained}
            names |= {named_encoder(each, language)[0] for each in solvers if each.features}
            encoders = sorted(fetch_pretrained(name, language).fingerprint for name in names)
            settings = keyed(config, without=_NOT_DECIDING)
            deciding = (settings, config.compute.train_workers, search, sources.fingerprints)
            cells.append(ReadCell(cell, sources, deciding, [*encoders, *plugins, *starts]))
            advance(done)
    for note in notes:
        observer.note(note)
    return cells


def enter_cells(cells: Sequence[ReadCell], state: SweepState) -> dict[str, ReadCell]:
    """Make these the sweep's current cells, and return them by key.

    A cell's conditions change when an axis is widened or narrowed. It then keeps the key that it
    got under its first ones, and so its trials.
    """
    for trial in state.trials:
        state.first_conditions.setdefault(trial.cell, trial.conditions)
    own = [each.key(each.cell.conditions) for each in cells]
    free = {key: first for key, first in state.first_conditions.items() if key not in own}
    by_key = {}
    for each, key in zip(cells, own, strict=True):
        if key not in state.first_conditions:
            key = next((stored for stored, first in free.items() if each.key(first) == stored), key)
            free.pop(key, None)
        by_key[key] = each
        for trial in state.of_cell(key):
            trial.conditions = each.cell.conditions
    state.cells = list(by_key)
    return by_key
