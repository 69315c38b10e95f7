"""The stages that hold a frozen encoder's vectors, so that each text is read once.

A text is looked for in all of them, so the seeds and folds of a sweep share the reading. The
vectors stay on disk, 50 kB for a problem, and a step reads those that it needs.
"""

import json
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from usm.data.splits.pool import in_batches
from usm.data.text.problem import Problem
from usm.errors import UsmError
from usm.method.stages.keys import key as key_of
from usm.method.stages.store import StageStore
from usm.nn.pretrained.features import FrozenEncoder
from usm.nn.pretrained.subwords import masked_text
from usm.nn.spec import SolverSpec
from usm.storage.location import Files, Location, json_file
from usm.training.backend import SHARD_SIZE, Start

_KIND, _SHAPES, _VECTORS = "features", "shapes.json", "vectors.float16"

Shard = Sequence[tuple[str, Problem]]
Arrays = dict[str, NDArray[np.float16]]
Read = Callable[[Start[Shard, Arrays], Iterable[Shard], int], Iterable[Any]]
"""Has a backend work through the shards, which have this many problems in all."""


class StoredVectors(NamedTuple):
    file: Location
    offset: int
    shape: tuple[int, int]

    def read(self) -> NDArray[np.float16]:
        path = self.file.address if self.file.is_local else _local_copy(self.file)
        vectors = np.fromfile(path, "<f2", math.prod(self.shape), offset=self.offset)
        return vectors.reshape(self.shape)


class FeatureCache:
    def __init__(self, store: StageStore, read: Read) -> None:
        self._store, self._read = store, read
        self._known: dict[str, StoredVectors] = {}

    def attach(self, spec: SolverSpec, problems: Sequence[Problem]) -> list[Problem]:
        """Return the problems, with their vectors if the solver reads any."""
        if spec.frozen is None:
            return list(problems)
        pairs = zip(problems, self.vectors(spec, problems), strict=True)
        return [replace(problem, vectors=vectors) for problem, vectors in pairs]

    def vectors(self, spec: SolverSpec, problems: Iterable[Problem]) -> list[StoredVectors]:
        """`problems` are gone through twice, and never held all at once."""
        assert spec.frozen is not None
        description = spec.vocabulary.extras["features"]
        encoder = description["sha256"], description.get("int8", False)
        keys = [
            key_of(_KIND, encoder, masked_text(problem)[0], problem.words) for problem in problems
        ]
        if set(keys) - self._known.keys():
            with self._store.lock(_KIND):  # or two trials would read the same texts
                self._load(set(keys))
                start = partial(_start_reading, description, spec.frozen)
                self._build(keys, problems, start)
        return [self._known[key] for key in keys]

    def _load(self, wanted: set[str]) -> None:
        names = (name for name in self._store.root.names() if name.startswith(f"{_KIND}-"))
        for name in sorted(names):
            new = wanted.intersection(self._keys_in(name)) - self._known.keys()
            if new and (files := self._store.read(name)):
                self._note(name, files)

    def _keys_in(self, name: str) -> list[str]:
        try:
            return list((self._store.root / name / _SHAPES).read_json())
        except UsmError:
            return []  # cut short or damaged, so its texts are read again

    def _note(self, name: str, files: Files) -> None:
        file, offset = self._store.root / name / _VECTORS, 0
        for key, (words, width) in json.loads(files[_SHAPES]).items():
            self._known[key] = StoredVectors(file, offset, (words, width))
            offset += 2 * words * width

    def _build(
        self, keys: list[str], problems: Iterable[Problem], start: Start[Shard, Arrays]
    ) -> None:
        new = set(keys) - self._known.keys()

        def unread() -> Iterator[tuple[str, Problem]]:
            for key, problem in zip(keys, problems, strict=True):
                if key in new:
                    new.remove(key)
                    yield key, problem

        for arrays in self._read(start, in_batches(unread(), SHARD_SIZE), len(new)) if new else ():
            name = key_of(_KIND, list(arrays))
            self._note(name, self._store.get(name, partial(_packed, arrays)))


def _packed(arrays: Arrays) -> Files:
    return {
        _SHAPES: json_file({key: array.shape for key, array in arrays.items()}),
        _VECTORS: b"".join(array.astype("<f2").tobytes() for array in arrays.values()),
    }


@cache
def _local_copy(file: Location) -> str:
    descriptor, path = tempfile.mkstemp(dir=_copies().name)
    with open(descriptor, "wb") as copy:
        copy.write(file.read())
    return path


@cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="usm-features-")


def _start_reading(
    description: dict[str, Any], weights: bytes, device: torch.device
) -> Callable[[Shard], Arrays]:
    encoder = FrozenEncoder(description, weights, device)

    def read(shard: Shard) -> Arrays:
        keys, problems = zip(*shard, strict=True)
        return dict(zip(keys, encoder(problems), strict=True))

    return read
