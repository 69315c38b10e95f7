"""The plots of runs: by label ratio, by coverage and by round."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.ticker import MaxNLocator
from pandas import DataFrame

from usm.evaluation.intervals import share_interval
from usm.report.drawing import COLOURS, MOST_NAMED_LINES, Plot
from usm.report.frame import Run
from usm.report.names import labeled, method_name

_LEGEND_WIDTH = 80  # characters


def plots(runs: DataFrame, figures: DataFrame) -> Iterator[Plot]:
    for title, table in figures.groupby("title", sort=False):
        if table["ratio"].nunique() > 1:
            yield Plot(f"{title} against label ratio", partial(_label_ratio, table))
    if self_trained := [run for run in runs.itertuples() if run.chosen and run.result["rounds"]]:
        title = "First round's selection: precision against coverage"
        yield Plot(title, partial(_precision, self_trained))
    if validated := [run for run in self_trained if run.result["counts"]["valid"]]:
        yield Plot("Validation accuracy by round", partial(_rounds, validated))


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
