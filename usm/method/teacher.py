"""The teacher before it is trained: its vocabulary, encoder, examples and stage's name."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from usm.config.registry import SOLVERS
from usm.config.settings import (
    DECODING_ALONE,
    STUDENTS_ALONE,
    Config,
    SolverSettings,
    TrainingSettings,
)
from usm.data.phrases import phrase_source
from usm.data.problem import Example, Language, Problem
from usm.data.splits import TrainingData
from usm.data.streams import streams_fingerprint
from usm.errors import DataError, SettingsError
from usm.hashing import fingerprint
from usm.inference.model_files import read_model
from usm.method.pretraining.stage import pretraining_stage
from usm.nn.features import freeze, named_encoder
from usm.nn.pretrained import Pretrained, check_language, fetch_pretrained
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary, frequent_constants
from usm.stages.keys import keyed, stage_name
from usm.training.job import TrainingExample

_CONSTANT_SHARE = 0.005  # of a stream's problems. In a large one, every odd number recurs.
_APART = (*DECODING_ALONE, "pretrained", "features")

Streams = Collection[Sequence[Example]]


def teacher_spec(data: TrainingData, config: Config) -> SolverSpec:
    """Words and constants come from problems that have an equation to learn, never the pool."""
    problems = [example.problem for example in data.labeled]
    spec = writing(_start_spec(config, data.language), data.labeled, data.streams.values())
    if spec.kind.is_pretrained:
        if spec.weights:
            return spec
        pretrained = checked_encoder(config, problems, data.language)
        vocabulary = replace(spec.vocabulary, extras=pretrained.extras)
        return replace(spec, vocabulary=vocabulary, pretrained=pretrained)
    learnable = [example for example in data.labeled if not spec.obstacle(example)]
    extras = spec.kind.extras(
        config.solver, learnable, phrase_source(config.data.phrases, data.language)
    )
    if spec.frozen:
        extras["features"] = spec.vocabulary.extras["features"]
    elif config.solver.features:
        extras["features"], frozen = _frozen_encoder(config.solver, problems, data.language)
        spec = replace(spec, frozen=frozen)
    spec = replace(spec, vocabulary=replace(spec.vocabulary, extras=extras))
    return _reading(spec, data.labeled, data.streams.values())


def outside_spec(teacher: SolverSpec, data: TrainingData, config: Config) -> SolverSpec:
    """Return the teacher without what the labels gave it, so that any labels can follow."""
    start = _start_spec(config, data.language)
    vocabulary = replace(start.vocabulary, extras=teacher.vocabulary.extras)
    bare = replace(teacher, vocabulary=vocabulary, weights=start.weights)
    return grown(bare, [], list(data.outside.values()))


def grown(spec: SolverSpec, labeled: Sequence[Example], streams: Streams) -> SolverSpec:
    """Add the constants and words that these problems teach."""
    return _reading(writing(spec, labeled, streams), labeled, streams)


def writing(spec: SolverSpec, labeled: Sequence[Example], streams: Streams) -> SolverSpec:
    least = spec.settings.min_constant_count
    constants = frequent_constants(labeled, least)
    for examples in streams:
        common = max(least, math.ceil(_CONSTANT_SHARE * len(examples)))
        constants += frequent_constants(examples, common)
    return spec.writing(constants)


def _reading(spec: SolverSpec, labeled: Sequence[Example], streams: Streams) -> SolverSpec:
    return spec.reading([each.problem for each in chain(labeled, *streams)])


def _frozen_encoder(
    settings: SolverSettings, problems: list[Problem], language: Language
) -> tuple[dict[str, Any], bytes]:
    name, layers = named_encoder(settings, language)
    encoder = fetch_pretrained(name, language)
    check_language(encoder, problems, language)
    return freeze(encoder, layers)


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


def outside_settings(training: TrainingSettings) -> TrainingSettings:
    """Return how the passes over outside data are trained, with nothing that they do not use."""
    shared = {"batch_size", "schedule", "warmup", "weight_decay", "mixed_precision"}
    shared |= {"pretrained_learning_rate", "feature_learning_rate"}
    return TrainingSettings(
        epochs=training.outside_epochs,
        learning_rate=training.outside_learning_rate or training.learning_rate,
        **training.model_dump(include=shared),
    )


def outside_stage(data: TrainingData, config: Config, spec: SolverSpec) -> str:
    """Neither the labels nor the seed are in it, so a sweep's folds, ratios and seeds share it."""
    return stage_name(
        "outside",
        streams_fingerprint(data.outside),
        spec.pretrained.fingerprint if spec.pretrained else spec.vocabulary.extras,
        keyed(config.solver, without=_APART),
        keyed(outside_settings(config.training)),
        config.compute.train_workers,
        SOLVERS.source_hash(config.solver.name),
        start_hash(config),
    )


def teacher_stage(data: TrainingData, config: Config, spec: SolverSpec) -> str:
    """Decoding leaves the weights alone, and an encoder counts by its contents, not its name."""
    defaults = {name: getattr(SolverSettings(), name) for name in _APART}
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
    streams = streams_fingerprint(data.streams)
    later = (SOLVERS.source_hash(config.solver.name), streams, start_hash(config))
    return stage_name("teacher", *inputs, *filter(None, later))
