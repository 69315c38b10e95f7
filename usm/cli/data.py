"""The `usm data` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from usm.cli.console import ConsoleObserver, messages, print_json, print_table, say
from usm.cli.options import (
    AsJson,
    ColumnMapping,
    DecimalMarkName,
    Encoding,
    parse_columns,
    parse_reading,
)
from usm.errors import DataError
from usm.storage.location import Location

if TYPE_CHECKING:
    from usm.data.reading import Dataset, Row

app = typer.Typer(no_args_is_help=True, help="Check, convert and download problem files.")

_MOST_CONSTANTS_SHOWN = 12


@app.command()
def check(
    files: list[str],
    as_json: AsJson = False,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
    rejected: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Write the rejected rows to this .xlsx, .csv or .jsonl, to mend."
        ),
    ] = None,
) -> None:
    """Show how files are read: rejected rows, wrong answers, constants and twins."""
    from usm.data.audit import audit
    from usm.data.reading import read_dataset
    from usm.data.rejections import SHEET_COLUMNS, cause_of, sheet_row
    from usm.data.writing import check_target, write_rows

    mapping, reading = parse_columns(columns), parse_reading(encoding, decimal_mark)
    for file in files if rejected else ():
        check_target(Location.of(str(rejected)), Location.of(file), option="--rejected")
    sheet: list[dict[str, Any]] = []

    def keep(dataset: Dataset, row: Row) -> None:
        sheet.append(sheet_row(row, dataset))

    datasets = (read_dataset(file, mapping, reading) for file in files)
    report = audit(datasets, keep if rejected else None)
    if rejected:
        sheet.sort(key=lambda row: cause_of(row["rejected because"]))
        names = dict.fromkeys([*SHEET_COLUMNS, *(name for row in sheet for name in row)])
        write_rows(Location.of(rejected), sheet, list(names))
        messages.print(f"Wrote {len(sheet):,} rejected rows to {rejected}.", soft_wrap=True)
    if as_json:
        print_json(report)
        return
    for file in report["files"]:
        _print_file(file)
    twins = [
        (
            each["file"],
            "itself" if each["file"] == each["other"] else each["other"],
            each["exact"],
            each["masked"],
        )
        for each in report["twins"]
    ]
    print_table(("rows of", "with a twin in", "exact", "numbers masked"), twins)
    if report["rejected"] and not rejected:
        say("\nTo mend the rejected rows in a sheet, add --rejected FILE.xlsx.")


@app.command()
def convert(
    file: str,
    out: Annotated[str, typer.Option(help="A .jsonl file.")],
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Write the usable rows as JSON Lines, and name every other row."""
    from usm.data.reading import read_dataset
    from usm.data.writing import canonical, check_target, write_table

    check_target(Location.of(out), Location.of(file), [".jsonl"])
    dataset = read_dataset(file, parse_columns(columns), parse_reading(encoding, decimal_mark))
    print_notes(dataset)
    print_row_findings(dataset)
    rows = [canonical(row) for row in dataset.rows if row.reason is None]
    if not rows:
        raise DataError(f"{file} has no usable row. Mend the rows named above.")
    write_table(Location.of(out), rows)
    messages.print(f"Wrote {len(rows):,} of {len(dataset.rows):,} rows to {out}.", soft_wrap=True)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="mawps, math23k or svamp.")],
    out: Annotated[str, typer.Option(help="The folder for its files.")],
    mirror: Annotated[
        str | None, typer.Option(help="An address that serves GitHub's raw files.")
    ] = None,
) -> None:
    """Download a public data set, and verify it."""
    from usm.data.corpora import fetch as sources

    if name not in sources.SOURCES:
        raise DataError(f"{name!r} is no known data set. Use one of: {', '.join(sources.SOURCES)}.")
    with ConsoleObserver().task("downloading"):
        written = sources.fetch(
            sources.SOURCES[name], Location.of(out), mirror or sources.DEFAULT_MIRROR
        )
    say(f"Wrote {', '.join(written)} to {out}.\n{sources.SOURCES[name].credit}")


@app.command()
def demo(out: Annotated[str, typer.Option(help="The folder for its files.")]) -> None:
    """Write generated problems as spreadsheets, to try usm on."""
    from usm.data.corpora.demo import write_demo_sheets

    say(f"Wrote {', '.join(write_demo_sheets(Location.of(out)))} to {out}.")


def print_notes(dataset: Dataset) -> None:
    from usm.data.audit import reading_line

    for note in (reading_line(dataset.roles, dataset.encoding), *dataset.notes):
        messages.print(f"{dataset.source}: {note}.", soft_wrap=True)


def print_row_findings(dataset: Dataset) -> None:
    for row in dataset.rows:
        for finding in filter(None, (row.reason, row.warning)):
            messages.print(f"{dataset.source}, {row.place}: {finding}", soft_wrap=True)


def _print_file(file: dict[str, Any]) -> None:
    from usm.data.audit import count_line, grouped_findings, reading_line

    lines = [
        count_line(file),
        f"{file['labeled']:,} labeled, {file['answer_only']:,} with an answer alone, "
        f"{file['unlabeled']:,} unlabeled",
        reading_line(file["columns"], file["encoding"]),
        *file["notes"],
    ]
    if file["ceiling"] is not None:
        lines.append(f"accuracy ceiling {file['ceiling']:.2%}")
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
