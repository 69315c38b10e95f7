"""The one rule for when a setting cannot act, given the others and the data."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from usm.config.dotted import flatten
from usm.config.loading import implied_settings
from usm.config.registry import SOLVERS
from usm.config.settings import PRETRAINED_SOLVERS, STUDENTS_ALONE, Config, PretrainingSettings
from usm.config.students import student_config

_SELF_TRAINING = (
    *("selection.", "reward.", "loss.", "paraphraser.", "promotion"),
    *(f"training.{name}" for name in STUDENTS_ALONE),
)
_OF_BETA = ("selection.measure", "selection.beta_", "selection.approximate")
_OF_ALPHA = ("reward.name", "reward.options", "reward.scale", "paraphraser.")
_OF_KEYS = ("training.key_epoch_factor", "training.most_steps")
_NEEDED_BY = {
    "data.auxiliary": ("data.auxiliary_", "training.auxiliary_"),
    "data.generated": ("training.generated_",),
    "data.variants": ("data.variant_", "training.variant_"),
    "solver.features": ("training.feature_learning_rate",),
    "pretraining.epochs": tuple(
        f"pretraining.{name}" for name in PretrainingSettings.model_fields if name != "epochs"
    ),
}
_SOLVERS_OF = {
    "solver.encoder_layers": ("gts", "graph2tree", "deductive", "dns", "math_en", "group_att"),
    "solver.tree_scores": ("gts", "graph2tree", "bert"),
    "solver.decoding_rules": ("dns", "math_en", "s_aligned", "group_att", "unilm", "lm"),
    "training.pretrained_learning_rate": PRETRAINED_SOLVERS,
}
_OWN_EMBEDDINGS = (
    *("solver.cues", "solver.word_dropout", "solver.min_word_count"),
    *("training.student_word_count", "training.embedding_learning_rate"),
)


class Holds(NamedTuple):
    """Whether a run's data has a pool and answer keys. Unread data is assumed to have both."""

    pool: bool = True
    keys: bool = True


def why_idle(key: str, config: Config, holds: Holds = Holds()) -> str | None:  # noqa: B008
    """Return what keeps the setting from acting, with the cure."""
    causes = [_cause(key, config, holds)]
    if config.student and config.rounds:
        student = student_config(config)
        if key.startswith("student."):
            return _cause(key.replace("student.", "solver.", 1), student, holds)
        causes.append(_cause(key, student, holds))  # acting on teacher or student is enough
    return causes[0] if all(causes) else None


def _cause(key: str, config: Config, holds: Holds) -> str | None:
    return next((cause for keys, cause in _idle(config, holds) if key.startswith(keys)), None)


def idle_settings(config: Config, holds: Holds) -> dict[str, str]:
    """Return the cause for each setting that departs from its preset to no effect."""
    settings = flatten(config.model_dump())
    implied = implied_settings(settings)
    changed = (key for key, value in settings.items() if value != implied.get(key, ...))
    return {key: cause for key in changed if (cause := why_idle(key, config, holds))}


def _idle(config: Config, holds: Holds) -> Iterator[tuple[str | tuple[str, ...], str]]:
    """Yield the prefixes of the keys that have no effect, and why."""
    data, solver, selection, reward = config.data, config.solver, config.selection, config.reward
    if not config.rounds:
        yield (*_SELF_TRAINING, "student."), "under rounds=0. Set rounds=1 or more"
    if not holds.pool:
        yield _SELF_TRAINING, "without a pool. Name data.unlabeled, or lower data.label_ratio"

    strategy = f"under selection.strategy={selection.strategy}"
    if not selection.uses_beta:
        yield _OF_BETA, f"{strategy}. Set selection.strategy=uncertainty, or vary selection.share"
    if selection.beta_rule == "algorithm1":
        cause = "under selection.beta_rule=algorithm1. Set selection.beta_rule=scaled"
        yield "selection.beta_scale", cause
    if selection.uses_beta or selection.strategy == "all":
        yield "selection.share", f"{strategy}. Set selection.strategy=agreement"
    if not selection.passes_needed:
        cause = f"{strategy}, which makes no dropout passes. Set selection.strategy=uncertainty"
        yield "selection.passes", cause

    if not reward.alpha:
        yield _OF_ALPHA, "under reward.alpha=0. Raise that"
    elif config.loss.beams_searched:
        cause = f"under loss.name={config.loss.name}, which makes its own labels"
        yield ("reward.", "paraphraser."), f"{cause}. Set reward.alpha=0"
    elif not reward.needs_paraphraser:
        yield "paraphraser.", f"under reward.name={reward.name}"

    if not (holds.keys and data.use_answers):
        yield _OF_KEYS, "without answer keys to learn from"
    for needed, keys in _NEEDED_BY.items():
        if not attrgetter(needed)(config):
            yield keys, f"without {needed}"
    if data.valid:
        yield "data.valid_share", "beside data.valid"

    if solver.name == "lm" and solver.lora_rank:
        yield "training.pretrained_learning_rate", "under LoRA. Set solver.lora_rank=0"
    if solver.name in PRETRAINED_SOLVERS:
        yield _OWN_EMBEDDINGS, f"on solver.name={solver.name}"
    for key, solvers in _SOLVERS_OF.items():
        if solver.name in SOLVERS.built_in and solver.name not in solvers:
            yield key, f"on solver.name={solver.name}"
