"""Starts a run: checks what can be checked at once, then brings up MLflow and Ray around it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from usm.cluster.startup import check_outlives_job, cluster_for
from usm.config.dotted import Flat
from usm.config.loading import inputs_of, load_config
from usm.config.settings import Config
from usm.config.students import solver_names
from usm.data.text.languages import main_language
from usm.errors import UsmError
from usm.experiment.experiment import Experiment, stage_runner
from usm.experiment.notes import audit_notes, notes_on
from usm.experiment.preparation import corpus_of, prepare, read_sources, reader
from usm.experiment.request import Fingerprint, Request
from usm.experiment.run_folder import open_run
from usm.interrupts import first_on_sigterm
from usm.method.pretraining.stage import pretrain
from usm.method.stages.runner import StageRunner
from usm.method.stages.store import StageStore
from usm.method.untrained import checked_encoder
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.observer import Observer
from usm.report.page import write_run_page
from usm.storage.location import Location
from usm.storage.output import RESULTS, Output
from usm.storage.results import CONFIG, LOCK, MODEL, PAGE, RESULT, Result, read_result
from usm.storage.sweep_state import SWEEP_STATE
from usm.tracking.address import sqlite_path, tracking_uri
from usm.tracking.mlflow_sync import MlflowSync
from usm.tracking.run_log import RunLog, read_record
from usm.tracking.source import source_tags
from usm.training.backend import InlineBackend

_KEY = re.compile("[0-9a-f]{16}")
_RUN_FILES = (RESULT, PAGE, f"{MODEL}/model.json")


def launch_run(
    given: Flat,
    out: str | os.PathLike[str] | None,
    observer: Observer | None = None,
    *,
    verbose: bool = False,
    force: bool = False,
) -> Result:
    """`given` are the settings that the user named."""
    config, observer = load_config(given), observer or Observer()
    prepared = prepare(config, read_sources(config.data, reader(observer)))
    request = Request.of(prepared, given)
    output = results_folder(out or _default_folder(request), [config], force=force)
    folder = output.unguarded
    uri = checked_uri(config, folder)
    if _is_finished(request, folder, _RUN_FILES, observer):
        return read_result(folder)
    for note in notes_on(prepared):
        observer.note(note)
    with sole_driver(folder):
        run, run_log = open_run(request, prepared.sources, output, folder.name)
        run_log.record.tags |= source_tags("usm run")
        with MlflowSync(folder, uri, observer).running(), recording_the_end(run_log):
            with _stages(config, folder, run_log, observer, verbose) as runner:
                experiment = Experiment(prepared, run, run_log, runner)
                list(experiment.rounds())
                experiment.finish()
            write_run_page(output)
            run_log.record.model = MODEL
    return read_result(folder)


def launch_pretraining(
    given: Flat, out: str, observer: Observer, *, verbose: bool = False, force: bool = False
) -> None:
    """Leave in `out/model` a Hugging Face checkpoint that `solver.pretrained` accepts."""
    config = load_config(given)
    output = results_folder(out, [config], force=force)
    folder = output.unguarded
    uri = checked_uri(config, folder)
    sources = read_sources(config.data, reader(observer))
    corpus = corpus_of(config, sources)
    start = checked_encoder(config, corpus, main_language(corpus))
    spec = SolverSpec(config.solver, Vocabulary(), pretrained=start)
    request = Request.to_train(config, given, sources, spec)
    if _is_finished(request, folder, [f"{MODEL}/{name}" for name in start.files], observer):
        return
    for note in (*audit_notes(sources), f"Pretraining on {len(corpus):,} problems."):
        observer.note(note)
    with sole_driver(folder):
        run, run_log = open_run(request, sources, output, folder.name)
        run_log.record.tags |= source_tags("usm pretrain")
        with (
            MlflowSync(folder, uri, observer).running(),
            recording_the_end(run_log),
            _stages(config, folder, run_log, observer, verbose) as runner,
        ):
            files = pretrain(start, corpus, config, runner).files
            run.publish({f"{MODEL}/{name}": content for name, content in files.items()})
            run_log.record.tags["usm.device"] = runner.devices["pretraining"]
            run_log.record.artifacts = [CONFIG]


def results_folder(
    out: str | os.PathLike[str], configs: Iterable[Config], *, force: bool
) -> Output:
    inputs = dict.fromkeys(path for config in configs for path in inputs_of(config))
    return Output.folder(out, RESULTS, inputs, force=force)


def _default_folder(request: Request) -> Location:
    """Return the folder in `runs/` that holds this run, finished, or else a new folder."""
    runs = Location.of("runs")
    named_by_usm = (runs / name for name in sorted(runs.names()) if _KEY.fullmatch(name))
    finished = (run for run in named_by_usm if _is_finished(request, run, _RUN_FILES, Observer()))
    return next(finished, runs / request.fingerprint.key.removeprefix("run-"))


def _is_finished(
    request: Request, folder: Location, files: Iterable[str], observer: Observer
) -> bool:
    record = None if (folder / SWEEP_STATE).exists() else read_record(folder)
    if not (record and record.status == "FINISHED"):
        return False
    is_met = request.fingerprint.is_met_by(Fingerprint.of_record(record))
    if not (is_met and all((folder / name).exists() for name in files)):
        return False
    observer.note(
        f"{folder} holds this run, finished, and stays as it is. To train anew, choose another "
        f"--out. To send it to MLflow again: usm sync {folder}"
    )
    return True


def checked_uri(config: Config, out: Location) -> str:
    """Return MLflow's address, once sure that neither it nor `out` ends with a Ray job."""
    uri = tracking_uri(config.tracking.uri)
    check_outlives_job("--out", out)
    check_outlives_job("MLflow's database", sqlite_path(uri))
    return uri


@contextmanager
def sole_driver(out: Location) -> Iterator[None]:
    """Keep a second command out of a local folder. The lock dies with its process."""
    if not out.is_local:
        yield
        return
    try:
        Path(out.address, LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(Path(out.address, LOCK)).acquire(timeout=1)  # `usm status` tries it too
    except Timeout as error:
        raise UsmError(
            f"Another command is working in {out}. Wait, or choose another --out."
        ) from error
    except OSError as error:
        raise UsmError(f"Cannot write in {out}: {error.strerror}. Choose another --out.") from error
    with lock:
        yield


@contextmanager
def recording_the_end(run_log: RunLog) -> Iterator[None]:
    try:
        # A scheduler's SIGTERM reaches the cluster too, and Ray then ends the driver at once.
        with first_on_sigterm(lambda: run_log.end("KILLED")):
            yield
    except BaseException as error:
        run_log.end("FAILED" if isinstance(error, Exception) else "KILLED", error)
        raise
    run_log.end("FINISHED")


@contextmanager
def _stages(
    config: Config, out: Location, run_log: RunLog, observer: Observer, verbose: bool
) -> Iterator[StageRunner]:
    compute, store = config.compute, StageStore(out / "stages")
    if compute.backend == "inline":
        yield stage_runner(InlineBackend(compute, out / "checkpoints"), store, observer, run_log)
        return
    solvers = solver_names(config)
    with cluster_for(compute, solvers, observer, out, verbose=verbose) as (compute, capacity):
        from usm.cluster.backend import RayBackend

        with closing(RayBackend(compute, out / "checkpoints", capacity)) as backend:
            yield stage_runner(backend, store, observer, run_log)
