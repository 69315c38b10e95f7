"""Solvers, strategies, rewards and losses by name: usm's own, and those of installed plug-ins.

A class is imported only when it is asked for, so importing this file does not import torch.
"""

from __future__ import annotations

import hashlib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from usm.errors import SettingsError, describe_error

_resolved = cache(pkgutil.resolve_name)  # a solver's class is asked for at every example


@dataclass(frozen=True, eq=False)
class Registry:
    """`built_in` has classes as `module:Class`. Plug-ins are the entry points in `group`.

    `with_options` are the built-in classes that have options.
    """

    setting: str
    group: str
    base: str
    built_in: Mapping[str, str]
    with_options: tuple[str, ...] = ()

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in _entry_points(self.group).names

    def load(self, name: str) -> Any:
        return _resolved(self.built_in[name]) if name in self.built_in else _load(self, name)

    def build(self, name: str, options: Mapping[str, Any], *arguments: object) -> Any:
        kind = self.load(name)
        return kind(kind.Options.model_validate(options), *arguments)

    def options(self, name: str) -> Any:
        """Return the class's `Options`, or None where that is known without importing it."""
        has_none = name in self.built_in and name not in self.with_options
        return None if has_none else self.load(name).Options

    def package(self, name: str) -> dict[str, str] | None:
        """Return the name and version of the package that a plug-in comes from."""
        package = None if name in self.built_in else self.entry_point(name).dist
        return {"name": package.name, "version": package.version} if package else None

    def source_hash(self, name: str) -> str | None:
        """A plug-in is edited between runs, so work is keyed by the file that defines its class."""
        if name in self.built_in:
            return None
        return hashlib.sha256(Path(inspect.getfile(self.load(name))).read_bytes()).hexdigest()

    def entry_point(self, name: str) -> metadata.EntryPoint:
        installed = _entry_points(self.group)
        entries = list(installed.select(name=name))
        if not entries:
            known = ", ".join([*self.built_in, *sorted(installed.names - set(self.built_in))])
            raise SettingsError(
                f"{self.setting}={name!r}: use one of {known}. "
                "If it is a plug-in, install its package on every machine that does the work."
            )
        if len(entries) > 1:
            packages = " and ".join(sorted(entry.dist.name for entry in entries if entry.dist))
            raise SettingsError(f"{self.setting}={name!r} is in {packages}. Uninstall one.")
        return entries[0]


SOLVERS = Registry(
    "solver.name",
    "usm.solvers",
    "usm.nn.solver:Solver",
    {
        "dns": "usm.solvers.dns:DNS",
        "math_en": "usm.solvers.math_en:MathEN",
        "s_aligned": "usm.solvers.s_aligned:SAligned",
        "group_att": "usm.solvers.group_att:GroupAttention",
        "gts": "usm.solvers.gts:GTS",
        "graph2tree": "usm.solvers.graph2tree:Graph2Tree",
        "deductive": "usm.solvers.deductive.solver:Deductive",
        "bert": "usm.solvers.bert:Bert",
        "unilm": "usm.solvers.unilm:UniLM",
        "lm": "usm.solvers.lm:LanguageModel",
    },
)
STRATEGIES = Registry(
    "selection.strategy",
    "usm.strategies",
    "usm.method.strategies:Strategy",
    {
        name: f"usm.method.strategies:{name.capitalize()}"
        for name in ("agreement", "uncertainty", "confidence", "curriculum", "random", "all")
    },
)
REWARDS = Registry(
    "reward.name",
    "usm.rewards",
    "usm.method.rewards:Reward",
    {"paraphrase": "usm.method.rewards:Paraphrase"},
)
LOSSES = Registry(
    "loss.name",
    "usm.losses",
    "usm.training.unlabeled:UnlabeledLoss",
    {
        "pseudo_labels": "usm.method.losses.pseudo_labels:PseudoLabels",
        "noisy_student": "usm.method.losses.pseudo_labels:NoisyStudent",
        "fixmatch": "usm.method.losses.fixmatch:FixMatch",
        "mean_teacher": "usm.method.losses.mean_teacher:MeanTeacher",
    },
    with_options=("noisy_student", "fixmatch", "mean_teacher"),
)


@cache
def _entry_points(group: str) -> metadata.EntryPoints:
    return metadata.entry_points(group=group)


@cache
def _load(registry: Registry, name: str) -> Any:
    entry = registry.entry_point(name)
    plugin = f"The plug-in {entry.value}, for {registry.setting}={name},"
    try:
        loaded = entry.load()
    except Exception as error:  # anything can go wrong in importing another's code
        raise SettingsError(
            f"{plugin} cannot be imported ({describe_error(error)}). Mend or reinstall its package."
        ) from error
    base = pkgutil.resolve_name(registry.base)
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise SettingsError(f"{plugin} must be a subclass of usm.plugins.{base.__name__}.")
    if inspect.isabstract(loaded):
        missing = " and ".join(sorted(loaded.__abstractmethods__))  # type: ignore[attr-defined]
        raise SettingsError(f"{plugin} must define {missing}.")
    return loaded
