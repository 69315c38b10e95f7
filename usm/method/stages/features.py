"""The stages that hold a frozen encoder's vectors, so that each text is read once.

A text is looked for in all of them, so the seeds and folds of a sweep share the reading.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import safetensors.numpy
import torch

from usm.data.splits.pool import in_batches
from usm.data.text.problem import Problem, Vectors
from usm.errors import UsmError
from usm.nn.pretrained.features import FrozenEncoder
from usm.nn.pretrained.subwords import masked_text
from usm.nn.spec import SolverSpec
from usm.stages.keys import key as key_of
from usm.stages.store import StageStore
from usm.storage.location import Files, json_file
from usm.training.backend import SHARD_SIZE, Start

_KIND, _KEYS, _VECTORS = "features", "keys.json", "vectors.safetensors"

Shard = Sequence[tuple[str, Problem]]
Read = Callable[[Start[Shard, dict[str, Vectors]], Iterable[Shard], int], Iterable[Any]]
"""Has a backend work through the shards, which have this many problems in all."""


class FeatureCache:
    def __init__(self, store: StageStore, read: Read) -> None:
        self._store, self._read = store, read
        self._known: dict[str, Vectors] = {}

    def attach(self, spec: SolverSpec, problems: Sequence[Problem]) -> list[Problem]:
        """Return the problems, with their vectors if the solver reads any."""
        if spec.frozen is None:
            return list(problems)
        description = spec.vocabulary.extras["features"]
        keys = [
            key_of(_KIND, description["sha256"], masked_text(each)[0], each.words)
            for each in problems
        ]
        if set(keys) - self._known.keys():
            with self._store.lock(_KIND):  # or two trials would read the same texts
                self._load(set(keys))
                start = partial(_start_reading, description, spec.frozen)
                self._build(dict(zip(keys, problems, strict=True)), start)
        return [
            replace(each, vectors=self._known[key])
            for key, each in zip(keys, problems, strict=True)
        ]

    def _load(self, wanted: set[str]) -> None:
        for name in sorted(self._store.root.names()):
            if (
                name.startswith(f"{_KIND}-")
                and wanted.intersection(self._keys_in(name)) - self._known.keys()
            ):
                files = self._store.read(name)
                self._known |= safetensors.numpy.load(files[_VECTORS]) if files else {}

    def _keys_in(self, name: str) -> list[str]:
        try:
            return list((self._store.root / name / _KEYS).read_json())
        except UsmError:
            return []  # cut short or damaged, so its texts are read again

    def _build(self, wanted: dict[str, Problem], start: Start[Shard, dict[str, Vectors]]) -> None:
        new = [(key, problem) for key, problem in wanted.items() if key not in self._known]
        for vectors in self._read(start, in_batches(new, SHARD_SIZE), len(new)) if new else ():
            self._store.get(key_of(_KIND, list(vectors)), partial(_packed, vectors))
            self._known |= vectors


def _packed(vectors: dict[str, Vectors]) -> Files:
    return {_KEYS: json_file(list(vectors)), _VECTORS: safetensors.numpy.save(vectors)}


def _start_reading(
    description: dict[str, Any], weights: bytes, device: torch.device
) -> Callable[[Shard], dict[str, Vectors]]:
    encoder = FrozenEncoder(description, weights, device)
    return lambda shard: {key: encoder(problem) for key, problem in shard}
