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


@dataclass(frozen=True)
class Figure:
    """One method at one label ratio.

    `gain` is over the run's own teacher: paired by run or, for a single run, by test problem.
    """

    dataset: str
    scored_on: str
    method: str
    variant: str
    ratio: float
    equation: float
    answer: Interval
    gain: Interval | None

    @property
    def paper(self) -> tuple[float, float] | None:
        return (
            published(self.dataset, self.method, self.ratio) if self.scored_on == "test" else None
        )

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.scored_on} accuracy"

    def as_row(self) -> dict[str, Any]:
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
            "gain": self.gain and self.gain.mean,
            "gain_margin": self.gain and self.gain.margin,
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
        repeats = {"teacher": files, "final": entry.result["fingerprints"]}
        for model in ("teacher", "final") if entry.result["rounds"] else ("teacher",):
            scored_on = "test" if entry.is_tested else "validation"
            key = (entry.dataset, scored_on, model, *entry.method(model), entry.ratio)
            groups[key][fingerprint(entry.settings["seed"], repeats[model])] = entry
    ordered = sorted(groups, key=lambda key: (key[:2], key[2] == "final", key[3:]))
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
    gain = None
    if model == "final":
        gain = mean_interval(
            [
                answer - run.scores("teacher")["answer_accuracy"]
                for answer, run in zip(answers, runs, strict=True)
            ]
        )
        if len(runs) == 1 and runs[0].result["gain"]:
            gain = Interval(**runs[0].result["gain"])
    equation = statistics.fmean(run.scores(model)["equation_accuracy"] for run in runs)
    return Figure(
        dataset, scored_on, method, variant, ratio, equation, mean_interval(answers), gain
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
    measured, gains, papers = [method, variant], ["", "gain over its teacher"], ["", "published"]
    for each in line:
        measured += (
            [percent(each.equation), f"{_spread(each.answer)} (n={each.answer.size})"]
            if each
            else [NOTHING] * 2
        )
        gains += ["", _spread(each.gain, "+") if each and each.gain else ""]
        papers += map(percent, each.paper) if each and each.paper else ["", ""]
    return [measured, *(row for row in (gains, papers) if any(row[2:]))]


def _spread(interval: Interval, sign: str = "") -> str:
    margin = "" if interval.margin is None else f" ± {100 * interval.margin:.1f}"
    return f"{100 * interval.mean:{sign}.1f}{margin}"
