"""The command that has a language model label a file."""

import typer

app = typer.Typer()
