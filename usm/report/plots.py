"""The plots of runs: by label ratio, by coverage and by round."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.ticker import MaxNLocator

from usm.evaluation.intervals import share_interval
from usm.report.comparison import Figure
from usm.report.drawing import COLOURS, MOST_NAMED_LINES, Plot
from usm.report.entries import Entry


def plots(entries: Sequence[Entry], figures: Sequence[Figure]) -> Iterator[Plot]:
    for title in dict.fromkeys(figure.title for figure in figures):
        own = [figure for figure in figures if figure.title == title]
        if len({figure.ratio for figure in own}) > 1:
            yield Plot(f"{title} against label ratio", partial(_label_ratio, own))
    if self_trained := [entry for entry in entries if entry.chosen and entry.result["rounds"]]:
        yield Plot(
            "First round's selection: precision against coverage", partial(_precision, self_trained)
        )
    if validated := [entry for entry in self_trained if entry.result["counts"]["valid"]]:
        yield Plot("Validation accuracy by round", partial(_rounds, validated))


def _label_ratio(figures: Sequence[Figure], axes: Any) -> None:
    lines = defaultdict(list)
    for each in sorted(figures, key=lambda figure: figure.ratio):
        # A method's settings are named only where two of its figures share a label ratio.
        kin = [
            other for other in figures if (other.method, other.apart) == (each.method, each.apart)
        ]
        is_plain = len({other.ratio for other in kin}) == len(kin)
        named = each.apart if is_plain else each.variant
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
        count = entry.result["counts"]["valid"]
        bounds = [share_interval(round(each * count), count) for each in accuracies]
        low, high = ([100 * each for each in side] for side in zip(*bounds, strict=True))
        shade = {"color": style["color"], "alpha": 0.2 / len(entries), "linewidth": 0}
        axes.fill_between(range(len(bounds)), low, high, **shade)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="round (0 is the teacher)", ylabel="accuracy (%), with its 95% interval")


def _styled(
    entries: Sequence[Entry], kind: Callable[[Entry], str]
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """Where the runs are too many to name, those of a kind share a colour and a label."""
    places: dict[str, int] = {}
    for entry in entries:
        source = entry.name
        if len(entries) > MOST_NAMED_LINES:
            source = f"{entry.dataset} {entry.ratio:.0%}, {entry.settings['preset']}"
        label = f"{source}: {kind(entry)}"
        shown = None if label in places else label
        place = places.setdefault(label, len(places))
        line = {"color": COLOURS[place % len(COLOURS)], "linewidth": 1}
        yield entry, line | {"label": shown}
