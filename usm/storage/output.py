"""The one guard on every file that a command writes for its user.

A file may be replaced if usm wrote it, for the same purpose, and nobody has changed it since. To
tell, a hidden folder beside the outputs holds each one's hash.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from usm.errors import UsmError
from usm.storage.location import Location

OWN_FOLDER, KEPT = ".usm", "replaced"
RESULTS = "results"
"""The purpose of all that a run, a sweep or a report writes, so each can renew another's page."""


@dataclass(frozen=True)
class Output(Location):
    """A place to write to. The places below it, and those beside it, are guarded alike.

    `root` is the folder that holds the hashes. `inputs` are never written to, even by `force`.
    """

    root: Location
    purpose: str
    inputs: tuple[Location, ...] = ()
    force: bool = False

    @classmethod
    def file(
        cls,
        place: str | os.PathLike[str],
        purpose: str,
        suffixes: Sequence[str],
        inputs: Iterable[str | None] = (),
        *,
        force: bool = False,
    ) -> Output:
        """Check a file now, before the work that fills it."""
        target = Location.of(place)
        if target.suffix not in suffixes:
            raise UsmError(f"{target.name}: the name must end in {' or '.join(suffixes)}.")
        output = cls(target.address, target.parent, purpose, _locations(inputs), force)
        output.check()
        return output

    @classmethod
    def folder(
        cls,
        place: str | os.PathLike[str],
        purpose: str,
        inputs: Iterable[str | None] = (),
        *,
        force: bool = False,
    ) -> Output:
        target = Location.of(place)
        output = cls(target.address, target, purpose, _locations(inputs), force)
        output._check_inputs()
        return output

    @property
    def unguarded(self) -> Location:
        """For usm's own working state within a folder."""
        return Location(self.address)

    def check(self) -> None:
        """Refuse unless this file may be replaced or deleted."""
        self._check_inputs()
        if not self.force and self.exists() and not self.is_unchanged():
            why = (
                "has been changed since usm wrote it, or was written by another command"
                if self._record.exists()
                else "exists, and usm has no record of writing it"
            )
            raise UsmError(f"{self} {why}. Move it, choose another name, or add --force.")

    def is_unchanged(self) -> bool:
        content = self.read()
        is_empty = not content  # such as a temporary file that a script has just made
        return is_empty or self._entry(hashlib.sha256(content).hexdigest()) in self._entries()

    def adopt(self) -> None:
        """Take over a file from a release without hashes. Keep a copy, in case it was edited."""
        if self._record.exists():
            self.check()
        else:
            (self.root / KEPT / self._inner_path).write(content := self.read())
            self._enter(hashlib.sha256(content).hexdigest())

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        with super().writing() as stream:
            yield stream
            self.check()  # the work may have taken hours
            stream.seek(0)
            self._enter(hashlib.file_digest(cast(Any, stream), "sha256").hexdigest())

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """Write no file unless all may be written. Skip a file that has this content already."""
        new = {
            name: content
            for name, content in files.items()
            if not (self / name).exists() or (self / name).read() != content
        }
        for name in new:
            (self / name).check()
        super().write_files(new)

    def remove(self) -> None:
        self.check()
        super().remove()
        self._record.remove()

    @property
    def _inner_path(self) -> str:
        root = _path(self.root, resolved=False)
        return _path(self, resolved=False).relative_to(root).as_posix()

    @property
    def _record(self) -> Location:
        return self.root / OWN_FOLDER / f"{self._inner_path}.sha256"

    def _entry(self, digest: str) -> str:
        return f"{digest} {self.purpose}"

    def _entries(self) -> list[str]:
        return self._record.read().decode().splitlines() if self._record.exists() else []

    def _enter(self, digest: str) -> None:
        """The last entry stays, in case the command dies before the file is in its place."""
        self._record.write("\n".join([*self._entries()[-1:], self._entry(digest), ""]))

    def _check_inputs(self) -> None:
        for source in self.inputs:
            if _path(self) == _path(source) or _is_same_file(self, source):
                raise UsmError(f"{self} is an input, and would be lost. Choose another name.")
            if _path(self).is_relative_to(_path(source)):
                raise UsmError(
                    f"{self} lies in the input folder {source}, and would be read as part of it. "
                    "Choose a place outside that folder."
                )


def _locations(places: Iterable[str | None]) -> tuple[Location, ...]:
    return tuple(Location.of(place) for place in places if place)


def _path(place: Location, *, resolved: bool = True) -> Path:
    if not place.is_local:
        return Path(str(place).partition("?")[0])
    return Path(os.path.realpath(place) if resolved else place)


def _is_same_file(first: Location, second: Location) -> bool:
    """A hard link, or the same name in another letter case, has another path."""
    both_exist = all(place.is_local and place.exists() for place in (first, second))
    return both_exist and os.path.samefile(first, second)
