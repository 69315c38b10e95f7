"""Means over seeds and folds, in the layout of the paper's tables."""

import math
import statistics
from collections.abc import Collection, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from pandas import DataFrame

from usm.evaluation.intervals import Interval, mean_interval, with_deviation
from usm.report.frame import shared_settings
from usm.report.names import joined, labeled
from usm.report.published import published
from usm.report.repeats import repeats
from usm.report.summary import NOTHING, Table, percent, spread

_ORDER = ("teacher", "control", "student", "final")
_MOST_NAMED = 3  # runs in a row
_GAINS = {"teacher": "gain", "control": "gain_over_control"}


class Figure(NamedTuple):
    """The columns of the frame of figures. A row is one method's mean at one label ratio."""

    title: str  # of its table
    dataset: str
    scored_on: str
    problems: str
    model: str
    method: str
    label: str  # the user's name for it, in a sweep's grid
    settings: str  # the preset, the method's departures from it, and `apart`
    variant: str  # the same, without those that all runs of the report share
    apart: str
    ratio: float
    equation: float | None
    answer: Interval
    twin_free: float | None
    with_learned: Interval | None  # where the test file has copies of training problems
    gains: dict[str, Interval]  # over the teacher and the control of the same run
    paper: tuple[float, float] | None
    runs: DataFrame  # one group of `repeats`


def figures(runs: DataFrame) -> DataFrame:
    """Students get a figure of their own only where one fell short, and is not the final model."""
    shared = shared_settings(runs)
    found = [
        figure
        for figure in (_figure(models, shared) for models in repeats(runs))
        if figure.model != "student" or not all(run["best_round"] for run in figure.runs["result"])
    ]
    return DataFrame(sorted(found, key=_place), columns=Figure._fields, dtype=object)


def _place(figure: Figure) -> tuple[object, ...]:
    """Each preset's teacher, control and students stand together."""
    run = figure.runs["settings"].iloc[0]
    return (
        (figure.dataset, figure.scored_on, figure.problems, run["preset"], run["solver.name"]),
        (_ORDER.index(figure.model), len(figure.variant), figure.variant, figure.method),
        figure.ratio,
    )


def _figure(models: DataFrame, shared: Collection[str]) -> Figure:
    first, scores = next(models.itertuples()), list(models["scores"])
    title = f"{first.dataset}, {first.scored_on} accuracy"
    unshared = [setting for setting in first.method_settings if setting not in shared]
    whole = [score.get("with_learned", score) for score in scores]
    has_copies = sum(score["count"] for score in whole) > sum(score["count"] for score in scores)
    is_tested, is_student = first.scored_on == "test", first.model in ("student", "final")
    # A teacher or a control may serve several of the grid's methods, and is named after none.
    is_kept = [is_student or not result["rounds"] for result in models["result"]]
    return Figure(
        title=f"{title} on {first.problems}" if first.problems else title,
        dataset=first.dataset,
        scored_on=first.scored_on,
        problems=first.problems,
        model=first.model,
        method=first.method,
        label=joined(*filter(None, models["label"][is_kept].unique())),
        settings=joined(*first.method_settings, first.apart),
        variant=joined(*unshared, first.apart),
        apart=first.apart,
        ratio=first.ratio,
        equation=_mean([score["equation_accuracy"] for score in scores]),
        answer=_accuracy(scores),
        twin_free=_mean([score.get("twin_free", {}).get("answer_accuracy") for score in scores]),
        with_learned=_accuracy(whole) if has_copies else None,
        gains={other: gain for other in _GAINS if is_student and (gain := _gain(models, other))},
        paper=published(first.dataset, first.method, first.ratio) if is_tested else None,
        runs=models,
    )


def _mean(values: list[Any]) -> float | None:
    return None if None in values else statistics.fmean(values)


def _accuracy(scores: list[Any]) -> Interval:
    return mean_interval([score["answer_accuracy"] for score in scores])


def _gain(models: DataFrame, other: str) -> Interval | None:
    """Pair the models with the `other` of their runs: by run or, for a single run, by problem."""
    gains, by_problem = [], []
    for run in (run for run in models.itertuples() if other in run.run_scores):
        gains.append(run.scores["answer_accuracy"] - run.run_scores[other]["answer_accuracy"])
        # A result has gains by problem for its final model alone.
        is_final = run.model == "final" or run.result["best_round"]
        if is_final and (stored := run.result[_GAINS[other]]):
            by_problem.append(Interval(**stored))
    if not gains:
        return None
    if len(gains) == len(by_problem) == 1:
        return by_problem[0]
    # Runs may agree by chance. Their mean is no surer than their own problems allow.
    error = math.hypot(*((gain.margin or 0) / 1.96 for gain in by_problem)) / len(gains)
    return mean_interval(gains, least_error=error)


def csv_row(figure: Figure) -> dict[str, Any]:
    gain, over_control = figure.gains.get("teacher"), figure.gains.get("control")
    return {
        "dataset": figure.dataset,
        "scored_on": figure.scored_on,
        "method": figure.method,
        "label": figure.label,
        "settings": figure.settings,
        "label_ratio": figure.ratio,
        "runs": figure.answer.size,
        "run_names": " ".join(figure.runs["name"]),
        "equation_accuracy": figure.equation,
        "answer_accuracy": figure.answer.mean,
        "answer_margin": figure.answer.margin,
        "answer_deviation": with_deviation(figure.answer).margin,
        "twin_free_answer_accuracy": figure.twin_free,
        "with_learned_answer_accuracy": (figure.with_learned or figure.answer).mean,
        "gain": gain and gain.mean,
        "gain_margin": gain and gain.margin,
        "gain_over_control": over_control and over_control.mean,
        "gain_over_control_margin": over_control and over_control.margin,
        "paper_equation_accuracy": figure.paper and figure.paper[0],
        "paper_answer_accuracy": figure.paper and figure.paper[1],
    }


def paper_tables(figures: DataFrame, deviation: bool = False) -> dict[str, Table]:
    """Return a table for each data set: methods down, label ratios across."""
    if deviation:
        figures = figures.copy()
        for column in ("answer", "with_learned"):
            figures[column] = figures[column].map(with_deviation, na_action="ignore")
    has_several_runs = len({name for runs in figures["runs"] for name in runs["name"]}) > 1
    by_title = figures.groupby("title", sort=False)
    return {title: _paper_table(table, has_several_runs) for title, table in by_title}


def _paper_table(figures: DataFrame, has_several_runs: bool) -> Table:
    by_method = figures.groupby(["method", "variant"], sort=False)
    lines = [line.drop_duplicates("ratio", keep="last") for _, line in by_method]
    variants = ditto([_described(line, has_several_runs) for line in lines])
    ratios, rows = sorted(set(figures["ratio"])), []
    for line, variant in zip(lines, variants, strict=True):
        first: Figure = next(line.itertuples())
        cells = DataFrame({figure.ratio: _cells(figure) for figure in line.itertuples()})
        for name, by_ratio in cells.dropna(how="all").iterrows():
            row = ["", name] if name else [labeled(first.method, first.label), variant]
            for ratio in ratios:
                row += by_ratio.get(ratio) or (["", ""] if name else [NOTHING, NOTHING])
            rows.append(row)
    header = ["method", "runs or settings"]
    for ratio, kind in product(ratios, ("equation", "answer")):
        header.append(f"{kind} accuracy (%), {label_share(ratio)} of labels")
    return Table(header, rows)


def _cells(figure: Figure) -> dict[str, list[str] | None]:
    """Return the equation cell and the answer cell of each row that a method may have."""
    cells: dict[str, list[str] | None] = {
        "": [percent(figure.equation), f"{spread(figure.answer)} (n={figure.answer.size})"],
        "twin-free": None if figure.twin_free is None else ["", percent(figure.twin_free)],
    }
    for other in _GAINS:
        gain = figure.gains.get(other)
        count = sum(other in scores for scores in figure.runs["run_scores"])
        in_some = f" (n={count})" if count < len(figure.runs) else ""
        cells[f"gain over its {other}"] = gain and ["", spread(gain, "+") + in_some]
    with_learned, ablation = figure.with_learned, None
    if not figure.paper and (figure.dataset, figure.scored_on) == ("MAWPS", "test"):
        # The paper has its ablations on Math23K alone.
        ablation = published("Math23K", figure.method, figure.ratio)
    return cells | {
        "with copies of training problems": with_learned and ["", spread(with_learned)],
        "published": figure.paper and list(map(percent, figure.paper)),
        "published, on Math23K": ablation and list(map(percent, ablation)),
    }


def _described(line: DataFrame, has_several_runs: bool) -> str:
    """A sweep's trials go by their settings, and other runs by their names."""
    first: Figure = next(line.itertuples())
    every = (name for runs in line["runs"] for name in runs["name"][~runs["is_trial"]])
    if not has_several_runs or not (names := list(dict.fromkeys(every))):
        return first.variant
    text = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        text += f" and {len(names) - _MOST_NAMED} more"
    return f"{text}: {first.apart}" if first.apart else text


def label_share(ratio: float) -> str:
    return f"{ratio:.1%}".replace(".0%", "%")


def ditto(cells: Sequence[str]) -> list[str]:
    later = (cell and "as above" if cell == above else cell for above, cell in pairwise(cells))
    return [*cells[:1], *later]
