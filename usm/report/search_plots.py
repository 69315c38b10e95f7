"""The plots of a search: the objective against each searched setting, and their importances."""

import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.ticker import NullFormatter

from usm.evaluation.ranking import Search, mean_score, searches
from usm.evaluation.ties import difference
from usm.report.drawing import COLOURS, Plot
from usm.report.searches import cell_of
from usm.storage.objectives import describe_objective
from usm.storage.sweep_state import SweepState


def search_plots(state: SweepState) -> Iterator[Plot]:
    found = [search for search in searches(state) if len(search.tried) > 1]
    objective = describe_objective(state.objective).capitalize()
    for key in found[0].tried[0][0].params if found else ():
        yield Plot(f"{objective} against {key}", partial(_against, key, found, state))
    if found and (shares := list(filter(None, map(state.importances.get, state.cells)))):
        title = "Importance of each searched setting"
        if all(all(search.tied) for search in found):
            title += ". All trials are tied, so this may be noise"
        yield Plot(title, partial(_importances, shares))


def _against(key: str, found: Sequence[Search], state: SweepState, axes: Any) -> None:
    """A point is a trial. Pairing takes out how hard the problems are, which all trials share."""
    values = [seeds[0].params[key] for search in found for seeds in search.tried]
    is_number = all(type(value) in (int, float) for value in values)
    for number, search in enumerate(found):
        reference, points = search.tried[search.start or 0], []
        for seeds in search.tried:
            lead = difference(seeds, reference, state.objective)
            value, margin = seeds[0].params[key], (lead and lead.margin) or 0
            unpaired = mean_score(seeds, state) - mean_score(reference, state)
            height = lead.mean if lead else unpaired
            points.append((value if is_number else str(value), 100 * height, 100 * margin))
        style = {"color": COLOURS[number % len(COLOURS)], "label": cell_of(search) or None}
        axes.errorbar(*zip(*points, strict=True), fmt="o", markersize=4, elinewidth=0.8, **style)
    axes.axhline(0, color="grey", linewidth=0.6)
    if is_number and 0 < 10 * min(values) < max(values):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    start = "best" if any(search.start is None for search in found) else "start"
    axes.set(xlabel=key, ylabel=f"points above the {start} (paired 95% interval)")


def _importances(shares: Sequence[dict[str, float]], axes: Any) -> None:
    means = {key: statistics.fmean(cell[key] for cell in shares) for key in shares[0]}
    keys = sorted(means, key=means.__getitem__)
    axes.barh(keys, [100 * means[key] for key in keys], height=0.5, color="lightsteelblue")
    label = "Optuna's PED-ANOVA importance (%)"
    if len(shares) > 1:
        label += "; a dot for each cell"
        for cell in shares:
            axes.plot([100 * cell[key] for key in keys], keys, "o", markersize=4, color=COLOURS[0])
    axes.set(xlabel=label, xlim=(0, 100))
