"""What each method's runs were, what their teachers selected, and whether it helped."""

import statistics

from pandas import DataFrame

from usm.report.comparison import Figure, ditto, label_share
from usm.report.names import joined, labeled
from usm.report.summary import NOTHING, Table, has_helped, percent, sample_size

_WORDS = {"yes": "yes", "perhaps": "within chance", "no": "no", "worse": "no, it did harm"}


def outcomes_table(figures: DataFrame) -> Table:
    """The selection is the first round's, and counts and shares are means over the runs."""
    finals = figures[figures["model"] == "final"].sort_values(["title", "ratio"])
    return Table.of(list(map(_row, finals.itertuples(), ditto(list(finals["variant"])))))


def _row(figure: Figure, variant: str) -> dict[str, str]:
    results, settings = figure.runs["result"], DataFrame(list(figure.runs["settings"]))
    firsts = DataFrame([result["rounds"][0] for result in results], dtype=object)
    counts = DataFrame([result["counts"] for result in results]).mean()
    selected = _measured(firsts, "pseudo_label_accuracy", "pseudo_labels_checked")
    pool = _measured(firsts, "pool_accuracy", "pool_checked")
    return {
        "data": joined(figure.dataset, figure.problems),
        "share of labels": label_share(figure.ratio),
        "method": labeled(figure.method, figure.label),
        "settings": variant,
        "helped": _conclusion(figure),
        "hidden size": joined(*map(str, sorted(set(settings["solver.hidden_size"])))),
        "seeds": joined(*map(str, sorted(set(settings["seed"])))),
        "runs": str(len(results)),
        "labeled problems": f"{counts['labeled']:,.0f}",
        "pseudo-labels selected": f"{firsts['selected'].mean():,.0f} of {counts['unlabeled']:,.0f}",
        "selected pseudo-labels correct (%)": selected[0],
        "selected problems checked": selected[1],
        "whole pool correct (%)": pool[0],
        "pool problems checked": pool[1],
        "runs that kept a student": str(sum(result["best_round"] > 0 for result in results)),
    }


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
