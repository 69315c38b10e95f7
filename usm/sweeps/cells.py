"""A plan's cells with their data read, and the stored trials that belong to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from usm.config.idle import Holds
from usm.config.search_space import LABEL_RATIO, Range
from usm.data.splits.sources import Sources
from usm.data.splits.training_data import TrainingData
from usm.errors import SettingsError
from usm.experiment.notes import holdings, notes_on
from usm.experiment.preparation import prepare
from usm.experiment.request import Request
from usm.observer import Observer
from usm.stages.keys import key
from usm.storage.location import Location
from usm.storage.sweep_state import SweepState, Trial
from usm.sweeps.plan import Cell, Plan, source_reader
from usm.tracking.run_log import Record, read_record

Search = dict[str, Range]

_ALPHA = "reward.alpha"


@dataclass(frozen=True)
class ReadCell:
    """`requests` are of its own settings, and then of each end of the search."""

    cell: Cell
    sources: Sources
    search: Search
    requests: list[Request]

    @property
    def name(self) -> str:
        """The conditions part two cells that differ in their labels alone."""
        runs = [request.key for request in self.requests]
        return key("cell", runs, _stored(self.search), self.cell.conditions).removeprefix("cell-")

    def would_run(self, trial: Trial, record: Record) -> bool:
        if trial.params.keys() != self.search.keys():
            return False
        if not all(value in self.search[name] for name, value in trial.params.items()):
            return False
        request = self.requests[0]
        # A search's values take a `prepare`, so the cells that plainly differ are passed over.
        if trial.params and not request.names_other_values_than(record, but=trial.params):
            prepared = prepare(self.cell.config(trial.params), self.sources)
            request = Request.of(prepared, request.given)
        return request.is_met_by(record)


def read_cells(plan: Plan, observer: Observer) -> list[ReadCell]:
    read, cells, holds = source_reader(), [], []
    notes: dict[str, None] = {}
    ratios = plan.settings.search.get(LABEL_RATIO)
    with observer.task("reading the data", len(plan.cells)) as advance:
        for done, cell in enumerate(plan.cells, start=1):
            sources = read(cell.config().data)
            requests: list[Request] = []
            held = []
            for params in variants(plan):
                prepared = prepare(cell.config(params), sources)
                held.append(checked_holdings(prepared.split.training))
                # No trial has the file's own label ratio, if that is searched.
                if params.get(LABEL_RATIO) == min(ratios.extremes) if ratios else not requests:
                    notes |= dict.fromkeys(notes_on(prepared))
                requests.append(Request.of(prepared, [*cell.settings, *plan.settings.search]))
            cells.append(ReadCell(cell, sources, plan.settings.search, requests))
            holds.append(max(held))
            advance(done)
    plan.refuse_idle(holds)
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
    names, by_name = [each.name for each in cells], {}
    stored = dict.fromkeys([*state.cells, *(trial.cell for trial in state.trials)])
    free = {
        name: done for name in stored if name not in names and (done := _done(name, state, out))
    }
    for each, name in zip(cells, names, strict=True):
        search, conditions = _stored(each.search), each.cell.conditions
        if not state.of_cell(name):
            likeliest_first = sorted(free, key=lambda it: free[it][0][0].conditions != conditions)
            same = (
                other
                for other in likeliest_first
                if state.searches.get(other, search) == search
                and all(starmap(each.would_run, free[other]))
            )
            free.pop(name := next(same, name), None)
        by_name[name], state.searches[name] = each, search
        for trial in state.of_cell(name):
            trial.conditions = conditions
    state.cells = list(by_name)
    return by_name


def variants(plan: Plan) -> list[dict[str, Any]]:
    """Only an alpha of exactly 0 needs no paraphraser, and a search of a range never draws that."""
    alpha, variants = plan.settings.search.get(_ALPHA), [{}, *plan.extremes()]
    if alpha and alpha.high:
        return [{_ALPHA: alpha.high} | each for each in variants if each.get(_ALPHA) != 0]
    return variants


def _done(cell: str, state: SweepState, out: Location) -> list[tuple[Trial, Record]]:
    finished = (trial for trial in state.of_cell(cell) if trial.has_result)
    return [(trial, record) for trial in finished if (record := read_record(out / trial.folder))]


def _stored(search: Search) -> dict[str, Any]:
    return {name: each.model_dump(exclude_defaults=True) for name, each in search.items()}
