"""The one rule for when a setting cannot act, given the others and the data."""

from collections.abc import Iterator
from typing import NamedTuple

from usm.config.dotted import flatten
from usm.config.loading import implied_settings
from usm.config.registry import SOLVERS
from usm.config.settings import PRETRAINED_SOLVERS, STUDENTS_ALONE, Config
from usm.config.students import student_config

_SELF_TRAINING = (
    *("selection.", "reward.", "loss.", "paraphraser.", "promotion"),
    *(f"training.{name}" for name in STUDENTS_ALONE),
)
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
    rules = _rules(config, holds)
    return next((cause for keys, idle, cause in rules if idle and key.startswith(keys)), None)


def idle_settings(config: Config, holds: Holds) -> dict[str, str]:
    """Return the cause for each setting that departs from its preset to no effect."""
    settings = flatten(config.model_dump())
    implied = implied_settings(settings)
    changed = (key for key, value in settings.items() if value != implied.get(key, ...))
    return {key: cause for key in changed if (cause := why_idle(key, config, holds))}


def _rules(config: Config, holds: Holds) -> Iterator[tuple[str | tuple[str, ...], bool, str]]:
    """Yield each rule: key prefixes, whether the settings with them have no effect, and why."""
    data, solver = config.data, config.solver
    selection, reward = config.selection, config.reward
    yield (*_SELF_TRAINING, "student."), not config.rounds, "under rounds=0. Set rounds=1 or more"
    yield (
        _SELF_TRAINING,
        not holds.pool,
        "without a pool. Name data.unlabeled, or lower data.label_ratio",
    )
    strategy = f"under selection.strategy={selection.strategy}"
    yield (
        ("selection.measure", "selection.beta_", "selection.approximate"),
        not selection.uses_beta,
        f"{strategy}. Set selection.strategy=uncertainty, or vary selection.share",
    )
    yield (
        "selection.beta_scale",
        selection.beta_rule == "algorithm1",
        "under selection.beta_rule=algorithm1. Set selection.beta_rule=scaled",
    )
    yield (
        "selection.share",
        selection.uses_beta or selection.strategy == "all",
        f"{strategy}. Set selection.strategy=agreement",
    )
    yield (
        "selection.passes",
        not selection.passes_needed,
        f"{strategy}, which makes no dropout passes. Set selection.strategy=uncertainty",
    )
    yield (
        ("reward.", "paraphraser."),
        config.loss.name in ("fixmatch", "mean_teacher") and reward.alpha > 0,
        f"under loss.name={config.loss.name}, which makes its own labels. Set reward.alpha=0",
    )
    yield (
        ("reward.name", "reward.options", "reward.scale", "paraphraser."),
        not reward.alpha,
        "under reward.alpha=0. Raise that",
    )
    yield "paraphraser.", not reward.needs_paraphraser, f"under reward.name={reward.name}"
    yield (
        ("training.key_epoch_factor", "training.most_steps"),
        not (holds.keys and data.use_answers),
        "without answer keys to learn from",
    )
    for keys, needed, is_set in (
        (("data.auxiliary_", "training.auxiliary_"), "data.auxiliary", data.auxiliary),
        ("training.generated_", "data.generated", data.generated),
        (("data.variant_", "training.variant_"), "data.variants", data.variants),
        ("training.feature_learning_rate", "solver.features", solver.features),
    ):
        yield keys, not is_set, f"without {needed}"
    yield "data.valid_share", bool(data.valid), "beside data.valid"
    for name in type(config.pretraining).model_fields.keys() - {"epochs"}:
        yield f"pretraining.{name}", not config.pretraining.epochs, "without pretraining.epochs"
    yield (
        "training.pretrained_learning_rate",
        solver.name == "lm" and solver.lora_rank > 0,
        "under LoRA. Set solver.lora_rank=0",
    )
    on_solver = f"on solver.name={solver.name}"
    yield _OWN_EMBEDDINGS, solver.name in PRETRAINED_SOLVERS, on_solver
    for key, solvers in _SOLVERS_OF.items():
        yield key, solver.name in SOLVERS.built_in and solver.name not in solvers, on_solver
