"""Makes Ray actors and tasks that run where they should."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


def remote(target: Any, *, node: str | None = None, soft: bool = False, **options: Any) -> Any:
    """Like `ray.remote`, but on one node or anywhere: never in a sweep trial's placement group.

    With `soft`, it moves once that node is gone.
    """
    place = NodeAffinitySchedulingStrategy(node, soft=soft) if node else "DEFAULT"
    options["scheduling_strategy"] = place
    return ray.remote(**options)(target)
