"""Writes the self-contained HTML page, and the same tables as Markdown and CSV."""

import base64
import re
from collections.abc import Mapping, Sequence

import jinja2

from usm.data.rows.writing import write_table
from usm.errors import UsmError
from usm.report.baseline import ranking_table
from usm.report.comparison import Figure, figures, paper_tables
from usm.report.entries import Entry, read_entries, spelled
from usm.report.outcomes import outcomes_table
from usm.report.provenance import data_differences
from usm.report.summary import (
    NOTHING,
    Table,
    analysis_table,
    models_of,
    paraphrases_table,
    percent,
    proposals_table,
    rounds_table,
    scores_table,
    verdict,
)
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.ranking import ranking
from usm.storage.results import PAGE, REVIEW
from usm.storage.sweep_state import SweepState, Trial

_OUTCOMES = "Did the unlabeled data help?"
_HOW_TO_READ = [
    "Equation accuracy asks for the labeled equation, token for token. Answer accuracy asks only "
    "for its value.",
    "A method without a suffix is the teacher, which has not seen the pool. A control is trained "
    "for as many updates as the student, without the pool.",
    "A twin is a problem that differs from another only in its numbers. A twin-free score leaves "
    "out the test problems that have a twin in training.",
    "± is a 95% interval over the n seeds and folds. A gain is paired by run or, for a single run, "
    "by problem. The unlabeled data helped if every gain's interval lies above zero.",
    "Pseudo-labels are checked against the labels that the run hid, if there are enough of those.",
    "Of a search, only the trial that was best on validation data is counted. Runs on different "
    "data are never averaged, and their rows name what differs.",
    "Published figures come from other splits, and from networks of width 512.",
]


def write_run_page(folder: Output) -> None:
    entries, missing = read_entries([folder])
    review = REVIEW if (folder / REVIEW).exists() else None
    (folder / PAGE).write(_html(entries, missing, figures(entries), {}, review))


def write_report(folders: Sequence[Location], page: Output) -> list[Output]:
    """Write the page and, beside it, its Markdown and CSV. Return the three."""
    markdown, table = page.with_suffix(".md"), page.with_suffix(".csv")
    for file in (page, markdown, table):
        file.check()
    entries, missing = read_entries(folders)
    if not entries:
        raise UsmError(f"No trial in {folders[0]} has finished yet. Try again once one has.")
    compared, ranked = figures(entries), _rankings(folders)
    page.write(_html(entries, missing, compared, ranked))
    markdown.write(_markdown(entries, ranked | _tables(compared)))
    write_table(table, [figure.as_row() for figure in compared])
    return [page, markdown, table]


def _rankings(folders: Sequence[Location]) -> dict[str, Table]:
    """One for each sweep that has several settings to rank."""
    states = {folder: SweepState.read(folder) for folder in folders}
    names = [folder.name for folder in states]
    return {
        f"Settings of {folder if names.count(folder.name) > 1 else folder.name}, "
        "the best on validation data first": ranking_table(state)
        for folder, state in states.items()
        if len(ranking(state)) > 1
    }


def _tables(compared: Sequence[Figure]) -> dict[str, Table]:
    outcomes = outcomes_table(compared)
    return paper_tables(compared) | ({_OUTCOMES: outcomes} if outcomes.rows else {})


def _title(entries: Sequence[Entry]) -> str:
    if len(entries) == 1:
        return entries[0].name
    return ", ".join(dict.fromkeys(entry.dataset for entry in entries))


def _descriptions(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(entry.description for entry in entries if entry.description))


def _html(
    entries: Sequence[Entry],
    missing: Sequence[Trial],
    compared: Sequence[Figure],
    ranked: dict[str, Table],
    review: str | None = None,
) -> str:
    from usm.report.plots import plots

    closing = {}
    lead, notes = (
        f"{len(entries):,} runs",
        [note for entry in entries for note in entry.result["notes"]],
    )
    if len(entries) == 1:
        result = entries[0].result
        lead = verdict(result)
        tables = {"Scores": scores_table(result)}
        tables |= {"Rounds": rounds_table(result)} if result["rounds"] else {}
        tables |= {"Proposals": proposals_table(result)} if "proposals" in result else {}
        tables |= paper_tables(compared)
        if entries[0].is_tested:
            closing["Errors on test data"] = analysis_table(
                {name: result[name] for name in models_of(result)}
            )
        if (paraphrases := paraphrases_table(result)).rows:
            closing["Questions of validation problems, as the paraphraser writes them"] = (
                paraphrases
            )
        closing["Settings"] = Table(
            ["setting", "value"], [[key, str(value)] for key, value in entries[0].settings.items()]
        )
    else:
        tables = ranked | _tables(compared)
        closing["Runs"] = _runs_table(entries)
    if missing:
        rows = [[trial.name, trial.status, trial.error or NOTHING] for trial in missing]
        closing["Trials without a result"] = Table(["trial", "status", "error"], rows)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("usm.report", "."), autoescape=True
    )
    return environment.get_template("page.html").render(
        title=_title(entries),
        lead=lead,
        review=review,
        descriptions=_descriptions(entries),
        tables=tables,
        reading=_HOW_TO_READ,
        plots=[(title, base64.b64encode(svg).decode()) for title, svg in plots(entries, compared)],
        closing=closing,
        notes=list(dict.fromkeys(notes)),
    )


def _runs_table(entries: Sequence[Entry]) -> Table:
    searched = list(dict.fromkeys(key for entry in entries for key in entry.searched))
    rows = [
        [
            entry.name + " (chosen)" * bool(entry.chosen and entry.searched),
            f"{entry.dataset}, {spelled(data)}" if data else entry.dataset,
            entry.method("final" if entry.result["rounds"] else "teacher")[0],
            *(str(each) for each in (entry.result["counts"]["labeled"], entry.settings["seed"])),
            *(
                f"{value:.3g}" if isinstance(value := entry.settings[key], float) else str(value)
                for key in searched
            ),
            str(entry.result["best_round"]),
            percent(entry.result["final"]["valid"]["answer_accuracy"]),
            percent(entry.result["teacher"]["answer_accuracy"]),
            percent(entry.result["final"]["answer_accuracy"]),
            percent(entry.result["final"]["twin_free"]["answer_accuracy"]),
        ]
        for entry, data in zip(entries, data_differences(entries), strict=True)
    ]
    scores = [
        "best round",
        "validation (%)",
        "teacher, test (%)",
        "final, test (%)",
        "twin-free (%)",
    ]
    return Table(["run", "data", "method", "labels", "seed", *searched, *scores], rows)


def _markdown(entries: Sequence[Entry], tables: Mapping[str, Table]) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&!])", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(plain, cells))} |"

    parts = [
        "\n".join(
            [f"## {plain(title)}\n", line(header), line(["---"] * len(header)), *map(line, rows)]
        )
        for title, (header, rows) in tables.items()
    ]
    opening = [f"# {plain(_title(entries))}", *map(plain, _descriptions(entries))]
    return "\n\n".join([*opening, *parts, "\n".join(f"- {line}" for line in _HOW_TO_READ)]) + "\n"
