"""The commands that answer one text at a time."""

from typing import Annotated

from typer import Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, say
from usm.errors import DataError, UsmError
from usm.inference.model import Model
from usm.inference.model_files import read_model
from usm.inference.promises import Threshold
from usm.inference.wording import key_verdict, worded


def solve(
    model: options.ModelFolder,
    text: str,
    key: Annotated[
        str | None, Option("--answer", metavar="KEY", help="An answer to check.")
    ] = None,
    as_json: options.AsJson = False,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    decimal_mark: options.DecimalMarkName = None,
) -> None:
    """Solve one problem, and check its answer key if you give one."""
    mark = options.FileOptions(decimal_mark=decimal_mark).reading().decimal_mark
    parts, verdict = read_model(model), ""
    threshold = Threshold.of(parts, min_precision, min_confidence)
    if key is None:
        solution = threshold.applied(Model(parts).solve(text, decimal_mark=mark))
        found, failure = solution.to_dict(), solution.reason and f"solve it: {solution.reason}"
    else:
        checked = Model(parts).check(text, key, decimal_mark=mark).withheld_below(threshold)
        found, failure = checked.to_dict(), checked.reason and f"check it: {checked.reason}"
        solution, verdict = checked.solution, key_verdict(checked, key)
    if as_json:
        print_json(found)
    if failure:
        raise DataError(f"Cannot {failure}.")
    if not as_json:
        answer, confidence, steps, option = worded(solution)
        answer = answer or f"No answer: {solution.reason}."
        lines = [f"{answer}  ({confidence})", *(f"  {step}" for step in steps), option, verdict]
        say("\n".join(filter(None, lines)))


def serve(
    model: options.ModelFolder,
    host: Annotated[
        str, Option(help="The address to listen on. By default, this machine's alone.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="8000, or 0 for a free one.")] = 8000,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    threads: Annotated[int, Option(min=1, max=256, help="How many cores solve a batch.")] = 1,
) -> None:
    """Answer over HTTP: POST /solve and /check, GET /health, /openapi.json and a page at /."""
    if not host:  # a socket would take it for every address
        raise UsmError("--host is empty. Name an address, such as 127.0.0.1 or 0.0.0.0.")
    from usm.serving.app import create_app
    from usm.serving.listening import listen

    parts, observer = read_model(model), ConsoleObserver()
    threshold = Threshold.of(parts, min_precision, min_confidence)
    if min_precision:
        observer.note(threshold.expectation(parts.calibration, min_precision))
    listen(create_app(parts, threshold, threads), host, port, observer)
