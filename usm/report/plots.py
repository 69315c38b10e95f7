"""The report's plots: of each search, and of runs by label ratio, by coverage and by round."""

import statistics
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

from matplotlib.ticker import MaxNLocator, NullFormatter
from pandas import DataFrame

from usm.evaluation.intervals import Interval, share_interval
from usm.evaluation.ranking import Search, searches
from usm.report.drawing import COLOURS, MOST_NAMED_LINES, Plot
from usm.report.frame import Run, sweeps_of
from usm.report.names import labeled, method_name
from usm.storage.objectives import describe_objective
from usm.storage.sweep_state import SweepState, describe

_LEGEND_WIDTH = 80  # characters


def plots(runs: DataFrame, figures: DataFrame) -> Iterator[Plot]:
    for sweep in sweeps_of(runs):
        yield from _of_searches(sweep.state)
    for title, table in figures.groupby("title", sort=False):
        if table["ratio"].nunique() > 1:
            yield Plot(f"{title} against label ratio", partial(_label_ratio, table))
    if self_trained := [run for run in runs.itertuples() if run.chosen and run.result["rounds"]]:
        title = "First round's selection: precision against coverage"
        yield Plot(title, partial(_precision, self_trained))
    if validated := [run for run in self_trained if run.result["counts"]["valid"]]:
        yield Plot("Validation accuracy by round", partial(_rounds, validated))


def _of_searches(state: SweepState) -> Iterator[Plot]:
    if not (found := [search for search in searches(state) if len(search.tried) > 1]):
        return
    objective = describe_objective(state.objective).capitalize()
    for key in found[0].keys:
        yield Plot(f"{objective} against {key}", partial(_against, key, found))
    if shares := list(filter(None, map(state.importances.get, state.cells))):
        title = "Importance of each searched setting"
        if all(setting.is_tied for search in found for setting in search.tried):
            title += ". All trials are tied, so this may be noise"
        yield Plot(title, partial(_importances, shares))


def _against(key: str, found: Sequence[Search], axes: Any) -> None:
    """A point is a trial. Pairing takes out how hard the problems are, which all trials share."""
    values = [setting.first.params[key] for search in found for setting in search.tried]
    is_number = all(type(value) in (int, float) for value in values)
    for search, colour in zip(found, cycle(COLOURS)):
        reference, points = search.start or search.best, []
        for setting in search.tried:
            unpaired = Interval(setting.score - reference.score, None, 1)
            lead, value = setting.lead_over(reference) or unpaired, setting.first.params[key]
            place = value if is_number else str(value)
            points.append((place, 100 * lead.mean, 100 * (lead.margin or 0)))
        style = {"color": colour, "label": describe(reference.conditions) or None}
        axes.errorbar(*zip(*points, strict=True), fmt="o", markersize=4, elinewidth=0.8, **style)
    axes.axhline(0, color="grey", linewidth=0.6)
    if is_number and 0 < 10 * min(values) < max(values):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    start = "start" if all(search.start for search in found) else "best"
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


def _label_ratio(figures: DataFrame, axes: Any) -> None:
    figures = figures.sort_values("ratio", kind="stable")
    methods = figures["method"].combine(figures["label"], labeled)
    figures = figures.assign(method=methods)
    # A method's settings are named only where two of its figures share a label ratio.
    is_repeated = figures.duplicated(["method", "apart", "ratio"])
    is_unclear = is_repeated.groupby([figures["method"], figures["apart"]]).transform("any")
    named = figures["variant"].where(is_unclear, figures["apart"])
    labels = methods + (" (" + named + ")").where(named != "", "")
    for label, line in figures.groupby(labels, sort=False):
        drawn = axes.errorbar(
            [100 * ratio for ratio in line["ratio"]],
            [100 * answer.mean for answer in line["answer"]],
            [100 * (answer.margin or 0) for answer in line["answer"]],
            marker="o",
            capsize=3,
            label=label[:80],
        )
        if paper := [(100 * at.ratio, 100 * at.paper[1]) for at in line.itertuples() if at.paper]:
            axes.plot(*zip(*paper, strict=True), "x:", color=drawn[0].get_color())
    note = "; dotted: published" if figures["paper"].notna().any() else ""
    axes.set(xlabel=f"share of labels (%){note}", ylabel="answer accuracy (%)")


def _precision(runs: list[Run], axes: Any) -> None:
    kinds = [
        f"{run.settings['selection.strategy']} ({run.result['rounds'][0]['precision_curve_data']})"
        for run in runs
    ]
    for run, style in _styled(runs, kinds):
        first = run.result["rounds"][0]
        if not (curve := first["precision_curve"]):
            continue
        points = [(100 * coverage, 100 * precision) for coverage, precision in curve]
        axes.plot(*zip(*points, strict=True), **style)
        if (precision := first["pseudo_label_accuracy"]) is not None:
            coverage = first["selected"] / run.result["counts"]["unlabeled"]
            axes.plot(100 * coverage, 100 * precision, "o", color=style["color"])
    axes.set(
        xlabel="share of the problems selected (%); the dot is this run's",
        ylabel="pseudo-labels correct (%)",
    )


def _rounds(runs: list[Run], axes: Any) -> None:
    methods = [method_name("final", run.settings, run.changes)[0] for run in runs]
    for run, style in _styled(runs, methods):
        result, count = run.result, run.result["counts"]["valid"]
        scores = [result["teacher"]["valid"]["answer_accuracy"]]
        scores += [
            student["valid_answer_accuracy"] for student in result["rounds"] if student["selected"]
        ]
        accuracies = [score for score in scores if score is not None]
        axes.plot([100 * accuracy for accuracy in accuracies], "o-", **style)
        bounds = [share_interval(round(accuracy * count), count) for accuracy in accuracies]
        low, high = ([100 * bound for bound in side] for side in zip(*bounds, strict=True))
        shade = {"color": style["color"], "alpha": 0.2 / len(runs), "linewidth": 0}
        axes.fill_between(range(len(bounds)), low, high, **shade)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="round (0 is the teacher)", ylabel="accuracy (%), with its 95% interval")


def _styled(runs: list[Run], kinds: list[str]) -> Iterator[tuple[Run, dict[str, Any]]]:
    """Where the runs are too many to name, those of a kind share a colour and a label."""
    places: dict[str, int] = {}
    for run, kind in zip(runs, kinds, strict=True):
        label = f"{run.title}: {kind}"
        if len(runs) > MOST_NAMED_LINES:
            label = f"{run.dataset} {run.ratio:.0%}, {run.label or run.settings['preset']}: {kind}"
        shown = None if label in places else textwrap.fill(label, _LEGEND_WIDTH)
        place = places.setdefault(label, len(places))
        yield run, {"color": COLOURS[place % len(COLOURS)], "linewidth": 1, "label": shown}
