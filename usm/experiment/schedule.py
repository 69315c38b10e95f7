"""The branches that a run trains, and the plan that a dry run prices and `usm status` follows."""

from usm.config.settings import PRETRAINED_SOLVERS
from usm.data.splits.folds import with_hidden_labels
from usm.data.splits.split import Split
from usm.experiment.label_sources import LABEL_SOURCES
from usm.method.branches import Branch, Training, controls_of
from usm.method.cross_fit import run_folds
from usm.training.job import draws

_PRETRAINED = 300  # a base-size model's time for an example, over a small solver's


def comparisons(teacher: Training, parts: Split) -> list[Branch]:
    """Return the run without each source of labels, and with the hidden ones."""
    _, config, data, _ = teacher.branch
    if not (data.valid or parts.test):
        return []
    branches = [branch for source in LABEL_SOURCES if (branch := source.without(teacher, parts))]
    if config.ceiling and parts.withheld:
        branches.append(Branch("ceiling", config, with_hidden_labels(data, parts.withheld)))
    return branches


def planned_trainings(main: Branch, parts: Split, objective: str | None) -> list[Training]:
    """List the run's trainings, as they are if every student is promoted."""
    teacher, *students = planned = _trainings_of(main)
    if main.config.control:
        planned += controls_of(students)
    for branch in (*comparisons(teacher, parts), *run_folds(main, objective)):
        shares_teacher = branch.data.rows is main.data.rows
        planned += _trainings_of(branch)[1 if shares_teacher else 0 :]
    return planned


def _trainings_of(branch: Branch) -> list[Training]:
    """Assume that every label can be learned, and that `selection.share` of the pool is chosen."""
    _, config, data, rounds = branch
    of_pool = round(config.selection.share * len(data.pool)), len(data.proposals)
    students = (
        Training(branch.of_students, len(data.rows), "student", number, *of_pool)
        for number in range(1, rounds + 1)
    )
    return [Training(branch, len(data.rows)), *students]


def selected_in_a_step(training: Training) -> int:
    settings = training.branch.config.training
    most = draws(settings, settings.unlabeled_batch_ratio)
    return min(training.selected, most) if training.role == "student" else 0


def examples_in_a_step(training: Training) -> int:
    """A dry run has made no generated problems or variants, so the settings tell of them."""
    _, config, data, _ = training.branch
    settings = config.training
    streams = [
        (config.data.auxiliary, settings.auxiliary_batch_ratio),
        (config.data.generated, settings.generated_batch_ratio),
        (config.data.variants and data.labeled, settings.variant_batch_ratio),
    ]
    streamed = sum(draws(settings, ratio) for is_on, ratio in streams if is_on)
    return settings.batch_size + streamed + selected_in_a_step(training)


def relative_cost(training: Training) -> float:
    is_pretrained = training.branch.config.solver.name in PRETRAINED_SOLVERS
    return training.steps * examples_in_a_step(training) * (_PRETRAINED if is_pretrained else 1)
