"""Unpacks compressed files and archives in memory, within a limit. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any

from usm.data.files.formats.table import NOT_A_TABLE
from usm.errors import DataError

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_COMPRESSION = 200  # real files pack about ten to one
MAX_FILES = 10_000
MAX_DEPTH = 3

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)

Member = tuple[str, bytes]


class Allowance:
    """The bytes that one file may still unpack to, over all its members and nested archives."""

    def __init__(self, packed_size: int) -> None:
        self.left = min(MAX_UNPACKED_BYTES, MAX_COMPRESSION * packed_size + 2**24)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise DataError(
                f"it unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**20} MB or "
                f"{MAX_COMPRESSION} times its size. Unpack it first, or save a workbook as CSV"
            )

    def read(self, stream: IO[bytes]) -> bytes:
        """Count the bytes as they come: the sizes that an archive states may be false."""
        pieces = []
        while piece := stream.read(2**20):
            self.spend(len(piece))
            pieces.append(piece)
        return b"".join(pieces)


def unpack(name: str, content: bytes) -> list[Member]:
    """Return the files inside, by their paths below `name`. Any other file comes back as it is."""
    try:
        return list(_unpacked(name, content, Allowance(len(content)), MAX_DEPTH))
    except RuntimeError as error:  # zipfile raises this for either cause
        raise DataError("it has a password or an unusual compression. Unpack it first") from error
    except _DAMAGE as error:
        raise DataError(f"it is a damaged archive ({error}). Download or pack it again") from error


def is_hidden(path: str) -> bool:
    """Say whether it is a file that a system or an editor left beside the user's own."""
    return any(
        part.startswith((".", "__MACOSX", "~$")) and part != ".."
        for part in PurePosixPath(path).parts
    )


def check_count(count: int) -> None:
    if count > MAX_FILES:
        raise DataError(f"it is over the limit of {MAX_FILES:,} files. Join them into fewer")


def _unpacked(name: str, content: bytes, allowance: Allowance, depth: int) -> Iterator[Member]:
    members = _members(name, content, allowance)
    if members is None:
        yield name, content
        return
    if not depth:
        raise DataError(f"it is over the limit of {MAX_DEPTH} archives in each other. Unpack it")
    for path, inner in members:
        yield from _unpacked(path, inner, allowance, depth - 1)


def _members(name: str, content: bytes, allowance: Allowance) -> list[Member] | None:
    stream = io.BytesIO(content)
    for mark, opened in _COMPRESSIONS.items():
        if re.match(mark, content):
            return [(re.sub(r"(?i)\.(?:gz|bz2|xz)$", "", name), allowance.read(opened(stream)))]
    if content[257:262] == b"ustar":
        return _from_tar(name, stream, allowance)
    if not content.startswith(b"PK") or not zipfile.is_zipfile(stream):
        return None
    with zipfile.ZipFile(stream) as archive:
        if "[Content_Types].xml" in archive.namelist():
            return None  # a workbook
        if "mimetype" in archive.namelist():
            raise DataError(f"it is an OpenDocument file. {NOT_A_TABLE}, saved as XLSX or CSV")
        files = [file for file in archive.infolist() if not file.is_dir()]
        files = [file for file in files if not is_hidden(file.filename)]
        check_count(len(files))
        return [(f"{name}/{file.filename}", allowance.read(archive.open(file))) for file in files]


def _from_tar(name: str, stream: IO[bytes], allowance: Allowance) -> list[Member]:
    members: list[Member] = []
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for count, file in enumerate(archive, start=1):
            check_count(count)
            if file.isfile() and not is_hidden(file.name) and (inner := archive.extractfile(file)):
                members.append((f"{name}/{file.name.removeprefix('./')}", allowance.read(inner)))
    return members
