"""Arguments that several commands share."""

from typing import Annotated

import typer

from usm.errors import SettingsError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
ColumnMapping = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Your column for text, body, equation, answer or id. May be repeated.",
    ),
]


def parse_columns(options: list[str] | None) -> dict[str, str]:
    for option in options or []:
        if "=" not in option:
            raise SettingsError(f"--column {option}: write ROLE=NAME, such as text=Task.")
    return dict(option.split("=", 1) for option in options or [])
