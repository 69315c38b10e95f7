"""The command that puts a saved model behind HTTP."""

from typing import Annotated

import typer

from usm.cli import options
from usm.cli.console import ConsoleObserver
from usm.errors import UsmError

app = typer.Typer()


@app.command()
def serve(
    model: options.ModelFolder,
    host: Annotated[
        str, typer.Option(help="The address to listen on. By default, this machine's alone.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="8000, or 0 for a free one.")] = 8000,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="How many cores solve a batch.")] = 1,
) -> None:
    """Answer over HTTP: POST /solve and /check, GET /health, /openapi.json and a page at /."""
    if not host:  # a socket would take it for every address
        raise UsmError("--host is empty. Name an address, such as 127.0.0.1 or 0.0.0.0.")
    from usm.inference.model_files import read_model
    from usm.inference.promises import Threshold
    from usm.serving.app import create_app
    from usm.serving.listening import listen

    parts, observer = read_model(model), ConsoleObserver()
    threshold = Threshold.of(parts, min_precision, min_confidence)
    if min_precision:
        observer.note(threshold.expectation(parts.calibration, min_precision))
    listen(create_app(parts, threshold, threads), host, port, observer)
