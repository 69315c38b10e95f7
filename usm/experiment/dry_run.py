"""Checks a run's data and settings and estimates its cost, in seconds and without a download."""

from dataclasses import replace
from typing import Any

from usm.config.settings import Config
from usm.data.splits.sources import Sources
from usm.experiment.cost import Estimator, memory_of, without_encoder
from usm.experiment.notes import notes_on
from usm.experiment.preparation import Prepared, prepare


def prepare_quickly(config: Config, sources: Sources) -> Prepared:
    """Prepare the run without its encoder, generated problems and variants, which are slow."""
    data = config.data.model_copy(update={"generated": 0, "variants": 0})
    light = without_encoder(config).model_copy(update={"data": data})
    return replace(prepare(light, sources), config=config)


def dry_run(config: Config, sources: Sources) -> dict[str, Any]:
    prepared = prepare_quickly(config, sources)
    cost, compute = Estimator().cost(config, prepared.split), config.compute
    workers = [cost.memory] * compute.train_workers
    return {
        "counts": prepared.split.counts,
        "validation_problems": prepared.split.counts["valid"],
        "estimated_core_seconds": round(sum(cost.seconds.values())),
        "estimated_memory_bytes": round(memory_of(workers, with_ray=compute.backend == "ray")),
        "notes": notes_on(prepared),
    }
