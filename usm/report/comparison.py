"""Means over seeds and folds, in the layout of the paper's tables."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from usm.evaluation.intervals import Interval, mean_interval
from usm.report.entries import Entry
from usm.report.published import published
from usm.report.repeats import Heading, repeats
from usm.report.summary import NOTHING, Table, percent, spread

_ORDER = ("teacher", "control", "student", "final")
_MOST_NAMED = 3  # runs in a row
_GAINS = {"teacher": "gain", "control": "gain_over_control"}


@dataclass(frozen=True)
class Figure:
    """One method at one label ratio.

    `model` is one of `Entry.models`. `gains` are over the run's own teacher and control:
    paired by run or, for a single run, by problem. `settings` and `apart` are its `Heading`'s.
    So is `problems`. `shared` are the settings that all runs of the report have.
    """

    dataset: str
    scored_on: str
    model: str
    method: str
    settings: tuple[str, ...]
    apart: str
    ratio: float
    problems: str
    equation: float | None
    answer: Interval
    twin_free: float | None
    with_learned: Interval | None  # where the test file has copies of training problems
    gains: dict[str, Interval]
    runs: list[Entry]
    shared: Collection[str] = ()

    @property
    def variant(self) -> str:
        own = [each for each in self.settings if each not in self.shared]
        return ", ".join(filter(None, [*own, self.apart]))

    @property
    def paper(self) -> tuple[float, float] | None:
        return (
            published(self.dataset, self.method, self.ratio) if self.scored_on == "test" else None
        )

    @property
    def paper_elsewhere(self) -> tuple[float, float] | None:
        """The paper has its ablations on Math23K alone."""
        is_missing = (self.dataset, self.scored_on, self.paper) == ("MAWPS", "test", None)
        return published("Math23K", self.method, self.ratio) if is_missing else None

    @property
    def labels(self) -> str:
        return f"{self.ratio:.1%}".replace(".0%", "%")

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.scored_on} accuracy" + (
            self.problems and f" on {self.problems}"
        )

    def as_row(self) -> dict[str, Any]:
        gain, over_control = self.gains.get("teacher"), self.gains.get("control")
        return {
            "dataset": self.dataset,
            "scored_on": self.scored_on,
            "method": self.method,
            "settings": replace(self, shared=()).variant,
            "label_ratio": self.ratio,
            "runs": self.answer.size,
            "run_names": " ".join(run.name for run in self.runs),
            "equation_accuracy": self.equation,
            "answer_accuracy": self.answer.mean,
            "answer_margin": self.answer.margin,
            "twin_free_answer_accuracy": self.twin_free,
            "with_learned_answer_accuracy": (self.with_learned or self.answer).mean,
            "gain": gain and gain.mean,
            "gain_margin": gain and gain.margin,
            "gain_over_control": over_control and over_control.mean,
            "gain_over_control_margin": over_control and over_control.margin,
            "paper_equation_accuracy": self.paper and self.paper[0],
            "paper_answer_accuracy": self.paper and self.paper[1],
        }


def figures(entries: Sequence[Entry]) -> list[Figure]:
    shared = shared_settings(entries)
    found = (
        replace(_figure(heading, runs), shared=shared)
        for heading, runs in repeats(entries)
        if heading.model != "student" or not all(run.result["best_round"] for run in runs)
    )
    return sorted(found, key=_place)


def shared_settings(entries: Sequence[Entry]) -> list[str]:
    """Return the preset, and the departures from it, that all have."""
    first, *others = (each.method("final")[1] for each in entries)
    return [setting for setting in first if all(setting in each for each in others)]


def _place(figure: Figure) -> tuple[object, ...]:
    """Each preset's teacher, control and students stand together."""
    run = figure.runs[0]
    return (
        (figure.dataset, figure.scored_on, figure.problems, run.settings["preset"], run.solver),
        (_ORDER.index(figure.model), len(figure.variant), figure.variant, figure.method),
        figure.ratio,
    )


def _figure(heading: Heading, runs: list[Entry]) -> Figure:
    model = heading.model
    answers = [run.scores(model)["answer_accuracy"] for run in runs]
    gains = {
        other: _gain(paired, model, other)
        for other in (_GAINS if model in ("student", "final") else ())
        if (paired := [run for run in runs if other in run.models])
    }
    equation = _mean([run.scores(model)["equation_accuracy"] for run in runs])
    free = _mean([run.scores(model).get("twin_free", {}).get("answer_accuracy") for run in runs])
    every = [run.scores(model).get("with_learned", run.scores(model)) for run in runs]
    has_copies = any(
        it["count"] > run.scores(model)["count"] for it, run in zip(every, runs, strict=True)
    )
    whole = mean_interval([it["answer_accuracy"] for it in every]) if has_copies else None
    return Figure(*heading, equation, mean_interval(answers), free, whole, gains, runs)


def _mean(values: list[Any]) -> float | None:
    return None if None in values else statistics.fmean(values)


def _gain(runs: list[Entry], model: str, other: str) -> Interval:
    """A result has the final model's gains by problem."""
    finals = [run for run in runs if model == "final" or run.result["best_round"]]
    by_problem = [Interval(**own) for run in finals if (own := run.result[_GAINS[other]])]
    if len(runs) == len(by_problem) == 1:
        return by_problem[0]
    gains = [
        run.scores(model)["answer_accuracy"] - run.scores(other)["answer_accuracy"] for run in runs
    ]
    # Runs may agree by chance. Their mean is no surer than their own problems allow.
    error = math.hypot(*((each.margin or 0) / 1.96 for each in by_problem)) / len(runs)
    return mean_interval(gains, least_error=error)


def paper_tables(all_figures: Sequence[Figure]) -> dict[str, Table]:
    """Return a table for each data set: methods down, label ratios across."""
    tables = {}
    for title in dict.fromkeys(figure.title for figure in all_figures):
        own = [figure for figure in all_figures if figure.title == title]
        labels = dict(sorted({(figure.ratio, figure.labels) for figure in own}))
        lines: dict[tuple[str, str], dict[float, Figure]] = defaultdict(dict)
        for figure in own:
            lines[figure.method, figure.variant][figure.ratio] = figure
        variants = ditto(
            [_described(variant, line, all_figures) for (_, variant), line in lines.items()]
        )
        rows = [
            row
            for ((method, _), line), variant in zip(lines.items(), variants, strict=True)
            for row in _rows(method, variant, [line.get(ratio) for ratio in labels])
        ]
        columns = [
            f"{kind} accuracy (%), {share} of labels"
            for share in labels.values()
            for kind in ("equation", "answer")
        ]
        tables[title] = Table(["method", "runs or settings", *columns], rows)
    return tables


def _described(variant: str, line: dict[float, Figure], every: Sequence[Figure]) -> str:
    """A sweep's trials go by their settings, and other runs by their names."""
    names = list(
        dict.fromkeys(it.name for each in line.values() for it in each.runs if not it.cell)
    )
    if len({run.name for each in every for run in each.runs}) == 1 or not names:
        return variant
    apart = next(iter(line.values())).apart
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more + (apart and f": {apart}")


def ditto(cells: Sequence[str]) -> list[str]:
    later = (cell and "as above" if cell == above else cell for above, cell in pairwise(cells))
    return [*cells[:1], *later]


def _gain_cell(figure: Figure, other: str) -> str:
    count = sum(other in run.models for run in figure.runs)
    gain = spread(figure.gains[other], "+")
    return gain if count == len(figure.runs) else f"{gain} (n={count})"


def _rows(method: str, variant: str, line: list[Figure | None]) -> list[list[str]]:
    measured, free = [method, variant], ["", "twin-free"]
    whole = ["", "with copies of training problems"]
    papers, elsewhere = ["", "published"], ["", "published, on Math23K"]
    gains = {other: ["", f"gain over its {other}"] for other in _GAINS}
    for each in line:
        measured += (
            [percent(each.equation), f"{spread(each.answer)} (n={each.answer.size})"]
            if each
            else [NOTHING] * 2
        )
        free += ["", percent(each.twin_free) if each and each.twin_free is not None else ""]
        whole += ["", spread(each.with_learned) if each and each.with_learned else ""]
        for other, row in gains.items():
            row += ["", _gain_cell(each, other) if each and other in each.gains else ""]
        papers += map(percent, each.paper) if each and each.paper else ["", ""]
        elsewhere += (
            map(percent, each.paper_elsewhere) if each and each.paper_elsewhere else ["", ""]
        )
    others = (free, *gains.values(), whole, papers, elsewhere)
    return [measured, *(row for row in others if any(row[2:]))]
