"""What each method's runs were, what their teachers selected, and whether it helped."""

import statistics

from pandas import DataFrame

from usm.report.comparison import Figure, ditto, label_share
from usm.report.names import joined, labeled
from usm.report.summary import NOTHING, Table, has_helped, percent, sample_size

_HEADER = [
    *("data", "share of labels", "method", "settings", "helped", "hidden size", "seeds", "runs"),
    *("labeled problems", "pseudo-labels selected"),
    *("selected pseudo-labels correct (%)", "selected problems checked"),
    *("whole pool correct (%)", "pool problems checked", "runs that kept a student"),
]
_WORDS = {"yes": "yes", "perhaps": "within chance", "no": "no", "worse": "no, it did harm"}


def outcomes_table(figures: DataFrame) -> Table:
    """The selection is the first round's, and counts and shares are means over the runs."""
    finals = figures[figures["model"] == "final"].sort_values(["title", "ratio"])
    return Table(_HEADER, list(map(_row, finals.itertuples(), ditto(list(finals["variant"])))))


def _row(figure: Figure, variant: str) -> list[str]:
    results, settings = figure.runs["result"], DataFrame(list(figure.runs["settings"]))
    firsts = DataFrame([result["rounds"][0] for result in results], dtype=object)
    counts = DataFrame([result["counts"] for result in results]).mean()
    return [
        joined(figure.dataset, figure.problems),
        label_share(figure.ratio),
        labeled(figure.method, figure.label),
        variant,
        _conclusion(figure),
        *(joined(*map(str, sorted(set(settings[key])))) for key in ("solver.hidden_size", "seed")),
        str(len(results)),
        f"{counts['labeled']:,.0f}",
        f"{firsts['selected'].mean():,.0f} of {counts['unlabeled']:,.0f}",
        *_measured(firsts, "pseudo_label_accuracy", "pseudo_labels_checked"),
        *_measured(firsts, "pool_accuracy", "pool_checked"),
        str(sum(result["best_round"] > 0 for result in results)),
    ]


def _conclusion(figure: Figure) -> str:
    finding = has_helped(figure.gains.values())
    if finding == "yes" and "control" not in figure.gains:
        return "yes, or longer training did"
    return _WORDS[finding]


def _measured(rounds: DataFrame, share: str, size: str) -> tuple[str, str]:
    """Return the mean share and sample size of the runs that have a figure."""
    known = rounds.dropna(subset=share)
    if known.empty:
        return NOTHING, sample_size(rounds[size])
    in_some = f" in {len(known)} of {len(rounds)} runs" if len(known) < len(rounds) else ""
    return percent(statistics.fmean(known[share])), sample_size(known[size]) + in_some
