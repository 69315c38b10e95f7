"""Arguments that several commands share."""

from typing import Annotated, cast

import typer

from usm.data.text.reading_options import DecimalMark, ReadingOptions
from usm.errors import SettingsError

PAGE_SUFFIXES = (".html", ".htm")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace a file that usm did not write, or that was changed."),
]
ColumnMapping = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Your column for text, body, equation, answer, solution, options or id. Repeatable.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="A text file's encoding, such as big5. By default it is detected.",
    ),
]
DecimalMarkName = Annotated[
    str | None,
    typer.Option("--decimal-mark", metavar="point|comma", help="By default, as the file shows it."),
]
ModelFolder = Annotated[str, typer.Argument(metavar="MODEL", help="A model's or a run's folder.")]
OutFile = Annotated[str, typer.Option(help="A .jsonl, .csv or .xlsx file.")]
MinPrecision = Annotated[
    float | None,
    typer.Option(help="Withhold answers until this share of the others is right, such as 0.95."),
]
MinConfidence = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="Withhold answers below this confidence. It promises nothing."),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Give accuracy by this column of yours. Repeatable."),
]
Actors = Annotated[
    int | None, typer.Option(min=1, help="Share the work among this many Ray actors.")
]
Mirror = Annotated[str | None, typer.Option(help="An address that serves GitHub's raw files.")]


def parse_reading(encoding: str | None, decimal_mark: str | None) -> ReadingOptions:
    """`ReadingOptions` checks the values."""
    return ReadingOptions(encoding=encoding, decimal_mark=cast(DecimalMark | None, decimal_mark))


def parse_columns(options: list[str] | None) -> dict[str, str]:
    for option in options or []:
        if "=" not in option:
            raise SettingsError(f"--column {option}: write ROLE=NAME, such as text=Task.")
    return dict(option.split("=", 1) for option in options or [])
