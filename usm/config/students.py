"""The settings under which students train, where `student.*` sets them apart from the teacher."""

from usm.config.dotted import Flat, flatten, nest, validate
from usm.config.presets import preset_values
from usm.config.settings import ONLY_FOR, PRETRAINED_SOLVERS, Config, SolverSettings
from usm.config.start_model import shape_of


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
    if own.get("solver.features", settings["solver.features"]) != config.solver.features:
        settings["solver.feature_layers"] = None
    student = validate(Config, nest(settings | own))
    if shape_of(student.solver) == shape_of(config.solver):
        return student
    return validate(Config, nest(_for_another_network(settings, student.solver.name) | own))


def solver_names(config: Config) -> list[str]:
    return [config.solver.name, student_config(config).solver.name]


def _for_another_network(settings: Flat, name: str) -> Flat:
    """What the preset chose for the teacher's solver and start gives way. The user's choices stay.

    The model to start from has the teacher's shape, so the student starts from random weights.
    """
    defaults, teacher = flatten(Config().model_dump()), settings["solver.name"]
    theirs = defaults | preset_values(settings)
    its = defaults | preset_values({"preset": settings["preset"], "solver.name": name})
    unfit = [key for key, solvers in ONLY_FOR.items() if name not in solvers]
    unfit += ["training.start_from"]
    unfit += ["solver.features", "training.word_vectors"] * (name in PRETRAINED_SOLVERS)
    if name != teacher:
        unfit += ["solver.pretrained"] * ("lm" in (teacher, name))
        settings = {
            key: it for key, it in settings.items() if not key.startswith("solver.options.")
        }
    of_preset = {
        key: its[key]
        for key, value in settings.items()
        if key.startswith(("solver.", "training.")) and value == theirs.get(key, ...)
    }
    return settings | of_preset | {key: defaults[key] for key in unfit}
