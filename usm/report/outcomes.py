"""What each method's runs were, what their teachers selected, and whether it helped."""

import statistics
from collections.abc import Iterable, Sequence

from usm.report.comparison import Figure, ditto
from usm.report.summary import NOTHING, Table, has_helped, percent

_HEADER = [
    *("data", "labels", "method", "settings", "helped", "width", "seeds", "runs", "labeled"),
    *("selected, of the pool", "right %", "whole pool right %", "students kept"),
]
_WORDS = {"yes": "yes", "perhaps": "within chance", "no": "no"}


def outcomes_table(figures: Sequence[Figure]) -> Table:
    """The selection is the first round's, and counts and shares are means over the runs."""
    finals = [figure for figure in figures if figure.model == "final"]
    finals.sort(key=lambda figure: (figure.title, figure.ratio))
    variants = ditto([figure.variant for figure in finals])
    return Table(_HEADER, list(map(_row, finals, variants)))


def _row(figure: Figure, variant: str) -> list[str]:
    results = [run.result for run in figure.runs]
    firsts = [result["rounds"][0] for result in results]
    labeled, pool = (
        statistics.fmean(result["counts"][role] for result in results)
        for role in ("labeled", "unlabeled")
    )
    return [
        figure.dataset,
        figure.labels,
        figure.method,
        variant,
        _conclusion(figure),
        *(
            ", ".join(map(str, sorted({run.settings[key] for run in figure.runs})))
            for key in ("solver.hidden_size", "seed")
        ),
        str(len(results)),
        f"{labeled:,.0f}",
        f"{statistics.fmean(first['selected'] for first in firsts):,.0f} of {pool:,.0f}",
        _mean(first["pseudo_label_accuracy"] for first in firsts),
        _mean(first["pool_accuracy"] for first in firsts),
        str(sum(result["best_round"] > 0 for result in results)),
    ]


def _conclusion(figure: Figure) -> str:
    finding = has_helped(figure.gains.values())
    if finding == "yes" and "control" not in figure.gains:
        return "yes, or longer training did"
    return _WORDS[finding]


def _mean(shares: Iterable[float | None]) -> str:
    known = [share for share in shares if share is not None]
    return percent(statistics.fmean(known)) if known else NOTHING
