"""The teacher before it is trained: its vocabulary, encoder, examples and stage's name."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from usm.config.registry import SOLVERS
from usm.config.settings import DECODING_ALONE, STUDENTS_ALONE, Config, SolverSettings
from usm.data.phrases import phrase_source
from usm.data.problem import Example, Language, Problem
from usm.data.splits import TrainingData
from usm.errors import DataError, SettingsError
from usm.hashing import fingerprint
from usm.inference.model_files import read_model
from usm.method.pretraining.stage import pretraining_stage
from usm.nn.features import freeze
from usm.nn.pretrained import Pretrained, check_language, fetch_pretrained
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary, frequent_constants
from usm.stages.keys import keyed, stage_name
from usm.training.job import TrainingExample

_CONSTANT_SHARE = 0.005  # of a stream's problems. In a large one, every odd number recurs.


def teacher_spec(data: TrainingData, config: Config) -> SolverSpec:
    """Words and constants come from problems that have an equation to learn, never the pool."""
    settings, problems = config.solver, [example.problem for example in data.labeled]
    spec = _start_spec(config, data.language)
    constants = frequent_constants(data.labeled, settings.min_constant_count)
    for examples in data.streams.values():
        least = max(settings.min_constant_count, math.ceil(_CONSTANT_SHARE * len(examples)))
        constants += frequent_constants(examples, least)
    spec = spec.writing(constants)
    if spec.kind.is_pretrained:
        if spec.weights:
            return spec
        pretrained = checked_encoder(config, problems, data.language)
        vocabulary = replace(spec.vocabulary, extras=pretrained.extras)
        return replace(spec, vocabulary=vocabulary, pretrained=pretrained)
    learnable = [example for example in data.labeled if not spec.obstacle(example)]
    extras = spec.kind.extras(
        settings, learnable, phrase_source(config.data.phrases, data.language)
    )
    if spec.frozen:
        extras["features"] = spec.vocabulary.extras["features"]
    elif settings.features:
        encoder = fetch_pretrained(settings.features, data.language)
        check_language(encoder, problems, data.language)
        extras["features"], frozen = freeze(encoder, settings.feature_layers)
        spec = replace(spec, frozen=frozen)
    others = [each.problem for examples in data.streams.values() for each in examples]
    spec = replace(spec, vocabulary=replace(spec.vocabulary, extras=extras))
    return spec.reading([*problems, *others])


def start_hash(config: Config) -> str | None:
    """The model that training starts from counts by its contents, wherever it lies."""
    if not config.training.start_from:
        return None
    spec = read_model(config.training.start_from).spec
    return fingerprint(hashlib.sha256(spec.weights or b"").hexdigest(), asdict(spec.vocabulary))


def _start_spec(config: Config, language: Language) -> SolverSpec:
    if not config.training.start_from:
        return SolverSpec(config.solver, Vocabulary())
    model = read_model(config.training.start_from)
    if model.language != language:
        raise SettingsError(
            f"The model of training.start_from reads {model.language!r}, and the problems are in "
            f"{language!r}. Make one for them: usm starter --language {language} --out DIR"
        )
    return replace(model.spec, settings=config.solver)


def checked_encoder(config: Config, problems: list[Problem], language: Language) -> Pretrained:
    pretrained = fetch_pretrained(config.solver.pretrained, language)
    check_language(pretrained, problems, language)
    architecture = pretrained.extras["config"]["model_type"]
    if architecture != "bert" and (config.solver.name == "unilm" or config.pretraining.epochs):
        raise SettingsError(
            f"solver.pretrained={pretrained.name} is a {architecture} model. "
            "UniLM and pretraining need one with BERT's own architecture."
        )
    return pretrained


def unlearnable(data: TrainingData, spec: SolverSpec) -> Counter[str]:
    """Count the labeled problems whose equation the solver could never write, by cause."""
    causes = Counter(filter(None, map(spec.obstacle, data.labeled)))
    if causes.total() == len(data.labeled):
        raise DataError(f"No labeled problem can be learned from: {causes.most_common(1)[0][0]}.")
    return causes


def training_examples(examples: Sequence[Example], spec: SolverSpec) -> list[TrainingExample]:
    """Leave out the examples whose equation the solver could never write."""
    learnable = [each for each in examples if not spec.obstacle(each)]
    targets = spec.kind.targets([each.equation for each in learnable])
    return [
        TrainingExample.labeled(each.problem, target)
        for each, target in zip(learnable, targets, strict=True)
    ]


def teacher_stage(data: TrainingData, config: Config, spec: SolverSpec) -> str:
    """Decoding leaves the weights alone, and an encoder counts by its contents, not its name."""
    apart = (*DECODING_ALONE, "pretrained", "features")
    defaults = {name: getattr(SolverSettings(), name) for name in apart}
    solver = config.solver.model_copy(update=defaults)
    return first_teacher_stage(data, config.model_copy(update={"solver": solver}), spec)


def first_teacher_stage(data: TrainingData, config: Config, spec: SolverSpec) -> str:
    """The name that the first release gave it, which covers every setting of the solver."""
    start: object = spec.vocabulary.extras
    if pretrained := spec.pretrained:
        start = (
            pretraining_stage(pretrained, data.corpus, config)
            if config.pretraining.epochs
            else pretrained.fingerprint
        )
    settings = (
        keyed(config.solver),
        keyed(config.training, without={*STUDENTS_ALONE, "start_from"}),
    )
    inputs = (data.labeled_fingerprint, start, settings, config.seed, config.compute.train_workers)
    later = (SOLVERS.source_hash(config.solver.name), data.streams_fingerprint, start_hash(config))
    return stage_name("teacher", *inputs, *filter(None, later))
