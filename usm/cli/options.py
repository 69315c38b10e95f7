"""Arguments that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass, replace
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

from usm.data.text.reading_options import DEFAULT_READING, ReadingOptions
from usm.errors import SettingsError

PAGE_SUFFIXES = (".html", ".htm")

AsJson = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file that usm did not write, or that was changed.")
]
ColumnMapping = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=NAME",
        help="Your column for text, body, equation, answer, solution, options or id. Repeatable.",
    ),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="A text file's encoding, such as big5. By default it is detected."),
]
KeysAre = Annotated[
    str | None,
    Option(
        metavar="values|places_from_0|places_from_1",
        help="What a multiple-choice key such as 2 is. By default, as the file shows it.",
    ),
]
DecimalMarkName = Annotated[
    str | None, Option(metavar="point|comma", help="By default, as the file shows it.")
]
ModelFolder = Annotated[
    str, Argument(metavar="MODEL", help="A model's or a run's folder, or `starter`.")
]
OutFolder = Annotated[str, Option(help="The folder for its files.")]
OutModel = Annotated[str, Option(metavar="DIR", help="A new folder for the model.")]
OutFile = Annotated[str, Option(help="A .jsonl, .csv or .xlsx file.")]
MinPrecision = Annotated[
    float | None,
    Option(help="Withhold answers until this share of the others is right, such as 0.95."),
]
MinConfidence = Annotated[
    float | None,
    Option(min=0, max=1, help="Withhold answers below this confidence. It promises nothing."),
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Give accuracy by this column of yours. Repeatable."),
]
Actors = Annotated[int | None, Option(min=1, help="Share the work among this many Ray actors.")]


@dataclass(frozen=True)
class FileOptions:
    """How the command line says to read a file. `ReadingOptions` checks the values."""

    columns: ColumnMapping = None
    encoding: Encoding = None
    decimal_mark: DecimalMarkName = None
    keys_are: KeysAre = None

    def reading(self, base: ReadingOptions = DEFAULT_READING) -> ReadingOptions:
        values = asdict(self)
        del values["columns"]
        return replace(base, **values)

    def mapping(self) -> dict[str, str]:
        for option in self.columns or []:
            if "=" not in option:
                raise SettingsError(f"--column {option}: write ROLE=NAME, such as text=Task.")
        return dict(option.split("=", 1) for option in self.columns or [])


AS_DETECTED = FileOptions()


def with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a parameter that is a dataclass, such as `FileOptions`, as one option a field.

    Typer reads options from a function's signature, and has no groups of options to share.
    """
    groups: dict[str, Any] = {}
    shown: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            shown += signature(groups[name]).parameters.values()
        else:
            shown.append(parameter)

    @functools.wraps(command)
    def collecting(**arguments: Any) -> None:
        for name, group in groups.items():
            values = {field: arguments.pop(field) for field in signature(group).parameters}
            arguments[name] = group(**values)
        command(**arguments)

    by_keyword = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in shown]
    collecting.__signature__ = Signature(by_keyword)  # type: ignore[attr-defined]
    return collecting
