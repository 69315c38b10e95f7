"""The command that lets a saved model answer without torch."""

from typing import Annotated

import typer

from usm.cli import options
from usm.cli.console import say
from usm.config.start_model import model_json, names_starter
from usm.errors import UsmError
from usm.storage.output import Output
from usm.storage.results import MODEL

app = typer.Typer()


def model_output(out: str, purpose: str, model: str, *inputs: str, force: bool) -> Output:
    """Check the folder for a changed copy of a model, before the work that fills it."""
    target = Output.folder(out, purpose, [*inputs, model_json(model).address], force=force)
    if (target / MODEL).exists():  # `model_folder` would find the run's model, not the new one
        raise UsmError(f"{out} holds a model of a run. Choose a new folder for --out.")
    (target / "model.json").check()
    return target


@app.command()
def export(
    model: options.ModelFolder,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for the model.")],
    force: options.Force = False,
) -> None:
    """Copy a model with graphs for ONNX Runtime, so that it answers without torch."""
    target = model_output(out, "export", model, force=force)
    if names_starter(model):
        raise UsmError("The starter is exported already. Name `starter` in a light install too.")
    from usm.inference.export import exported
    from usm.inference.model_files import pack_model, read_model

    target.write_files(pack_model(exported(read_model(model))))
    say(f"Wrote the model to {out}. It answers without torch, and training can start from it too.")
