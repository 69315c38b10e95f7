"""Checks a sweep and estimates its cost, in seconds and without a download."""

import os
from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from usm.config.idle import Holds
from usm.config.settings import Config
from usm.data.splits.split import Split
from usm.experiment.cost import Cost, Estimator, describe_cost, memory_of, prepare_quickly
from usm.experiment.notes import notes_on
from usm.experiment.preparation import cached_reader, fitted_to_language
from usm.hashing import fingerprint
from usm.method.cross_fit import fold_count
from usm.method.stages.keys import shared_keys
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.observer import Observer
from usm.report.summary import describe_counts
from usm.storage.objectives import CROSS_VALIDATED, describe_objective
from usm.storage.sweep_state import describe
from usm.sweeps.cells import checked_holdings, variants
from usm.sweeps.plan import Cell, Plan


class _Trial(NamedTuple):
    """A cell at one end of its search. `keys` has a stage key for each kind in `cost`."""

    counts: dict[str, int]
    judged_on: int
    holds: Holds
    cost: Cost
    keys: dict[str, str | None]


def estimate_sweep(plan: Plan, observer: Observer) -> dict[str, Any]:
    cells, per_cell = _trials(plan, observer), plan.trials_per_cell
    plan.refuse_idle([max(trial.holds for trial in cell) for cell in cells])
    shared: dict[str, dict[str, float]] = defaultdict(dict)
    searched, seconds = set(), 0.0
    for cell in cells:
        for kind in cell[0].cost.seconds:
            mean = fmean(trial.cost.seconds[kind] for trial in cell)
            keys = set(filter(None, (trial.keys.get(kind) for trial in cell)))
            if kind == "rest" or len(keys) > 1:
                searched.add(kind)
                seconds += per_cell * mean
            else:
                shared[kind] |= dict.fromkeys(keys, mean)
    seconds += sum(sum(stages.values()) for stages in shared.values())
    count, compute = len(cells) * per_cell, plan.common.compute
    at_once = min(count, plan.settings.concurrent or os.cpu_count() or 1)
    memory = max(trial.cost.memory for cell in cells for trial in cell) * compute.train_workers
    return {
        "trials": count,
        "objective": plan.objective,
        "validation_problems": min(cell[0].judged_on for cell in cells),
        "estimated_core_seconds": round(seconds),
        "estimated_memory_bytes": round(memory_of([memory] * at_once, with_ray=True)),
        "estimated_memory_bytes_per_trial": round(memory),
        "cells": [
            {"conditions": cell.conditions, "counts": trials[0].counts}
            for cell, trials in zip(plan.cells, cells, strict=True)
        ],
        "shared_stages": {
            kind: None if kind in searched else len(shared[kind]) for kind in cells[0][0].keys
        },
    }


def describe_estimate(plan: Plan, estimate: dict[str, Any]) -> list[str]:
    search, compute, at_once = plan.settings.search, plan.common.compute, plan.settings.concurrent
    lines = [f"{estimate['trials']} trials: {len(plan.cells)} cells of {plan.trials_per_cell}"]
    lines += [
        f"  {cell.title or 'the settings as given'}: {describe_counts(planned['counts'])}"
        for cell, planned in zip(plan.cells, estimate["cells"], strict=True)
    ]
    if search:
        lines.append("Searched in each cell:")
    lines += [
        f"  {key}: {describe(space.model_dump(exclude_defaults=True))}"
        for key, space in search.items()
    ]
    lines.append(
        f"Trials are judged by their {describe_objective(estimate['objective'])}, on at least "
        f"{estimate['validation_problems']:,} problems."
    )
    lines.append("Shared stages:")
    for kind, count in estimate["shared_stages"].items():
        depends = "depend on the searched settings, so up to one for each trial"
        lines.append(f"  {kind}: {depends if count is None else f'{count} for all trials'}")
    cost = describe_cost(estimate["estimated_core_seconds"], estimate["estimated_memory_bytes"])
    gpus, gigabytes = compute.gpus_per_worker, estimate["estimated_memory_bytes_per_trial"] / 1e9
    return [
        *lines,
        f"Resources of a trial: {compute.train_workers} training worker(s) with "
        f"{compute.cpus_per_worker} CPU, then {compute.scoring_actors} scoring actor(s) with 1 "
        f"CPU; each with {'its share of any GPUs' if gpus is None else f'{gpus:g} GPU'}",
        f"Trials at a time: as many as fit{f', up to {at_once}' if at_once else ''}",
        f"{cost}, of which each trial at work takes {gigabytes:.1f}.",
    ]


def _trials(plan: Plan, observer: Observer) -> list[list[_Trial]]:
    """Return each cell's variants. Seeds give splits of one size, so each is made only once."""
    read, estimator = cached_reader(), Estimator()
    splits: dict[str, Split] = {}
    notes: dict[str, None] = {}

    def trial(config: Config) -> _Trial:
        config = fitted_to_language(config, read(config.data))
        name = fingerprint(config.data, config.training.start_from)
        if name not in splits:
            prepared = prepare_quickly(config, read(config.data))
            splits[name] = prepared.split
            notes.update(dict.fromkeys(notes_on(prepared)))
        parts, objective = splits[name], plan.objective
        data, holds = parts.training, checked_holdings(parts.training)
        is_crossed = objective.startswith(CROSS_VALIDATED) and fold_count(config, data, objective)
        judged_on = len(data.valid) + (len(data.cross_validation_rows) if is_crossed else 0)
        cost = estimator.cost(config, parts, objective)
        return _Trial(parts.counts, judged_on, holds, cost, _keys(config, parts))

    def of_cell(cell: Cell) -> list[_Trial]:
        start = plan.start_of(cell)
        return [trial(cell.config(start | params)) for params in variants(plan)]

    cells = list(map(of_cell, plan.cells))
    for note in notes:
        observer.note(note)
    return cells


def _keys(config: Config, parts: Split) -> dict[str, str | None]:
    """Names stand in for what a dry run does not make: encoders, and generated problems."""
    solver, data = config.solver, config.data
    outside = [solver.features, solver.pretrained, data.generated, data.auxiliary]
    extras = {"outside": outside, "variants": [data.variants, data.variant_kinds]}
    keys = shared_keys(config, parts.training, SolverSpec(solver, Vocabulary(extras=extras)))
    return keys | {"encoder features": fingerprint(outside, solver) if solver.features else None}
