"""Means over seeds and folds, in the layout of the paper's tables."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from usm.evaluation.intervals import Interval, mean_interval
from usm.hashing import fingerprint
from usm.report.entries import Entry
from usm.report.published import published
from usm.report.summary import NOTHING, Table, percent

_ORDER = ("teacher", "control", "final")
_GAINS = {"teacher": "gain", "control": "gain_over_control"}


@dataclass(frozen=True)
class Figure:
    """One method at one label ratio.

    `gains` are over the run's own `teacher` and `control`: paired by run or, for a single run, by
    problem.
    """

    dataset: str
    scored_on: str
    method: str
    variant: str
    ratio: float
    equation: float
    answer: Interval
    twin_free: float | None
    gains: dict[str, Interval]

    @property
    def paper(self) -> tuple[float, float] | None:
        return (
            published(self.dataset, self.method, self.ratio) if self.scored_on == "test" else None
        )

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.scored_on} accuracy"

    def as_row(self) -> dict[str, Any]:
        gain, over_control = self.gains.get("teacher"), self.gains.get("control")
        return {
            "dataset": self.dataset,
            "scored_on": self.scored_on,
            "method": self.method,
            "settings": self.variant,
            "label_ratio": self.ratio,
            "runs": self.answer.size,
            "equation_accuracy": self.equation,
            "answer_accuracy": self.answer.mean,
            "answer_margin": self.answer.margin,
            "twin_free_answer_accuracy": self.twin_free,
            "gain": gain and gain.mean,
            "gain_margin": gain and gain.margin,
            "gain_over_control": over_control and over_control.mean,
            "gain_over_control_margin": over_control and over_control.margin,
            "paper_equation_accuracy": self.paper and self.paper[0],
            "paper_answer_accuracy": self.paper and self.paper[1],
        }


def figures(entries: Sequence[Entry]) -> list[Figure]:
    groups: dict[tuple[str, str, str, str, str, float], dict[str, Entry]] = defaultdict(dict)
    for entry in (entry for entry in entries if entry.chosen):
        # Runs that share a teacher must not count it twice.
        files = {
            role: each for role, each in entry.result["fingerprints"].items() if role != "unlabeled"
        }
        repeats = {"teacher": files, "control": files, "final": entry.result["fingerprints"]}
        for model in entry.models:
            scored_on = "test" if entry.is_tested else "validation"
            key = (entry.dataset, scored_on, model, *entry.method(model), entry.ratio)
            groups[key][fingerprint(entry.settings["seed"], repeats[model])] = entry
    ordered = sorted(groups, key=lambda key: (key[:2], _ORDER.index(key[2]), key[3:]))
    return [_figure(*key, runs=list(groups[key].values())) for key in ordered]


def _figure(
    dataset: str,
    scored_on: str,
    model: str,
    method: str,
    variant: str,
    ratio: float,
    runs: list[Entry],
) -> Figure:
    answers = [run.scores(model)["answer_accuracy"] for run in runs]
    gains = {
        other: _gain(runs, other)
        for other in _GAINS
        if model == "final" and all(other in run.models for run in runs)
    }
    equation = statistics.fmean(run.scores(model)["equation_accuracy"] for run in runs)
    free = [run.scores(model).get("twin_free", {}).get("answer_accuracy") for run in runs]
    twin_free = None if None in free else statistics.fmean(free)
    return Figure(
        dataset,
        scored_on,
        method,
        variant,
        ratio,
        equation,
        mean_interval(answers),
        twin_free,
        gains,
    )


def _gain(runs: list[Entry], other: str) -> Interval:
    if len(runs) == 1 and (by_problem := runs[0].result[_GAINS[other]]):
        return Interval(**by_problem)
    return mean_interval(
        [
            run.scores("final")["answer_accuracy"] - run.scores(other)["answer_accuracy"]
            for run in runs
        ]
    )


def paper_tables(all_figures: Sequence[Figure]) -> dict[str, Table]:
    """Return a table for each data set: methods down, label ratios across."""
    tables = {}
    for title in dict.fromkeys(figure.title for figure in all_figures):
        own = [figure for figure in all_figures if figure.title == title]
        ratios = sorted({figure.ratio for figure in own})
        rows: list[list[str]] = []
        for method, variant in dict.fromkeys((figure.method, figure.variant) for figure in own):
            line = {
                each.ratio: each for each in own if (each.method, each.variant) == (method, variant)
            }
            rows += _rows(method, variant, [line.get(ratio) for ratio in ratios])
        columns = [
            f"{ratio:.1%} {kind}".replace(".0%", "%")
            for ratio in ratios
            for kind in ("E-acc", "A-acc")
        ]
        tables[title] = Table(["method", "settings", *columns], rows)
    return tables


def _rows(method: str, variant: str, line: list[Figure | None]) -> list[list[str]]:
    measured, free, papers = [method, variant], ["", "twin-free"], ["", "published"]
    gains = {other: ["", f"gain over its {other}"] for other in _GAINS}
    for each in line:
        measured += (
            [percent(each.equation), f"{_spread(each.answer)} (n={each.answer.size})"]
            if each
            else [NOTHING] * 2
        )
        free += ["", percent(each.twin_free) if each and each.twin_free is not None else ""]
        for other, row in gains.items():
            row += ["", _spread(each.gains[other], "+") if each and other in each.gains else ""]
        papers += map(percent, each.paper) if each and each.paper else ["", ""]
    return [measured, *(row for row in (free, *gains.values(), papers) if any(row[2:]))]


def _spread(interval: Interval, sign: str = "") -> str:
    margin = "" if interval.margin is None else f" ± {100 * interval.margin:.1f}"
    return f"{100 * interval.mean:{sign}.1f}{margin}"
