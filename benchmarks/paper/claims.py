"""The paper's claims, each as a difference in answer accuracy between cells."""

import math
import statistics
from typing import NamedTuple

from benchmarks.paper.cells import CORRECTED, PRINTED
from benchmarks.paper.trials import cell_of, lead, stored_gain
from usm.evaluation.intervals import Interval
from usm.report.published import published


class Difference(NamedTuple):
    """Its interval's size counts runs. The paper has no figure for a control."""

    interval: Interval
    published: float | None

    def __sub__(self, other):
        margin = math.hypot(self.interval.margin, other.interval.margin)
        runs = self.interval.size + other.interval.size
        interval = Interval(self.interval.mean - other.interval.mean, margin, runs)
        return Difference(interval, self.published - other.published)

    @property
    def verdict(self):
        mean, margin, _ = self.interval
        if mean - margin > 0:
            return "holds"
        if mean + margin < 0:
            return "the opposite holds"
        if self.published and mean + margin < self.published:
            return "not shown, and smaller than published"
        return "not shown"


def difference(trials, cells, other):
    """Compare the cells with `other`: the teacher, the control, or a method such as `RSM`.

    Each run's interval is paired by problem, and their errors are taken to be independent.
    """
    intervals, paper = [], []
    for cell in cells:
        row, rival = trials[cell], cell._replace(method=f"{cell.solver}-{other}")
        if other == "teacher":
            interval, rival = stored_gain(row, "gain"), cell._replace(method=cell.solver)
        elif other == "control":
            interval = stored_gain(row, "gain_over_control")
        else:
            interval = lead(row, trials[rival]) if rival in trials else None
        if interval:
            intervals.append(interval)
            ours, theirs = (published(cell.data, side.method, cell.ratio) for side in (cell, rival))
            if ours and theirs:
                paper.append(ours[1] - theirs[1])
    if not intervals:
        return None
    mean = statistics.fmean(interval.mean for interval in intervals)
    margin = math.hypot(*(interval.margin for interval in intervals)) / len(intervals)
    in_paper = statistics.fmean(paper) if paper else None
    return Difference(Interval(mean, margin, len(intervals)), in_paper)


def by_cell(rows):
    return {cell_of(row): row for row in rows if not row["search"]}


def matching(trials, **wanted):
    return [
        cell
        for cell in trials
        if all(getattr(cell, name) == value for name, value in wanted.items())
    ]


def claims(trials):
    """Yield each claim, its measure, and its difference or None."""
    for measure in (PRINTED, CORRECTED):
        for claim, found in _on_math23k(trials, measure).items():
            yield claim, measure, found
    cells = matching(trials, data="MAWPS", recipe="USM")
    for other in ("teacher", "control"):
        yield f"On MAWPS, USM beats its {other}", PRINTED, difference(trials, cells, other)


def _on_math23k(trials, measure):
    def between(recipe, other, **more):
        cells = matching(trials, data="Math23K", measure=measure, recipe=recipe, **more)
        return difference(trials, cells, other)

    def less(first, second):
        return first - second if first and second else None

    found = {
        "GTS-USM beats its teacher": between("USM", "teacher", solver="GTS"),
        "GTS-USM beats its control": between("USM", "control", solver="GTS"),
        "DNS-USM beats its teacher": between("USM", "teacher", solver="DNS"),
        "DNS-USM beats its control": between("USM", "control", solver="DNS"),
        "Uncertainty selects better than a curriculum": between("USM", "CSM"),
        "Uncertainty selects better than chance": between("USM", "RSM"),
        "A curriculum selects better than chance": between("CSM", "RSM"),
        "The paraphraser helps": between("USM", "USM-w/o-QG"),
        "The grammar reward helps": between("USM", "USM-w/o-GC"),
        "The paraphraser helps more than the grammar reward": between("USM-w/o-GC", "USM-w/o-QG"),
        "The grammar reward helps DNS more than GTS": less(
            *(between("USM", "USM-w/o-GC", solver=solver) for solver in ("DNS", "GTS"))
        ),
    }
    if measure == PRINTED:  # Table 1 has no other
        gains = (between("USM", "teacher", ratio=ratio) for ratio in (0.25, 0.75))
        found["USM gains more at 25% of the labels than at 75%"] = less(*gains)
    return found
