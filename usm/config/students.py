"""The settings under which students train, where `student.*` sets them apart from the teacher."""

from usm.config.dotted import Flat, flatten, nest, validate
from usm.config.presets import preset_values
from usm.config.settings import ONLY_FOR, PRETRAINED_SOLVERS, Config
from usm.config.start_model import shape_of


def student_config(config: Config) -> Config:
    """Return the settings as the students see them, with `student.*` laid over `solver.*`."""
    if not config.student:
        return config
    settings = flatten(config.model_dump(exclude={"student"}))
    changes = flatten(config.student, "solver.")
    if changes.get("solver.features", settings["solver.features"]) != config.solver.features:
        settings["solver.feature_layers"] = None
    student = validate(Config, nest(settings | changes))
    if shape_of(student.solver) == shape_of(config.solver):
        return student
    return validate(Config, nest(_for_another_network(settings, student.solver.name) | changes))


def solver_names(config: Config) -> list[str]:
    return [config.solver.name, student_config(config).solver.name]


def _for_another_network(settings: Flat, name: str) -> Flat:
    """Replace the preset's values for the teacher by its values for the solver called `name`.

    The model to start from has the teacher's shape, so the student starts from random weights.
    """
    defaults, teacher = flatten(Config().model_dump()), settings["solver.name"]
    for_teacher = defaults | preset_values(settings)
    for_student = defaults | preset_values({"preset": settings["preset"], "solver.name": name})
    unfit = [key for key, solvers in ONLY_FOR.items() if name not in solvers]
    unfit += ["training.start_from"]
    if name in PRETRAINED_SOLVERS:
        unfit += ["solver.features", "training.word_vectors"]
    if name != teacher:
        if "lm" in (teacher, name):
            unfit += ["solver.pretrained"]
        settings = {key: settings[key] for key in settings if not key.startswith("solver.options.")}
    of_preset = {
        key: for_student[key]
        for key, value in settings.items()
        if key.startswith(("solver.", "training.")) and value == for_teacher.get(key, ...)
    }
    return settings | of_preset | {key: defaults[key] for key in unfit}
