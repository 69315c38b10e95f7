"""Solvers by name. Importing this file does not import torch."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from usm.solvers.base import Solver

SOLVERS = {
    "gts": "usm.solvers.gts:GTS",
}


def solver_class(name: str) -> type[Solver]:
    found: type[Solver] = pkgutil.resolve_name(SOLVERS[name])
    return found
