"""Files and folders, local or behind an Arrow or fsspec URI, with all-or-nothing writes."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self
from urllib.parse import quote, unquote, urlsplit

from usm.credentials import HIDDEN, without_credentials
from usm.errors import UsmError

Files = dict[str, bytes]
"""A small folder held in memory, by file name. Stages and models travel in this form."""

_WITHOUT_FOLDERS = ("s3", "gcs")
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


@dataclass(frozen=True)
class Location:
    """An absolute path or a URI. Build one with `Location.of`."""

    address: str

    @classmethod
    def of(cls, place: str | os.PathLike[str]) -> Location:
        text = os.fspath(place)
        if text.startswith("file://"):
            text = unquote(urlsplit(text).path)
        return cls(text if _URI.match(text) else os.path.abspath(os.path.expanduser(text)))

    def __str__(self) -> str:
        """For people to read: `address` may hold a password."""
        return str(without_credentials(self.address))

    def __fspath__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> Self:
        if self.is_local:
            return replace(self, address=os.path.join(self.address, name))
        base, mark, options = self.address.partition("?")
        return replace(self, address=f"{base.rstrip('/')}/{name}{mark}{options}")

    @property
    def is_local(self) -> bool:
        return not _URI.match(self.address)

    @property
    def name(self) -> str:
        return Path(self.address if self.is_local else self.address.partition("?")[0]).name

    @property
    def parent(self) -> Location:
        if self.is_local:
            return Location(os.path.dirname(self.address))
        base, mark, options = self.address.partition("?")
        return Location(f"{base.rstrip('/').rpartition('/')[0]}{mark}{options}")

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def with_suffix(self, suffix: str) -> Self:
        base, mark, options = (
            (self.address, "", "") if self.is_local else self.address.partition("?")
        )
        stem = base[: len(base) - len(self.suffix)]
        return replace(self, address=f"{stem}{suffix}{mark}{options}")

    def arrow(self) -> tuple[Any, str]:
        """Return the Arrow file system that holds this location, and the path inside it."""
        return _arrow_file_system(self.address)

    def for_ray(self) -> tuple[Any, str]:
        """Like `arrow`, but a local path has no file system, as Ray's `RunConfig` expects."""
        return (None, self.address) if self.is_local else self.arrow()

    def exists(self) -> bool:
        if self.is_local:
            return os.path.exists(self.address)
        with self._explaining("reach"):
            file_system, path = self.arrow()
            return bool(file_system.get_file_info(path).type.name != "NotFound")

    def names(self) -> list[str]:
        """List a folder. One that does not exist is empty."""
        if self.is_local:
            return os.listdir(self.address) if self.exists() else []
        from pyarrow.fs import FileSelector

        with self._explaining("list"):
            file_system, path = self.arrow()
            found = file_system.get_file_info(FileSelector(path, allow_not_found=True))
        return [info.base_name for info in found]

    def read(self) -> bytes:
        with self._explaining("read"):
            if self.is_local:
                return Path(self.address).read_bytes()
            file_system, path = self.arrow()
            with file_system.open_input_stream(path, compression=None) as stream:
                return bytes(stream.read())

    def read_json(self) -> Any:
        try:
            return json.loads(self.read())
        except ValueError as error:
            raise UsmError(f"{self} is damaged ({error}). Restore it or delete it.") from error

    def read_versioned(self, newest: int) -> dict[str, Any]:
        """Read a JSON file of ours, unless its `format_version` is one that we do not know."""
        content = self.read_json()
        if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
            raise UsmError(f"{self} was not written by usm. Move it, or choose another folder.")
        if content["format_version"] > newest:
            raise UsmError(f"{self} was written by a newer usm. Upgrade usm to open it.")
        return content

    def write(self, content: bytes | str) -> None:
        with self.writing() as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """Write the whole file or, if interrupted, leave what was there."""
        with self._explaining("write"):
            if self.is_local:
                with _replacing(Path(self.address)) as stream:
                    yield stream
                return
            # An object store shows an object once its upload is closed, even after a failure.
            with tempfile.SpooledTemporaryFile(2**26) as spool:
                yield spool
                spool.seek(0)
                file_system, path = self.arrow()
                if file_system.type_name not in _WITHOUT_FOLDERS:
                    file_system.create_dir(path.rpartition("/")[0])
                with file_system.open_output_stream(path, compression=None) as stream:
                    shutil.copyfileobj(spool, stream, 2**22)

    def write_json(self, value: Any) -> None:
        self.write(json_file(value))

    def write_files(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self / name).write(content)

    def remove(self) -> None:
        """Delete this file or folder, if it exists."""
        with self._explaining("delete"), suppress(FileNotFoundError):
            if not self.is_local:
                file_system, path = self.arrow()
                is_file = file_system.get_file_info(path).is_file
                (file_system.delete_file if is_file else file_system.delete_dir)(path)
            elif os.path.isdir(self.address):
                shutil.rmtree(self.address)
            else:
                os.remove(self.address)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise UsmError(f"{self} does not exist. Check the path.") from error
        except IsADirectoryError as error:
            raise UsmError(f"{self} is a folder. Name a file.") from error
        except OSError as error:
            raise UsmError(f"Cannot {verb} {self}: {error.strerror or error}.") from error
        except Exception as error:
            # The web client's errors are no OSErrors, and their traceback would show the address.
            if not type(error).__module__.startswith("aiohttp"):
                raise
            cause = getattr(error, "status", None) or type(error).__name__
            raise UsmError(f"Cannot {verb} {self} ({cause}). Check the address.") from None


def short_name(address: str) -> str:
    """Return the last three parts of a path or URI, which name a data file in tables."""
    return "/".join(PurePosixPath(address.partition("?")[0]).parts[-3:])


def json_file(value: Any) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@lru_cache(maxsize=256)
def _arrow_file_system(address: str) -> tuple[Any, str]:
    import fsspec
    from pyarrow import ArrowException, fs

    if HIDDEN in address:
        raise UsmError(f"{address} was saved without its secrets. Give the whole address again.")
    with suppress(ArrowException):
        file_system, path = fs.FileSystem.from_uri(_escaped(address))
        return file_system, path
    try:
        handler, path = fsspec.url_to_fs(address)
    except (ValueError, ImportError) as error:
        raise UsmError(f"Neither Arrow nor fsspec can open {address}: {error}.") from error
    return fs.PyFileSystem(fs.FSSpecHandler(handler)), path


def _escaped(address: str) -> str:
    """Arrow takes only well-formed URIs, and people write a key as the bucket shows it."""
    base, mark, options = address.partition("?")
    escaped = quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", base), safe="%/:@[]")
    return f"{escaped}{mark}{options}"


def distinct_names(folders: Sequence[Location]) -> list[str]:
    """Name each folder by the fewest last parts of its path that no other folder ends in."""
    paths = [
        tuple(re.split(r"[/\\]+", str(folder).partition("?")[0].rstrip("/"))) for folder in folders
    ]
    endings = Counter(path[start:] for path in set(paths) for start in range(len(path)))
    shortest = (
        next((path[-size:] for size in range(1, len(path)) if endings[path[-size:]] == 1), path)
        for path in paths
    )
    return list(map("/".join, shortest))
