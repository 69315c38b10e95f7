"""What each method's runs were, what their teachers selected, and whether it helped."""

import statistics
from collections.abc import Sequence

from usm.report.comparison import Figure, ditto
from usm.report.summary import NOTHING, Table, has_helped, percent, sample_size
from usm.storage.results import Result

_HEADER = [
    *("data", "share of labels", "method", "settings", "helped", "hidden size", "seeds", "runs"),
    *("labeled problems", "pseudo-labels selected"),
    *("selected pseudo-labels correct (%)", "selected problems checked"),
    *("whole pool correct (%)", "pool problems checked", "runs that kept a student"),
]
_WORDS = {"yes": "yes", "perhaps": "within chance", "no": "no", "worse": "no, it did harm"}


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
        ", ".join(filter(None, (figure.dataset, figure.problems))),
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
        *_measured(firsts, "pseudo_label_accuracy", "pseudo_labels_checked"),
        *_measured(firsts, "pool_accuracy", "pool_checked"),
        str(sum(result["best_round"] > 0 for result in results)),
    ]


def _conclusion(figure: Figure) -> str:
    finding = has_helped(figure.gains.values())
    if finding == "yes" and "control" not in figure.gains:
        return "yes, or longer training did"
    return _WORDS[finding]


def _measured(rounds: Sequence[Result], share: str, size: str) -> tuple[str, str]:
    """Return the mean share and sample size of the runs that have a figure."""
    known = [each for each in rounds if each[share] is not None]
    checked = sample_size([each[size] for each in known or rounds])
    if not known:
        return NOTHING, checked
    in_some = f" in {len(known)} of {len(rounds)} runs" if len(known) < len(rounds) else ""
    return percent(statistics.fmean(each[share] for each in known)), checked + in_some
