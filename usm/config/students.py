"""The settings under which students train, where `student.*` sets them apart from the teacher."""

from usm.config.dotted import Flat, flatten, nest, validate
from usm.config.presets import preset_values
from usm.config.settings import ONLY_FOR, PRETRAINED_SOLVERS, Config, SolverSettings
from usm.config.start_model import SHAPE


def checked_student(config: Config) -> Config:
    """Return the settings with each `student.*` value as its `solver.*` key would have it."""
    solver = validate(SolverSettings, config.student, "student.")
    return config.model_copy(update={"student": solver.model_dump(exclude_unset=True)})


def student_config(config: Config) -> Config:
    """Return those of a run whose teacher is this one's student."""
    if not config.student:
        return config
    settings, own = (
        flatten(config.model_dump(exclude={"student"})),
        flatten(config.student, "solver."),
    )
    if (name := own.get("solver.name", config.solver.name)) != config.solver.name:
        settings = _for_another_solver(settings, name)
    if own.get("solver.features", settings["solver.features"]) != config.solver.features:
        settings["solver.feature_layers"] = None
    student = validate(Config, nest(settings | own))
    if all(getattr(student.solver, key) == getattr(config.solver, key) for key in SHAPE):
        return student
    # The model to start from has the teacher's shape.
    training = student.training.model_copy(update={"start_from": None})
    return student.model_copy(update={"training": training})


def solver_names(config: Config) -> list[str]:
    return [config.solver.name, student_config(config).solver.name]


def _for_another_solver(settings: Flat, name: str) -> Flat:
    """What the preset chose for the teacher's solver gives way. What the user chose stays."""
    defaults, teacher = flatten(Config().model_dump()), settings["solver.name"]
    theirs, its = (
        defaults | preset_values({"preset": settings["preset"], "solver.name": each})
        for each in (teacher, name)
    )
    unfit = [key for key, solvers in ONLY_FOR.items() if name not in solvers]
    unfit += ["solver.features"] * (name in PRETRAINED_SOLVERS)
    unfit += ["solver.pretrained"] * ("lm" in (teacher, name))
    kept = {key: value for key, value in settings.items() if not key.startswith("solver.options.")}
    of_preset = {key: its[key] for key in kept if key in its and kept[key] == theirs[key]}
    return kept | of_preset | {key: defaults[key] for key in unfit}
