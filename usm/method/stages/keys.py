"""What decides each stage. Work is reused wherever its key comes out the same."""

from collections.abc import Sequence

from usm.config.registry import LOSSES, REWARDS, SOLVERS
from usm.config.settings import DECODING_ALONE, STUDENTS_ALONE, Config, Section
from usm.data.splits.streams import streams_fingerprint
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import phrase_source
from usm.data.text.problem import Problem
from usm.data.text.reading_options import REVISION as READER_REVISION
from usm.hashing import fingerprint
from usm.method.branches import Training
from usm.method.untrained import start_hash
from usm.nn.pretrained.checkpoint import Pretrained
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample

REVISIONS = {
    "features": 3,
    "phrases": 1,
    "symbols": 2,
    "search": 3,
    "wrong_keys": 3,
    "pretraining": 1,
    "teacher": 2,
    "prior": 1,
    "paraphraser": 2,
    "validation": 4,
    "scores": 4,
    "valid_scores": 4,
    "student": 4,
    "control": 1,
    "test": 4,
    "run": 1,
    "cell": 1,
}
"""Raise a stage's revision when the same key would give another result, as after a change to its
code or to a default that it reads."""


def key(kind: str, *inputs: object) -> str:
    """Settings count only where they differ from their defaults, so a new one changes no key."""
    values = [
        value.model_dump(exclude_defaults=True) if isinstance(value, Section) else value
        for value in inputs
    ]
    return f"{kind}-{fingerprint(REVISIONS[kind], READER_REVISION, *values)}"


def pretraining_key(config: Config, start: Pretrained, corpus: Sequence[Problem]) -> str:
    texts, workers = [problem.text for problem in corpus], config.compute.train_workers
    settings = (config.pretraining, config.training.mixed_precision, config.seed, workers)
    return key("pretraining", start.fingerprint, texts, *settings)


def teacher_key(config: Config, data: TrainingData, untrained: SolverSpec) -> str:
    encoder: object = untrained.vocabulary.extras
    if pretrained := untrained.pretrained:
        encoder = pretrained.fingerprint
        if config.pretraining.epochs:
            encoder = pretraining_key(config, pretrained, data.corpus)
    problems = (_labels(config, data), streams_fingerprint(data.streams))
    training = _without(config.training, "start_from", *STUDENTS_ALONE)
    return key("teacher", problems, encoder, training, config.seed, *_solver(config))


def prior_key(config: Config, data: TrainingData) -> str:
    return key("prior", _labels(config, data), config.decoding, config.seed)


def validation_key(config: Config, weights: str) -> str:
    """`weights` is a training's key. This one stands for those weights with their decoding."""
    solver = [getattr(config.solver, name) for name in DECODING_ALONE]
    return key("validation", weights, config.decoding, solver)


def paraphraser_key(config: Config, data: TrainingData) -> str:
    solver, phrases = config.solver, phrase_source(config.data.phrases, data.language)
    sizes = (solver.embedding_size, solver.hidden_size, solver.dropout)
    training = (config.paraphraser, config.training.mixed_precision, config.seed)
    return key("paraphraser", _labels(config, data), phrases, sizes, training)


def scores_key(config: Config, data: TrainingData, teacher: str) -> str:
    """`teacher` is a validation key. Alpha's value is not in it, nor beta unless it ends passes."""
    selection = config.selection
    paraphraser = paraphraser_key(config, data) if config.reward.needs_paraphraser else None
    beta = (selection.beta_rule, selection.beta_scale) if selection.ends_early else None
    passes = (selection.passes_needed, selection.passes_every_beam, selection.is_rounded, beta)
    return key("scores", teacher, data.pool.fingerprint, passes, paraphraser)


def valid_scores_key(config: Config, teacher: str) -> str:
    selection = config.selection
    return key("valid_scores", teacher, selection.passes_needed, selection.passes_every_beam)


def student_key(
    config: Config,
    network: str,
    scores: str,
    places: Sequence[int],
    proposed: Sequence[TrainingExample],
    epochs: int,
) -> str:
    """`places` are the pool's problems that it learns, and `proposed` the proposals among them."""
    learned = [(example.source.text, example.targets, example.weights) for example in proposed]
    training = _without(config.training, "start_from")
    plugins = REWARDS.source_hash(config.reward.name), LOSSES.source_hash(config.loss.name)
    method = (config.reward, config.loss, plugins)
    return key("student", network, scores, places, learned, *method, training, epochs)


def control_key(control: Training, earlier: str) -> str:
    """`earlier` is the key of the teacher, or of the control of the round before."""
    settings = _without(control.branch.config.training, "start_from")
    return key("control", earlier, control.round, settings, control.epochs)


def shared_keys(config: Config, data: TrainingData, untrained: SolverSpec) -> dict[str, str | None]:
    """Return the keys that are known before anything is trained. None is for an unused stage."""
    teacher, is_scored = teacher_key(config, data, untrained), config.rounds and data.has_pool
    is_paraphrased = is_scored and config.reward.needs_paraphraser
    scores = scores_key(config, data, validation_key(config, teacher)) if is_scored else None
    return {
        "teachers": teacher,
        "paraphrasers": paraphraser_key(config, data) if is_paraphrased else None,
        "first-round scores": scores,
    }


def _labels(config: Config, data: TrainingData) -> object:
    """The equations that are found for keys depend on the search, and on what the solver writes."""
    if not data.keyed:
        return data.labeled_fingerprint
    solver = config.solver
    writes = (SOLVERS.load(solver.name).writes_school_operators, solver.min_constant_count)
    return key("search", key("symbols", data.labeled_fingerprint, writes))


def _solver(config: Config) -> tuple[object, ...]:
    """Decoding leaves the weights alone, and an encoder or a saved model counts by its contents."""
    settings = _without(config.solver, *DECODING_ALONE, "pretrained", "features")
    plugin = SOLVERS.source_hash(config.solver.name)
    return settings, plugin, start_hash(config), config.compute.train_workers


def _without(section: Section, *names: str) -> Section:
    """Put these settings back to their defaults, which takes them out of a key."""
    defaults = type(section)()
    return section.model_copy(update={name: getattr(defaults, name) for name in names})
