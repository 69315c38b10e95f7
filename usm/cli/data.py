"""The `usm data` commands, and how every command opens a file."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from typer import Argument, Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, print_table, say, tell
from usm.data.corpora import fetch as sources
from usm.data.corpora.demo import write_demo_sheets
from usm.data.rows.audit import audit, cause_lines, count_line, grouped_findings, reading_line
from usm.data.rows.dataset import Dataset, read_dataset
from usm.data.rows.rejections import SHEET_COLUMNS, cause_of, sheet_row
from usm.data.rows.row import Row
from usm.data.rows.writing import TABLE_SUFFIXES, canonical, write_rows, write_table
from usm.data.text.reading_options import DEFAULT_READING, ReadingOptions
from usm.errors import DataError
from usm.method.answer_keys.broken import why_broken
from usm.storage.output import Output

_MOST_CONSTANTS_SHOWN, _MOST_CAUSES_SHOWN = 12, 3


def check(
    files: list[str],
    as_json: options.AsJson = False,
    how: options.FileOptions = options.AS_DETECTED,
    rejected: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Write the rejected rows to this .xlsx, .csv or .jsonl, to mend."
        ),
    ] = None,
    force: options.Force = False,
) -> None:
    """Show how files are read: rejected rows, wrong answers, constants and twins."""
    mapping, reading = how.mapping(), how.reading()
    target = rejected and Output.file(rejected, "rejected", TABLE_SUFFIXES, files, force=force)
    sheet: list[dict[str, Any]] = []
    keys: dict[str, list[Row]] = defaultdict(list)

    def keep(dataset: Dataset, row: Row) -> None:
        if row.reason and rejected:
            sheet.append(sheet_row(row, dataset))
        if row.is_key:
            keys[dataset.source].append(row)

    datasets = (read_dataset(file, mapping, reading) for file in files)
    report = audit(datasets, keep)
    for file in report["files"]:
        file["broken_keys"] = why_broken(keys[file["file"]])
    if target:
        sheet.sort(key=lambda row: cause_of(row["rejected because"]))
        names = dict.fromkeys([*SHEET_COLUMNS, *(name for row in sheet for name in row)])
        write_rows(target, sheet, list(names))
        tell(f"Wrote {len(sheet):,} rejected rows to {rejected}.")
    if as_json:
        print_json(report)
        return
    for file in report["files"]:
        if file["broken_keys"]:
            say(f"The keys of {file['file']} look broken: {file['broken_keys']}.")
    for file in report["files"]:
        _print_file(file)
    twins = []
    for pair in report["twins"]:
        other_file = "itself" if pair["file"] == pair["other"] else pair["other"]
        twins.append((pair["file"], other_file, pair["exact"], pair["masked"]))
    print_table(("rows of", "with a twin in", "exact copies", "same but for numbers"), twins)
    if report["rejected"] and not rejected:
        say("\nTo mend the rejected rows in a sheet, add --rejected FILE.xlsx.")


def convert(
    file: str,
    out: Annotated[str, Option(help="A .jsonl file.")],
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Write the usable rows as JSON Lines, and name every other row."""
    target = Output.file(out, "convert", [".jsonl"], [file], force=force)
    dataset = open_file(file, how)
    for row in dataset.rows:
        for finding in filter(None, (row.reason, row.warning)):
            tell(f"{dataset.source}, {row.place}: {finding}")
    rows = [canonical(row) for row in dataset.rows if row.reason is None]
    if not rows:
        raise DataError(f"{file} has no usable row. Mend the rows named above.")
    write_table(target, rows)
    tell(f"Wrote {len(rows):,} of {len(dataset.rows):,} rows to {out}.")


def fetch(
    name: Annotated[str, Argument(help="mawps, math23k, svamp, gsm8k or ape210k.")],
    out: options.OutFolder,
    mirror: Annotated[str | None, Option(help="An address that serves GitHub's raw files.")] = None,
    force: options.Force = False,
) -> None:
    """Download a public data set, and verify it."""
    if name not in sources.SOURCES:
        raise DataError(f"{name!r} is no known data set. Use one of: {', '.join(sources.SOURCES)}.")
    folder = Output.folder(out, "fetch", force=force)
    with ConsoleObserver().task("downloading"):
        written = sources.fetch(sources.SOURCES[name], folder, mirror or sources.DEFAULT_MIRROR)
    say(f"Wrote {', '.join(written)} to {out}.\n{sources.SOURCES[name].credit}")


def demo(out: options.OutFolder, force: options.Force = False) -> None:
    """Write generated problems as spreadsheets, to try usm on."""
    written = write_demo_sheets(Output.folder(out, "demo", force=force))
    say(f"Wrote {', '.join(written)} to {out}.")


def open_file(
    file: str,
    how: options.FileOptions,
    reading: ReadingOptions = DEFAULT_READING,
    remembered: Mapping[str, str] | None = None,
) -> Dataset:
    """Open the file and tell the user how it is read. `remembered` are a model's column names."""
    dataset = read_dataset(file, how.mapping(), how.reading(reading), remembered)
    for note in (reading_line(dataset.roles, dataset.encoding), *dataset.notes):
        tell(f"{dataset.source}: {note}.")
    return dataset


def print_findings_in_brief(dataset: Dataset) -> None:
    """Print one line for each of the commonest reasons that rows were not read in full."""
    causes = cause_lines(audit([dataset]))
    for line in causes[:_MOST_CAUSES_SHOWN]:
        tell(line)
    if causes:
        tell(f"To see every row that was not read in full: usm data check {dataset.source}")


def _print_file(file: dict[str, Any]) -> None:
    lines = [
        count_line(file),
        f"{file['labeled']:,} labeled, {file['answer_only']:,} with an answer alone, "
        f"{file['unlabeled']:,} unlabeled",
        reading_line(file["columns"], file["encoding"]),
        *file["notes"],
    ]
    if file["ceiling"] is not None:
        lines.append(
            f"accuracy ceiling {file['ceiling']:.2%}: that share of the {file['scored']:,} rows "
            "with a label has a usable equation that gives the answer"
        )
    if file["rounded"]:
        lines.append(
            f"{file['rounded']:,} answers are rounded; at their own precision the ceiling is "
            f"{file['rounded_ceiling']:.2%}"
        )
    if constants := [f"{value} ({count:,})" for value, count in file["constants"].items()]:
        more = ", ..." if len(constants) > _MOST_CONSTANTS_SHOWN else ""
        lines.append(f"constants (uses): {', '.join(constants[:_MOST_CONSTANTS_SHOWN])}{more}")
    lines += grouped_findings(file)
    say("\n  ".join([file["file"], *lines]))
