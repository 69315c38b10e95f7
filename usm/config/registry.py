"""Solvers by name. Importing this file does not import torch."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from usm.nn.solver import Solver

SOLVERS = {
    "dns": "usm.solvers.dns:DNS",
    "math_en": "usm.solvers.math_en:MathEN",
    "s_aligned": "usm.solvers.s_aligned:SAligned",
    "group_att": "usm.solvers.group_att:GroupAttention",
    "gts": "usm.solvers.gts:GTS",
    "graph2tree": "usm.solvers.graph2tree:Graph2Tree",
    "bert": "usm.solvers.bert:Bert",
    "unilm": "usm.solvers.unilm:UniLM",
}


def solver_class(name: str) -> type[Solver]:
    found: type[Solver] = pkgutil.resolve_name(SOLVERS[name])
    return found
