"""Keeps each stage's output under a hash of all that went into it.

That one mechanism resumes a run, and lets the trials of a sweep share their work.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock

from usm.errors import UsmError
from usm.storage.location import Files, Location

Lock = Callable[[str], AbstractContextManager[object]]

_MANIFEST = "stage.json"


class StageStore:
    """`remote_lock` keeps two processes from building one stage where files cannot be locked."""

    def __init__(self, root: Location, remote_lock: Lock = nullcontext) -> None:
        self.root = root
        self.built: list[str] = []
        self._remote_lock = remote_lock

    def get(self, name: str, build: Callable[[], Files]) -> Files:
        """Return the stage's files, building them first unless someone has."""
        if (files := self.read(name)) is not None:
            return files
        with self.lock(name):
            if (files := self.read(name)) is None:
                files = build()
                (self.root / name).write_files(files)
                # Written last: a stage without its manifest does not exist.
                (self.root / name / _MANIFEST).write_json(_checksums(files))
                self.built.append(name)
        return files

    def get_json(self, name: str, file: str, compute: Callable[[], object]) -> Any:
        """The same for a stage that is one value."""
        return json.loads(self.get(name, lambda: {file: json.dumps(compute()).encode()})[file])

    def read(self, name: str) -> Files | None:
        folder = self.root / name
        if not (folder / _MANIFEST).exists():
            return None
        try:
            manifest = (folder / _MANIFEST).read_json()
            files = {file: (folder / file).read() for file in manifest}
        except UsmError:
            return None  # damaged, so it is built again
        return files if _checksums(files) == manifest else None

    def lock(self, name: str) -> AbstractContextManager[object]:
        if not self.root.is_local:
            return self._remote_lock(name)
        locks = Path(self.root.address, ".locks")
        locks.mkdir(parents=True, exist_ok=True)
        return FileLock(locks / name)


def _checksums(files: Files) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
