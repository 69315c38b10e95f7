"""A run's folder. A finished result stays in it until the one that replaces it is whole."""

from collections.abc import Mapping

from usm.storage.location import Location
from usm.storage.results import AUDIT, CONFIG, DOUBTS, MODEL, PAGE, RESULT, REVIEW, ROUNDS

OUTPUTS = (CONFIG, AUDIT, PAGE, MODEL, ROUNDS, RESULT, REVIEW, DOUBTS)

_DRAFT, _MANIFEST = ".next", "manifest.json"


class RunFolder:
    """`working` takes the files that a run writes as it goes: beside a finished result, a draft."""

    def __init__(self, out: Location) -> None:
        self.out, self._draft = out, out / _DRAFT
        self._move_in()  # in case the last command died while it did so
        self._draft.remove()
        self._has_result = (out / RESULT).exists() or (out / MODEL).exists()
        self.working = self._draft if self._has_result else out

    @property
    def working_config(self) -> str:
        """The running settings' path within the folder."""
        return f"{_DRAFT}/{CONFIG}" if self._has_result else CONFIG

    def publish(self, files: Mapping[str, bytes], rounds: int = 0) -> None:
        """Make these files, the working ones and as many rounds the folder's result."""
        self._draft.write_files(files)
        # Written last: from here on the draft is whole, and any later command completes the move.
        labels = [f"{ROUNDS}/{number}.jsonl" for number in range(1, rounds + 1)]
        (self._draft / _MANIFEST).write_json([CONFIG, AUDIT, *labels, *files])
        self._move_in()

    def _move_in(self) -> None:
        if not (self._draft / _MANIFEST).exists():
            return
        names = (self._draft / _MANIFEST).read_json()
        for name in names:
            if (self._draft / name).exists():
                (self._draft / name).move_to(self.out / name)
        within = [
            f"{each}/{name}" for each in (MODEL, ROUNDS) for name in (self.out / each).names()
        ]
        for stale in {*within, RESULT, PAGE, REVIEW, DOUBTS}.difference(names):
            (self.out / stale).remove()
        self._draft.remove()
