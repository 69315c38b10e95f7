"""A plan's cells with their data read, and the stored trials that belong to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, NamedTuple

from usm.config.idle import Holds
from usm.config.search_space import LABEL_RATIO, Range
from usm.config.settings import Config
from usm.data.splits.sources import Sources
from usm.data.splits.training_data import TrainingData
from usm.errors import SettingsError
from usm.experiment.notes import holdings, notes_on
from usm.experiment.preparation import cached_reader, prepare
from usm.experiment.request import Fingerprint, Request
from usm.observer import Observer
from usm.stages.keys import key
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.sweep_state import SweepState, Trial
from usm.sweeps.plan import Cell, Plan
from usm.tracking.run_log import RunLog, read_record

Search = dict[str, Range]

_ALPHA = "reward.alpha"


@dataclass(frozen=True)
class ReadCell:
    """`fingerprints` has one for the cell's own settings, then one for each end of the search."""

    cell: Cell
    sources: Sources
    search: Search
    fingerprints: list[Fingerprint]
    holds: Holds

    @property
    def name(self) -> str:
        """The conditions count too, since two labels of an axis may have the same settings."""
        runs = [fingerprint.key for fingerprint in self.fingerprints]
        return key("cell", runs, _stored(self.search), self.cell.conditions).removeprefix("cell-")

    def would_run(self, trial: Trial, finished: Fingerprint) -> bool:
        """Say whether a finished trial is one that this cell could have run."""
        if trial.params.keys() != self.search.keys():
            return False
        if not all(value in self.search[name] for name, value in trial.params.items()):
            return False
        asked = self.fingerprints[0]
        # Preparing the trial's values is slow, so first rule out cells that differ in others.
        other_differences = asked.differences(finished).intersection(asked.given) - {*trial.params}
        if trial.params and not other_differences:
            prepared = prepare(self.cell.config(trial.params), self.sources)
            asked = Request.of(prepared, asked.given).fingerprint
        return asked.is_met_by(finished)


class Sweep(NamedTuple):
    """A sweep that has claimed its folder. `cells` are by name, as its trials know them."""

    plan: Plan
    cells: dict[str, ReadCell]
    state: SweepState
    output: Output
    run_log: RunLog

    def config_of(self, trial: Trial) -> Config:
        return self.cells[trial.cell].cell.config(trial.params)


def read_cells(plan: Plan, observer: Observer) -> list[ReadCell]:
    read, cells = cached_reader(), []
    notes: dict[str, None] = {}
    search = plan.settings.search
    ratios = search.get(LABEL_RATIO)
    with observer.task("reading the data", len(plan.cells)) as advance:
        for done, cell in enumerate(plan.cells, start=1):
            sources = read(cell.config().data)
            given = [*cell.settings, *search]
            fingerprints: list[Fingerprint] = []
            held = []
            for params in variants(plan):
                prepared = prepare(cell.config(params), sources)
                held.append(checked_holdings(prepared.split.training))
                # Give the notes for the cell's own settings, or for the lowest searched ratio.
                if params.get(LABEL_RATIO) == min(ratios.extremes) if ratios else not fingerprints:
                    notes |= dict.fromkeys(notes_on(prepared))
                fingerprints.append(Request.of(prepared, given).fingerprint)
            cells.append(ReadCell(cell, sources, search, fingerprints, max(held)))
            advance(done)
    for note in notes:
        observer.note(note)
    return cells


def checked_holdings(data: TrainingData) -> Holds:
    if not data.valid:
        raise SettingsError(
            "A sweep ranks its trials on gold labels, and there are none. "
            "Name a file of them as data.valid."
        )
    return holdings(data)


def enter_cells(cells: Sequence[ReadCell], state: SweepState, out: Location) -> dict[str, ReadCell]:
    """Make these the sweep's current cells, and return them by name.

    A cell keeps its first name, and so its trials, when an axis is widened or usm is upgraded.
    """
    names, by_name = [cell.name for cell in cells], {}
    stored = dict.fromkeys([*state.cells, *(trial.cell for trial in state.trials)])
    unclaimed = {
        name: done for name in stored if name not in names and (done := _done(name, state, out))
    }
    old_conditions = {trial.cell: trial.conditions for trial in state.trials}
    for cell, name in zip(cells, names, strict=True):
        search, conditions = _stored(cell.search), cell.cell.conditions
        if not state.of_cell(name):
            # Look first among the stored cells that have the same conditions.
            ordered = sorted(unclaimed, key=lambda old: old_conditions[old] != conditions)
            same = (
                old
                for old in ordered
                if state.searches.get(old, search) == search
                and all(starmap(cell.would_run, unclaimed[old]))
            )
            unclaimed.pop(name := next(same, name), None)
        by_name[name], state.searches[name] = cell, search
        for trial in state.of_cell(name):
            trial.conditions = conditions
    state.cells = list(by_name)
    return by_name


def variants(plan: Plan) -> list[dict[str, Any]]:
    """Return the values to check a cell at: none, and then each end of each searched range.

    A range never draws an alpha of exactly 0, the only one that needs no paraphraser.
    """
    alpha, variants = plan.settings.search.get(_ALPHA), [{}, *plan.extremes()]
    if alpha and alpha.high:
        return [{_ALPHA: alpha.high} | params for params in variants if params.get(_ALPHA) != 0]
    return variants


def _done(cell: str, state: SweepState, out: Location) -> list[tuple[Trial, Fingerprint]]:
    return [
        (trial, Fingerprint.of_record(record))
        for trial in state.of_cell(cell)
        if trial.has_result and (record := read_record(out / trial.folder))
    ]


def _stored(search: Search) -> dict[str, Any]:
    return {name: space.model_dump(exclude_defaults=True) for name, space in search.items()}
