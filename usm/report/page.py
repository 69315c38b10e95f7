"""Writes the self-contained HTML page, and the same tables as Markdown and CSV."""

import base64
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from usm.data.rows.writing import write_table
from usm.errors import UsmError
from usm.evaluation.ranking import ranking
from usm.report.baseline import ranking_table
from usm.report.comparison import Figure, figures, paper_tables, shared_settings
from usm.report.drawing import Plot, as_pdf, as_svg
from usm.report.entries import Entry, read_entries
from usm.report.outcomes import outcomes_table
from usm.report.plots import plots
from usm.report.runs import differences_table, link, runs_table
from usm.report.search_plots import search_plots
from usm.report.searches import conclusions, search_tables
from usm.report.summary import (
    NOTHING,
    Table,
    analysis_table,
    describe_counts,
    models_of,
    paraphrases_table,
    proposals_table,
    rounds_table,
    scores_table,
    verdict,
)
from usm.report.text_formats import latex, markdown
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.results import PAGE, REVIEW
from usm.storage.sweep_state import SWEEP_STATE, SweepState, Trial

FOR_PAPERS = (".tex", ".pdf", ".svg")

_OUTCOMES = "Did the unlabeled data help?"
_HOW_TO_READ = [
    "Equation accuracy asks for the labeled equation, token for token. Answer accuracy asks only "
    "for its value.",
    "A solver's name alone is the teacher, which has not seen the pool. A control is trained for "
    "as many updates as the student, without the pool. USM is the paper's method: selection by MC "
    "dropout, and the paraphrase reward.",
    "A method's row has the model that each run kept. Where a student fell short on validation "
    "data, that is the teacher, and another row has the students' own scores.",
    "A twin is a problem that differs from another only in its numbers. A twin-free score leaves "
    "out the test problems that have a twin in training.",
    "± is a 95% interval over the n seeds and folds. A gain is paired by run or, for a single run, "
    "by problem. The unlabeled data helped if every gain's interval lies above zero.",
    "Pseudo-labels are checked against the labels that the run hid, if there are enough of those.",
    "Of a search, only the chosen trial is counted in the paper's tables. Runs on different "
    "data are never averaged, and their rows name what differs.",
    "Scores leave out the test problems that a model has learned. Published figures include "
    "such copies, and come from other splits and from networks of width 512.",
]


class _Report(NamedTuple):
    """`sweeps` are by the names that tell them apart."""

    entries: list[Entry]
    missing: list[Trial]
    compared: list[Figure]
    sweeps: dict[str, SweepState]
    folders: Sequence[Location]
    page: Location

    @classmethod
    def of(cls, folders: Sequence[Location], page: Location) -> "_Report":
        entries, missing = read_entries(folders)
        if not entries:
            raise UsmError(f"No trial in {folders[0]} has finished yet. Try again once one has.")
        names = [folder.name for folder in dict.fromkeys(folders)]
        states = {
            str(folder) if names.count(folder.name) > 1 else folder.name: SweepState.read(folder)
            for folder in folders
        }
        sweeps = {name: state for name, state in states.items() if ranking(state)}
        return cls(entries, missing, figures(entries), sweeps, folders, page)

    @property
    def opening(self) -> list[str]:
        told = [entry.description for entry in self.entries if entry.description]
        for name, state in self.sweeps.items():
            named = f"{name}: " * (len(self.sweeps) > 1)
            told += [named + each for each in conclusions(state) if len(state.current()) > 1]
        if len(self.entries) == 1:
            told.append(f"Problems: {describe_counts(self.entries[0].result['counts'])}.")
        if shared := shared_settings(self.entries):
            which = "The run has" if len(self.entries) == 1 else "All runs have"
            told.append(f"{which} {', '.join(shared)}.")
        return list(dict.fromkeys(told))

    @property
    def tables(self) -> dict[str, Table]:
        tables = {}
        if len(runs := [each for each in self.entries if not each.cell]) > 1:
            tables = {"Runs": runs_table(runs, self.page), "Differences": differences_table(runs)}
        for name, state in self.sweeps.items():
            if len(ranking(state)) > 1:
                tables[f"Settings of {name}, the best first"] = ranking_table(state)
            tables |= {f"{title}, in {name}": each for title, each in search_tables(state).items()}
        return tables | _tables(self.compared)

    @property
    def plots(self) -> list[Plot]:
        of_searches = (each for state in self.sweeps.values() for each in search_plots(state))
        return [*of_searches, *plots(self.entries, self.compared)]


def write_run_page(folder: Output) -> None:
    review = REVIEW if (folder / REVIEW).exists() else None
    (folder / PAGE).write(_html(_Report.of([folder], folder / PAGE), review))


def write_report(folders: Sequence[Location], out: Output) -> list[Output]:
    """Return the files that were written, whose kind follows from the suffix of `out`."""
    report, suffix = _Report.of(folders, out), out.suffix
    if suffix in (".pdf", ".svg") and not report.plots:
        raise UsmError("These runs have nothing to plot: no rounds, search or label ratios.")
    files: dict[Output, str | bytes]
    if suffix == ".tex":
        files = {out: latex(report.tables)}
    elif suffix == ".pdf":
        files = {out: as_pdf(report.plots)}
    elif suffix == ".svg":
        names = (out.with_suffix(f".{number}.svg") for number in itertools.count(2))
        files = dict(zip(itertools.chain([out], names), map(as_svg, report.plots), strict=False))
    else:
        text = markdown(_title(report.entries), report.opening, report.tables, _HOW_TO_READ)
        files = {out: _html(report), out.with_suffix(".md"): text}
    table = [out.with_suffix(".csv")] * (suffix not in FOR_PAPERS)
    for file in (*files, *table):
        file.check()
    for file, content in files.items():
        file.write(content)
    for file in table:
        write_table(file, [figure.as_row() for figure in report.compared])
    return [*files, *table]


def _tables(compared: Sequence[Figure]) -> dict[str, Table]:
    outcomes = outcomes_table(compared)
    return paper_tables(compared) | ({_OUTCOMES: outcomes} if outcomes.rows else {})


def _title(entries: Sequence[Entry]) -> str:
    if len(entries) == 1:
        return entries[0].name
    return ", ".join(dict.fromkeys(entry.dataset for entry in entries))


def _html(report: _Report, review: str | None = None) -> str:
    entries, missing, compared, *_ = report
    lead, closing = f"{len(entries):,} runs", {}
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
        tables = report.tables
        if any(each.cell for each in entries):
            closing["Every run and trial"] = runs_table(entries, report.page)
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
        links=[
            link(each.name, each, report.page)
            for each in dict.fromkeys(report.folders)
            if (each / SWEEP_STATE).exists()
        ],
        descriptions=report.opening,
        tables=tables,
        reading=_HOW_TO_READ,
        plots=[(each.title, base64.b64encode(as_svg(each)).decode()) for each in report.plots],
        closing=closing,
        notes=_notes(entries),
    )


def _notes(entries: Sequence[Entry]) -> list[str]:
    """A note that only some of the runs have begins with their names."""
    names = defaultdict(list)
    for entry in entries:
        for note in entry.result["notes"]:
            names[note].append(entry.name)
    return [
        note if len(own) == len(entries) else f"{', '.join(own)}: {note}"
        for note, own in names.items()
    ]
