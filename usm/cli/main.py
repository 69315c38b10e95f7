"""Assembles the commands, and turns a user's mistake into a short message."""

import gc
import io
import sys
from typing import Annotated

import typer

from usm.cli import data, exporting, labeling, scoring, serving, solving, status, training, trusting
from usm.cli.console import messages, say
from usm.errors import UsmError, traceback_of
from usm.interrupts import sigterm_as_ctrl_c
from usm.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (training, status, solving, scoring, trusting, serving, exporting, labeling):
    app.add_typer(commands.app)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train math-word-problem solvers when labels are few."""
    if version:
        say(__version__)
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # rows that were read live on, so frequent collections find nothing
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a text's characters
    try:
        with sigterm_as_ctrl_c():
            app(arguments, prog_name="usm")
    except UsmError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:  # as in a light install
        _fail(f"{error}. Install that package, or usm with all its dependencies.")
    except Exception as error:  # a bug. Python's own traceback might show an address's secrets
        sys.exit(traceback_of(error))


def _fail(message: str) -> None:
    messages.print(f"error: {message}", style="red", soft_wrap=True)
    sys.exit(2)
