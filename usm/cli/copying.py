"""The commands that write a changed copy of a model."""

from usm.cli import options
from usm.cli.console import ConsoleObserver, say
from usm.cli.data import print_findings_in_brief
from usm.cli.with_model import ModelOnFile
from usm.config.start_model import model_json, names_starter
from usm.data.corpora.story_corpus import probes
from usm.data.rows.proposals import require_gold_rows
from usm.errors import UsmError
from usm.inference.calibration import calibration_error
from usm.inference.model_files import pack_model, read_model
from usm.inference.predictor import Predictor, problems_of
from usm.inference.recalibration import is_right, recalibrate, usable_rows
from usm.report.summary import percent
from usm.storage.output import Output
from usm.storage.results import MODEL


def calibrate(
    model: options.ModelFolder,
    file: str,
    out: options.OutModel,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Fit a model's confidence to a labeled file of other problems, without training."""
    target, observer = _model_output(out, "calibrate", model, file, force=force), ConsoleObserver()
    opened = ModelOnFile(model, file, how)
    parts, dataset = opened.parts._replace(sibling=None), opened.dataset
    require_gold_rows(dataset)
    print_findings_in_brief(dataset)
    rows = usable_rows(parts, dataset, observer.note)
    solve = Predictor(parts.uncalibrated).solve
    with observer.task("solving"):
        held_out, probed = (
            list(zip(part, solve(problems_of(part)), strict=True))
            for part in (rows, probes(parts.language, sampled=True))
        )
    before = [
        (parts.rated(row.problem, solution).confidence, is_right(row, solution))
        for row, solution in held_out
    ]
    accuracy = sum(right for _, right in before) / len(before)
    error = calibration_error([(confidence, right) for confidence, right in before if confidence])
    parts, _ = recalibrate(parts, held_out, probed)
    target.write_files(pack_model(parts))
    say(
        f"{percent(accuracy)}% of {len(rows):,} answers are right, and the confidence was off by "
        f"{percent(error)} points. Wrote the model, calibrated on them, to {out}."
    )
    most = parts.calibration.most_precision()
    say(f"It can promise {f'a precision of up to {most:g}' if most else 'no precision'}.")


def export(model: options.ModelFolder, out: options.OutModel, force: options.Force = False) -> None:
    """Copy a model with graphs for ONNX Runtime, so that it answers without torch."""
    target = _model_output(out, "export", model, force=force)
    if names_starter(model):
        raise UsmError("The starter is exported already. Name `starter` in a light install too.")
    from usm.inference.export import exported

    target.write_files(pack_model(exported(read_model(model))))
    say(f"Wrote the model to {out}. It answers without torch, and training can start from it too.")


def _model_output(out: str, purpose: str, model: str, *inputs: str, force: bool) -> Output:
    """Check the folder for a changed copy of a model, before the work that fills it."""
    target = Output.folder(out, purpose, [*inputs, model_json(model).address], force=force)
    if (target / MODEL).exists():  # `model_folder` would find the run's model, not the new one
        raise UsmError(f"{out} holds a model of a run. Choose a new folder for --out.")
    (target / "model.json").check()
    return target
