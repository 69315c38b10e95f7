"""Assembles the commands, and turns a user's mistake into a short message."""

import gc
import io
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from usm.cli.console import messages, say
from usm.cli.options import with_groups_expanded
from usm.errors import UsmError, traceback_of
from usm.interrupts import as_ctrl_c, keeping_sigterm
from usm.version import __version__

# Each command's module. A command imports no other, so that it starts quickly. `usm --help` imports
# them all, so what the light install lacks is imported inside the function that needs it.
COMMANDS = {
    **dict.fromkeys(["run", "sweep", "pretrain", "starter"], "training"),
    **dict.fromkeys(["report", "sync", "status"], "results"),
    **dict.fromkeys(["solve", "serve"], "solving"),
    **dict.fromkeys(["predict", "suggest", "doubts"], "sheets"),
    **dict.fromkeys(["evaluate", "review", "compare"], "scoring"),
    **dict.fromkeys(["calibrate", "export"], "copying"),
    "label": "labeling",
    **dict.fromkeys(["data check", "data convert", "data fetch", "data demo"], "data"),
}


def application(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_top)
    data = typer.Typer(no_args_is_help=True, help="Check, convert and download problem files.")
    app.add_typer(data, name="data")
    for command in commands:
        group, _, name = command.rpartition(" ")
        function = getattr(import_module(f"usm.cli.{COMMANDS[command]}"), name)
        (data if group else app).command()(with_groups_expanded(function))
    return app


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
    arguments = sys.argv[1:] if arguments is None else arguments
    named = [command for command in COMMANDS if command.split()[:1] == arguments[:1]]
    try:
        with keeping_sigterm(meanwhile=as_ctrl_c):
            application(named or COMMANDS)(arguments, prog_name="usm")
    except KeyboardInterrupt:  # during the imports; later, Typer does the same
        sys.exit(130)
    except UsmError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:  # as in a light install
        _fail(f"{error}. Install that package, or usm with all its dependencies.")
    except Exception as error:  # a bug. Python's own traceback might show an address's secrets
        sys.exit(traceback_of(error))


def _fail(message: str) -> None:
    messages.print(f"error: {message}", style="red", soft_wrap=True)
    sys.exit(2)
