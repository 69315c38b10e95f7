"""Writes the self-contained HTML page, and the same tables as Markdown and CSV."""

import base64
import re
from collections.abc import Sequence
from functools import cached_property

from pandas import DataFrame

from usm.data.rows.writing import write_table
from usm.errors import UsmError
from usm.report import summary
from usm.report.baseline import ranking_table
from usm.report.comparison import csv_row, figures, paper_tables
from usm.report.drawing import as_pdf, as_svg
from usm.report.frame import Run, read_runs, shared_settings, sweeps_of
from usm.report.latex import latex
from usm.report.names import joined
from usm.report.outcomes import outcomes_table
from usm.report.plots import plots
from usm.report.runs import differences_table, findings, link, runs_table
from usm.report.searches import conclusions, search_tables
from usm.report.summary import NOTHING, Table
from usm.report.templates import template
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.results import PAGE, REVIEW

FOR_PAPERS = (".tex", ".pdf", ".svg")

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
_ON_DEVIATIONS = (
    "After an accuracy, ± is the standard deviation over the n seeds and folds. After a gain or a "
    "difference, it is a 95% interval, paired by run or, for a single run, by problem."
)


class _Report:
    """What every format shows of some folders. `page` is where links start."""

    def __init__(self, folders: Sequence[Location], page: Location, deviation: bool = False):
        self.runs, self.missing = read_runs(folders)
        self.page, self.deviation, self.sweeps = page, deviation, sweeps_of(self.runs)
        self.figures = figures(self.runs)
        self.plots = list(plots(self.runs, self.figures))
        self.only_run: Run | None = next(self.runs.itertuples()) if len(self.runs) == 1 else None
        self.title = self.only_run.name if self.only_run else joined(*self.runs["dataset"].unique())
        subject, shared = (
            "The run has" if self.only_run else "All runs have",
            shared_settings(self.runs),
        )
        self.shared = [f"{subject} {joined(*shared)}."] if shared else []
        self.reading = [
            _ON_DEVIATIONS if deviation and note.startswith("±") else note for note in _HOW_TO_READ
        ]

    @cached_property
    def opening(self) -> list[str]:
        told = [sweep.state.description for sweep in self.sweeps if sweep.state.description]
        told += findings(self.runs[~self.runs["is_trial"]])
        for name, _, state in self.sweeps:
            if len(state.current()) > 1:
                prefix = f"{name}: " if len(self.sweeps) > 1 else ""
                told += [prefix + sentence for sentence in conclusions(state)]
        if self.only_run:
            told.append(f"Problems: {summary.describe_counts(self.only_run.result['counts'])}.")
        return list(dict.fromkeys(told))

    @cached_property
    def tables(self) -> dict[str, Table]:
        tables = {}
        if len(runs := self.runs[~self.runs["is_trial"]]) > 1:
            tables = {"Runs": runs_table(runs, self.page), "Differences": differences_table(runs)}
        for name, _, state in self.sweeps:
            if len((ranked := ranking_table(state, self.deviation)).rows) > 1:
                tables[f"Settings of {name}, the best first"] = ranked
            for title, table in search_tables(state).items():
                tables[f"{title}, in {name}"] = table
        tables |= paper_tables(self.figures, self.deviation)
        if (outcomes := outcomes_table(self.figures)).rows:
            tables["Did the unlabeled data help?"] = outcomes
        return tables


def write_run_page(folder: Output) -> None:
    review = REVIEW if (folder / REVIEW).exists() else None
    (folder / PAGE).write(_html(_Report([folder], folder / PAGE), review))


def write_report(
    folders: Sequence[Location], out: Output, *, deviation: bool = False
) -> list[Output]:
    """Return the files that were written, whose kind follows from the suffix of `out`."""
    report, suffix = _Report(folders, out, deviation), out.suffix
    if suffix in (".pdf", ".svg") and not report.plots:
        raise UsmError("These runs have nothing to plot: no rounds, search or label ratios.")
    files: dict[Output, str | bytes]
    if suffix == ".tex":
        notes = [*report.opening, *_notes(report.runs), *report.reading]
        files = {out: latex(report.tables, report.shared, notes)}
    elif suffix == ".pdf":
        files = {out: as_pdf(report.plots)}
    elif suffix == ".svg":
        files = {out: as_svg(report.plots[0])}
        for number, plot in enumerate(report.plots[1:], start=2):
            files[out.with_suffix(f".{number}.svg")] = as_svg(plot)
    else:
        files = {out: _html(report), out.with_suffix(".md"): _markdown(report)}
    table = [] if suffix in FOR_PAPERS else [out.with_suffix(".csv")]
    for file in (*files, *table):
        file.check()
    for file, content in files.items():
        file.write(content)
    for file in table:
        write_table(file, list(map(csv_row, report.figures.itertuples())))
    return [*files, *table]


def _html(report: _Report, review: str | None = None) -> str:
    runs, closing = report.runs, {}
    if run := report.only_run:
        lead, closing = summary.verdict(run.result), _details(run)
        tables = {"Scores": summary.scores_table(run.result)} | summary.training_tables(run.result)
        tables |= paper_tables(report.figures)
    else:
        lead, tables = f"{len(runs):,} runs", report.tables
        if report.sweeps:
            closing["Every run and trial"] = runs_table(runs, report.page)
    if report.missing:
        rows = [[trial.name, trial.status, trial.error or NOTHING] for trial in report.missing]
        closing["Trials without a result"] = Table(["trial", "status", "error"], rows)
    return template("usm.report", "page.html").render(
        title=report.title,
        lead=lead,
        review=review,
        links=[link(sweep.name, sweep.folder, report.page) for sweep in report.sweeps],
        descriptions=[*report.opening, *report.shared],
        tables=tables,
        reading=report.reading,
        plots=[(plot.title, base64.b64encode(as_svg(plot)).decode()) for plot in report.plots],
        closing=closing,
        notes=_notes(runs),
    )


def _markdown(report: _Report) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&!])", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(plain, cells))} |"

    parts = [f"# {plain(report.title)}", *map(plain, [*report.opening, *report.shared])]
    for name, (header, rows) in report.tables.items():
        lines = [line(header), line(["---"] * len(header)), *map(line, rows)]
        parts += [f"## {plain(name)}", "\n".join(lines)]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in report.reading)]) + "\n"


def _details(run: Run) -> dict[str, Table]:
    """Return the tables that close the page of a single run."""
    tables, paraphraser = {}, run.result["paraphraser"]
    if run.scored_on == "test":
        tables["Errors on test data"] = summary.analysis_table(summary.models_of(run.result))
    if paraphraser and paraphraser["samples"]:
        header = ["context", "equation", "question", "paraphrase"]
        rows = [[sample[name] for name in header] for sample in paraphraser["samples"]]
        title = "Questions of validation problems, as the paraphraser writes them"
        tables[title] = Table(header, rows)
    settings = [[key, str(value)] for key, value in run.settings.items()]
    return tables | {"Settings": Table(["setting", "value"], settings)}


def _notes(runs: DataFrame) -> list[str]:
    """A note that only some of the runs have begins with their names."""
    notes = runs.assign(note=[result["notes"] for result in runs["result"]]).explode("note")
    return [
        note if len(names) == len(runs) else f"{joined(*names)}: {note}"
        for note, names in notes.groupby("note", sort=False)["name"]
    ]
