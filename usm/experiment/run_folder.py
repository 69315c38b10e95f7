"""A run's folder. A finished result stays in it until the one that replaces it is whole."""

import re
from collections.abc import Iterable, Mapping

from usm.config.loading import to_yaml
from usm.data.splits.sources import Sources, audit_of
from usm.errors import UsmError
from usm.experiment.request import Fingerprint, Request
from usm.inference.model_files import FILES as MODEL_FILES
from usm.nn.pretrained.checkpoint import FILES as CHECKPOINT_FILES
from usm.storage import results
from usm.storage.location import Location
from usm.storage.objectives import OUTCOMES
from usm.storage.output import OWN_FOLDER, Output
from usm.storage.results import AUDIT, CONFIG, MODEL, RESULT, ROUNDS, TRACEBACK
from usm.storage.sweep_state import SWEEP_STATE
from usm.tracking.run_log import RunLog, read_record

_OUTPUTS = (
    *(CONFIG, AUDIT, RESULT, OUTCOMES),
    *(results.PAGE, results.REVIEW, results.DOUBTS, results.EQUATIONS, results.RIGHT),
    *(f"{MODEL}/{name}" for name in (*MODEL_FILES, *CHECKPOINT_FILES)),
)
_DRAFT, _MANIFEST = f"{OWN_FOLDER}/next", "manifest.json"


class RunFolder:
    """A run writes its files to `working`: the folder itself, or a draft if it holds a result.

    The constructor refuses a folder in which the run would replace someone's work. An earlier
    release stored no hashes to tell that by, so without `has_file_hashes` each file is backed up.
    """

    def __init__(self, out: Output, *, has_file_hashes: bool = True) -> None:
        self.out, self._draft = out, out.unguarded / _DRAFT
        for name in self._present():
            (out / name).check() if has_file_hashes else (out / name).adopt()
        self._move_in()  # in case the last command died half-way through
        self._draft.remove()
        self._has_result = (out / RESULT).exists() or (out / MODEL).exists()
        self.working: Location = self._draft if self._has_result else out

    @property
    def working_config(self) -> str:
        """The path, within the folder, of the `config.yaml` of the run in progress."""
        return f"{_DRAFT}/{CONFIG}" if self._has_result else CONFIG

    def publish(self, files: Mapping[str, bytes], written: Iterable[str] = ()) -> None:
        """Replace the folder's result by these files, and by those `written` to `working`."""
        self._draft.write_files(files)
        # The manifest is written last. Once it exists, any later command completes the move.
        (self._draft / _MANIFEST).write_json([CONFIG, AUDIT, *written, *files])
        self._move_in()

    def _present(self) -> list[str]:
        """Return the files that a run may have written. Any others are left alone."""
        rounds = [name for name in (self.out / ROUNDS).names() if re.fullmatch(r"\d+\.jsonl", name)]
        named = [name for name in _OUTPUTS if (self.out / name).exists()]
        return [*named, *(f"{ROUNDS}/{name}" for name in rounds)]

    def _move_in(self) -> None:
        if not (self._draft / _MANIFEST).exists():
            return
        names = (self._draft / _MANIFEST).read_json()
        for name in names:
            if (self._draft / name).exists():
                (self.out / name).write((self._draft / name).read())
        for stale in set(self._present()).difference(names):
            (self.out / stale).remove()
        (self._draft / _MANIFEST).remove()
        self._draft.remove()


def open_run(
    request: Request, sources: Sources, out: Output, name: str
) -> tuple[RunFolder, RunLog]:
    """Claim the folder, and go on with its record unless what decides the result has changed."""
    if (out / SWEEP_STATE).exists():
        raise UsmError(f"{out} holds a sweep. Choose another --out.")
    earlier = read_record(out)
    folder = RunFolder(out, has_file_hashes=earlier is None or earlier.has_file_hashes)
    ((out.unguarded if earlier else out) / TRACEBACK).remove()
    is_same = earlier and not request.fingerprint.differences(Fingerprint.of_record(earlier))
    run_log = RunLog(
        out.unguarded,
        earlier if is_same else None,
        name=name,
        given=sorted(request.given),
        params=request.params,
        tags=request.tags,
        **request.config.tracking.model_dump(),
    )
    (folder.working / CONFIG).write(to_yaml(request.config))
    (folder.working / AUDIT).write_json(audit_of(sources))
    run_log.record.artifacts = [folder.working_config, TRACEBACK]
    return folder, run_log
