"""The report's plots, as SVG."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from usm.report.comparison import Figure
from usm.report.entries import Entry

_STYLE: Any = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
}
_MOST_NAMED_LINES = 18
_PAIRED = matplotlib.colormaps["tab20"]  # each strong colour is followed by its pale one
_COLOURS = [_PAIRED(place) for place in (*range(0, 20, 2), *range(1, 20, 2))]
_MOST_SURFACES = 12
_BETA, _ALPHA = "selection.beta_scale", "reward.alpha"


class Plot(NamedTuple):
    title: str
    svg: bytes


def plots(entries: Sequence[Entry], figures: Sequence[Figure]) -> Iterator[Plot]:
    for title in dict.fromkeys(figure.title for figure in figures):
        own = [figure for figure in figures if figure.title == title]
        if len({figure.ratio for figure in own}) > 1:
            yield _plot(f"{title} against label ratio", partial(_label_ratio, own))
    if self_trained := [entry for entry in entries if entry.chosen and entry.result["rounds"]]:
        yield _plot(
            "First round's selection: precision against coverage", partial(_precision, self_trained)
        )
    if validated := [entry for entry in self_trained if entry.result["counts"]["valid"]]:
        yield _plot("Validation accuracy by round", partial(_rounds, validated))
    cells = defaultdict(list)
    for entry in entries:
        if _BETA in entry.searched or _ALPHA in entry.searched:
            cells[entry.cell].append(entry)
    for trials in list(cells.values())[:_MOST_SURFACES]:
        first = trials[0]
        cell = f"{first.dataset}, {first.solver}, {first.ratio:.0%} labels"
        title = f"Beta and alpha: {cell} (cell {first.cell[:8]})"
        yield _plot(title, partial(_surface, trials))


def _plot(title: str, draw: Callable[[Any], None]) -> Plot:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        canvas = Canvas(figsize=(5.2, 3.6), layout="constrained")
        axes = canvas.subplots()
        draw(axes)
        labels = axes.get_legend_handles_labels()[1]
        if 0 < len(labels) <= _MOST_NAMED_LINES:
            columns = max(1, 70 // (max(map(len, labels)) + 8))
            canvas.legend(loc="outside lower center", ncols=columns)
            canvas.set_figheight(3.3 + 0.17 * math.ceil(len(labels) / columns))  # room for it
        svg = io.BytesIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None})
    return Plot(title, svg.getvalue())


def _label_ratio(figures: Sequence[Figure], axes: Any) -> None:
    lines = defaultdict(list)
    for each in sorted(figures, key=lambda figure: figure.ratio):
        # A method's settings are named only where two of its figures share a label ratio.
        kin = [
            other for other in figures if (other.method, other.apart) == (each.method, each.apart)
        ]
        is_plain = len({other.ratio for other in kin}) == len(kin)
        named = ", ".join(filter(None, (each.apart, "" if is_plain else each.settings)))
        lines[f"{each.method} ({named})" if named else each.method].append(each)
    for label, line in lines.items():
        drawn = axes.errorbar(
            [100 * each.ratio for each in line],
            [100 * each.answer.mean for each in line],
            [100 * (each.answer.margin or 0) for each in line],
            marker="o",
            capsize=3,
            label=label[:80],
        )
        if paper := [(100 * each.ratio, 100 * each.paper[1]) for each in line if each.paper]:
            axes.plot(*zip(*paper, strict=True), "x:", color=drawn[0].get_color())
    note = "; dotted: published" if any(each.paper for each in figures) else ""
    axes.set(xlabel=f"share of labels (%){note}", ylabel="answer accuracy (%)")


def _precision(entries: Sequence[Entry], axes: Any) -> None:
    def kind(entry: Entry) -> str:
        data = entry.result["rounds"][0]["precision_curve_data"]
        return f"{entry.settings['selection.strategy']} ({data})"

    for entry, style in _styled(entries, kind):
        first = entry.result["rounds"][0]
        if not first["precision_curve"]:
            continue
        points = [
            (100 * coverage, 100 * precision) for coverage, precision in first["precision_curve"]
        ]
        axes.plot(*zip(*points, strict=True), **style)
        if first["pseudo_label_accuracy"] is not None:
            coverage = first["selected"] / entry.result["counts"]["unlabeled"]
            axes.plot(
                100 * coverage, 100 * first["pseudo_label_accuracy"], "o", color=style["color"]
            )
    axes.set(
        xlabel="share of the problems selected (%); the dot is this run's",
        ylabel="pseudo-labels correct (%)",
    )


def _rounds(entries: Sequence[Entry], axes: Any) -> None:
    for entry, style in _styled(entries, lambda entry: entry.method("final")[0]):
        students = [
            each["valid_answer_accuracy"] for each in entry.result["rounds"] if each["selected"]
        ]
        accuracies = [entry.result["teacher"]["valid"]["answer_accuracy"], *students]
        axes.plot([100 * each for each in accuracies], "o-", **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="round (0 is the teacher)", ylabel="answer accuracy (%)")


def _styled(
    entries: Sequence[Entry], kind: Callable[[Entry], str]
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """Where the runs are too many to name, those of a kind share a colour and a label."""
    places: dict[str, int] = {}
    for entry in entries:
        source = entry.name
        if len(entries) > _MOST_NAMED_LINES:
            source = f"{entry.dataset} {entry.ratio:.0%}, {entry.settings['preset']}"
        label = f"{source}: {kind(entry)}"
        shown = None if label in places else label
        place = places.setdefault(label, len(places))
        line = {"color": _COLOURS[place % len(_COLOURS)], "linewidth": 1}
        yield entry, line | {"label": shown}


def _surface(trials: Sequence[Entry], axes: Any) -> None:
    betas, alphas = ([trial.settings[key] for trial in trials] for key in (_BETA, _ALPHA))
    accuracies = [100 * trial.result["final"]["valid"]["answer_accuracy"] for trial in trials]
    limits = {"vmin": min(accuracies) - 0.1, "vmax": max(accuracies) + 0.1}
    if min(betas) > 0 and max(betas) > 10 * min(betas):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    try:
        axes.tricontourf(betas, alphas, accuracies, alpha=0.35, **limits)
    except (ValueError, RuntimeError):
        axes.grid(alpha=0.3)  # too few points, or all in one line, to span a surface
    dots = axes.scatter(
        betas, alphas, c=accuracies, s=70, edgecolors="black", clip_on=False, zorder=3, **limits
    )
    axes.figure.colorbar(dots, label="validation answer accuracy (%)")
    axes.set(xlabel="beta scale", ylabel="alpha")
