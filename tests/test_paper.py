"""The page of the paper's tables follows from the table of trials, which also steers the job."""

import pytest

from benchmarks.paper import page
from benchmarks.paper.cells import CORRECTED, PRINTED, Cell, planned
from benchmarks.paper.claims import Difference, by_cell, difference
from benchmarks.paper.trials import cell_of, read_trials, still_to_run
from usm.config.loading import load_config
from usm.evaluation.intervals import Interval, paired_interval


def row(method, right, repeat=0, search=""):
    cell = Cell("Math23K", method, PRINTED, 0.25, repeat)
    bits = int("".join(map(str, reversed(right))), 2)
    return cell._asdict() | {"search": search, "problems": len(right), "right": hex(bits)}


def test_the_page_is_that_of_the_table():
    text, rows = page.PAGE.read_text(), read_trials()
    assert page.rebuilt(text, rows) == text, "run `python -m benchmarks.paper.page`"
    cells = [cell_of(trial) for trial in rows if not trial["search"]]
    assert len(set(cells)) == len(cells) and set(cells) <= set(planned())


def test_a_cell_in_the_table_is_not_run_again():
    rows = [row("GTS-USM", [1]), row("GTS-RSM", [1], search="tried")]
    assert set(planned()) - set(still_to_run(rows)) == {cell_of(rows[0])}


def test_the_small_preset_is_the_papers_method_from_random_weights():
    small, paper = (load_config({"preset": name}) for name in ("paper-small", "paper"))
    assert (small.selection, small.reward, small.data) == (
        paper.selection,
        paper.reward,
        paper.data,
    )
    assert small.training.start_from is None
    assert not (small.solver.cues or small.decoding.plausibility)
    corrected = planned()[Cell("Math23K", "GTS-USM-w/o-QG", CORRECTED, 0.25, 2)]
    config = load_config(corrected)
    assert (config.selection.measure, config.reward.alpha, config.seed) == (CORRECTED, 0, 2)


def test_differences_are_paired_within_each_seed():
    better, worse = [1] * 30 + [0] * 10, [1] * 20 + [0] * 20
    rows = [row("GTS-USM", better), row("GTS-RSM", worse), row("GTS-USM", worse, repeat=1)]
    cells = [cell_of(rows[0]), cell_of(rows[2])]
    one = difference(by_cell(rows), cells, "RSM")
    assert one.interval == (0.25, paired_interval(better, worse).margin, 1)
    assert one.published == pytest.approx(0.5975 - 0.5274)
    both = difference(by_cell([*rows, row("GTS-RSM", better, repeat=1)]), cells, "RSM")
    assert both.interval == pytest.approx((0, one.interval.margin / 2**0.5, 2))
    assert difference(by_cell(rows), cells, "CSM") is None


@pytest.mark.parametrize(
    ("mean", "verdict"),
    [
        (0.021, "holds"),
        (0.019, "not shown"),
        (0.005, "not shown, and smaller than published"),
        (-0.021, "the opposite holds"),
    ],
)
def test_a_claim_holds_only_if_its_whole_interval_does(mean, verdict):
    assert Difference(Interval(mean, 0.02, 1), published=0.03).verdict == verdict
