"""The presets: values for settings, and nothing else."""

from usm.config.dotted import Flat
from usm.config.settings import PRETRAINED_SOLVERS, STARTER
from usm.config.start_model import STARTER_SHAPE

PRESETS: dict[str, Flat] = {
    "default": {},
    "paper": {
        "rounds": 3,
        "promotion": "better",
        "data.use_answers": False,
        "solver.hidden_size": 512,
        "solver.encoder_layers": 2,
        "solver.tree_scores": "additive",
        "solver.cues": False,
        "solver.word_dropout": 0,
        "solver.dropout": 0.5,
        "solver.beam_size": 5,
        "solver.min_word_count": 5,
        "solver.min_constant_count": 5,
        "training.epochs": 80,
        "training.batch_size": 64,
        "training.learning_rate": 1e-3,
        "training.schedule": "halving",
        "training.warmup": 0,
        "training.least_pool_passes": 0,
        "training.unlabeled_batch_ratio": 1,
        "training.fresh_student": False,
        "training.student_word_count": None,
        "decoding.plausibility": 0,
        "selection.strategy": "uncertainty",
        "selection.measure": "variance",
        "reward.alpha": 0.5,
        "reward.grammar": "parses",
        "reward.weighting": "teacher",
    },
    "best": {"data.generated": 20_000, "data.variants": 3, "training.least_steps": 1000},
    "fast": {"rounds": 1},
}
PRESETS["paper-small"] = PRESETS["paper"] | {
    "rounds": 1,
    "solver.hidden_size": 128,
    "solver.encoder_layers": 1,
    "solver.tree_scores": "dot",
    "solver.dropout": 0.3,
    "training.epochs": 12,
    "training.least_steps": 1600,
    "training.student_epochs": 4,
    "training.student_least_steps": 600,
    "training.sorted_batches": 8,
    "training.learning_rate": 4e-3,
    "training.embedding_learning_rate": 3e-2,
    "training.schedule": "linear",
    "training.warmup": 0.05,
    "training.weight_decay": 3e-5,
    "training.mixed_precision": True,
    "paraphraser.epochs": 4,
}
# Laid over `default` where a GTS learns so many equations from random weights. With fewer, these
# would leave it too few steps.
MANY_LABELS = 4000
FOR_MANY_LABELS: Flat = {
    "training.epochs": 18,
    "training.batch_size": 64,
    "training.sorted_batches": 8,
    "training.embedding_learning_rate": 3e-2,
    "training.mixed_precision": True,
}
_FINE_TUNING: Flat = {
    "rounds": 1,
    "data.generated": 3000,
    "solver.dropout": 0.1,
    "solver.beam_size": 5,
    "training.epochs": 8,
    "training.least_steps": 100,
    "training.most_steps": 3000,
    "training.sorted_batches": 4,
    "training.optimizer": "muon",
    "training.learning_rate": 1e-3,
    "training.mixed_precision": True,
    # Adam would scale the decay up until it had erased the words that the labels lack.
    "training.weight_decay": 0,
    "training.unlabeled_batch_ratio": 1,
    "training.generated_batch_ratio": 0.5,
}
# Laid over the preset where training starts from a saved model.
FROM_A_MODEL: dict[str, Flat] = {
    "default": _FINE_TUNING,
    "best": _FINE_TUNING
    | {
        "data.generated": 8000,
        "training.epochs": 16,
        "training.least_steps": 200,
        "training.most_steps": 10_000,
        "training.unlabeled_batch_ratio": 2,
    },
    "fast": _FINE_TUNING
    | {
        "data.generated": 1000,
        "training.epochs": 4,
        "training.student_epochs": 2,
        "training.least_steps": 40,
        "training.student_least_steps": 20,
        "training.most_steps": 1500,
        "training.least_pool_passes": 1,
        "training.fresh_student": False,
        "training.optimizer": "adam",
        "training.generated_batch_ratio": 0.25,
    },
}
_PRETRAINED: Flat = {
    "solver.dropout": 0.1,
    "training.epochs": 30,
    "training.batch_size": 16,
    "training.schedule": "linear",
    "training.warmup": 0.1,
    "training.weight_decay": 0,
}
_LANGUAGE_MODEL: Flat = _PRETRAINED | {
    "solver.beam_size": 5,
    "training.epochs": 10,
    "training.batch_size": 8,
    "training.learning_rate": 1e-3,
}
# Laid over the preset, by preset and solver.
_FOR_SOLVERS: dict[str, dict[str, Flat]] = {
    "default": {
        "dns": {"training.epochs": 100},
        "math_en": {"training.epochs": 80},
        "group_att": {"training.epochs": 80, "training.learning_rate": 2e-3},
        "bert": _PRETRAINED | {"training.learning_rate": 1e-3},
        "unilm": _PRETRAINED | {"training.learning_rate": 1e-3},
        "lm": _LANGUAGE_MODEL,
    },
    "paper": {
        "dns": {"training.epochs": 200},
        "math_en": {"solver.dropout": 0.4},
        "group_att": {"solver.dropout": 0.3},
        "s_aligned": {"solver.dropout": 0.2},
        "bert": {"solver.hidden_size": 768, "training.learning_rate": 3e-4},
        "unilm": _PRETRAINED,
        "lm": _LANGUAGE_MODEL,
    },
}
_FOR_SOLVERS["best"] = _FOR_SOLVERS["fast"] = {
    name: _FOR_SOLVERS["default"][name] for name in PRETRAINED_SOLVERS
}
_FOR_SOLVERS["paper-small"] = _FOR_SOLVERS["best"] | {
    "dns": {"training.epochs": 18, "training.least_steps": 2400, "training.weight_decay": 1e-5},
}
_OWN_SOLVERS = {"best": "deductive", "fast": "deductive"}  # by preset; the others have `gts`
PRESET_KEYS = {
    key
    for table in (PRESETS, FROM_A_MODEL, *_FOR_SOLVERS.values())
    for settings in table.values()
    for key in settings
} | set(STARTER_SHAPE)


def preset_values(given: Flat) -> Flat:
    """Return what follows from the given preset, solver and model to start from."""
    preset, start = str(given.get("preset", "default")), given.get("training.start_from")
    values = {"solver.name": _OWN_SOLVERS.get(preset, "gts")} | PRESETS.get(preset, {})
    if start:
        values |= FROM_A_MODEL.get(preset, {})
    if start == STARTER:
        values |= STARTER_SHAPE
    solver = str(given.get("solver.name", values["solver.name"]))
    return values | {"solver.name": solver} | _FOR_SOLVERS.get(preset, {}).get(solver, {})
