"""The presets: values for settings, and nothing else."""

from usm.config.dotted import Flat
from usm.config.settings import PRETRAINED_SOLVERS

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
        "reward.alpha": 0.5,
        "reward.grammar": "parses",
        "reward.weighting": "teacher",
    },
    "best": {
        "rounds": 1,
        "data.generated": 5000,
        "data.variants": 3,
        "solver.features": "auto",
        "training.outside_epochs": 10,
        "training.outside_learning_rate": 2e-3,
        "training.epochs": 15,
        "training.least_steps": 330,
        "training.key_epoch_factor": 2.5,
        "training.learning_rate": 2e-3,
        "training.feature_learning_rate": 2e-4,
    },
}
PRESETS["fast"] = PRESETS["best"] | {
    "student.name": "deductive",
    "student.features": None,
    "training.student_least_steps": 800,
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
    name: _FOR_SOLVERS["default"][name]
    | {"solver.features": None, "training.outside_learning_rate": None}
    for name in PRETRAINED_SOLVERS
} | {"deductive": {"solver.dropout": 0.15}}
OWN_SOLVERS = {
    "default": "gts",
    "paper": "gts",
    "best": "deductive",
    "fast": "deductive",
}  # by preset
PRESET_KEYS = {
    key
    for table in (PRESETS, *_FOR_SOLVERS.values())
    for settings in table.values()
    for key in settings
}


def preset_values(given: Flat) -> Flat:
    """Return what follows from the given preset and solver."""
    preset = str(given.get("preset", "default"))
    solver = str(given.get("solver.name", OWN_SOLVERS.get(preset)))
    for_solver = _FOR_SOLVERS.get(preset, {}).get(solver, {})
    return {"solver.name": solver} | PRESETS.get(preset, {}) | for_solver
