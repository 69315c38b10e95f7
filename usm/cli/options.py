"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import typer

from usm.data.text.reading_options import DEFAULT_READING, ReadingOptions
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
KeysAre = Annotated[
    str | None,
    typer.Option(
        "--keys-are",
        metavar="values|places_from_0|places_from_1",
        help="What a multiple-choice key such as 2 is. By default, as the file shows it.",
    ),
]
ModelFolder = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model's or a run's folder, or `starter`.")
]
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


class FileOptions(NamedTuple):
    """How the command line says to read a file. `ReadingOptions` checks the values."""

    columns: ColumnMapping = None
    encoding: Encoding = None
    decimal_mark: DecimalMarkName = None
    keys_are: KeysAre = None

    def reading(self, base: ReadingOptions = DEFAULT_READING) -> ReadingOptions:
        values = self._asdict()
        del values["columns"]
        return replace(base, **values)

    def mapping(self) -> dict[str, str]:
        for option in self.columns or []:
            if "=" not in option:
                raise SettingsError(f"--column {option}: write ROLE=NAME, such as text=Task.")
        return dict(option.split("=", 1) for option in self.columns or [])


AS_DETECTED = FileOptions()


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one option for each field of `FileOptions`, collected as its `how`.

    Typer reads options from a function's signature, and has no groups of options to share.
    """
    parameters = list(inspect.signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index("how")
    fields = inspect.signature(FileOptions).parameters.values()
    parameters[place : place + 1] = [field.replace(kind=parameters[place].kind) for field in fields]

    @functools.wraps(command)
    def collecting(**arguments: Any) -> None:
        how = FileOptions(*map(arguments.pop, FileOptions._fields))
        command(how=how, **arguments)

    collecting.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return collecting
