"""The teacher before it is trained: its vocabulary, its encoder and what it can learn."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import chain

from usm.config.settings import STARTER, Config
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import phrase_source
from usm.data.text.problem import Example, Language, Problem
from usm.errors import SettingsError
from usm.hashing import derive_seed, fingerprint
from usm.inference.model_files import read_model, read_starter
from usm.inference.predictor import ModelParts
from usm.nn.pretrained.checkpoint import Pretrained, check_language, fetch_pretrained
from usm.nn.pretrained.features import ENCODERS, freeze, named_encoder
from usm.nn.pretrained.word_vectors import with_word_vectors
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary, frequent_constants, frequent_operators

_CONSTANT_SHARE = 0.005  # of a stream's problems. In a large one, every odd number recurs.


def teacher_spec(data: TrainingData, config: Config) -> SolverSpec:
    """Words and symbols come from labeled problems, never the pool."""
    problems, language = data.problems, data.language
    spec = with_frequent_symbols(_start_spec(config, language), data.labeled, data.streams.values())
    if spec.kind.is_pretrained:
        if spec.weights:
            return spec
        pretrained = checked_encoder(config, problems, language)
        vocabulary = replace(spec.vocabulary, extras=pretrained.extras)
        return replace(spec, vocabulary=vocabulary, pretrained=pretrained)
    learnable = [example for example in data.labeled if not spec.obstacle(example)]
    phrases = phrase_source(config.data.phrases, language)
    extras = spec.kind.extras(config.solver, learnable, phrases)
    if spec.frozen:
        extras["features"] = spec.vocabulary.extras["features"]
    elif config.solver.features:
        name, layers = named_encoder(config.solver, language)
        extras["features"], frozen = freeze(_fetched(name, problems, language), layers)
        spec = replace(spec, frozen=frozen)
    spec = replace(spec, vocabulary=replace(spec.vocabulary, extras=extras))
    streamed = (example.problem for example in chain(*data.streams.values()))
    spec = spec.with_words([*problems, *streamed])
    if vectors := config.training.word_vectors:
        encoder = _fetched(ENCODERS[language] if vectors == "auto" else vectors, problems, language)
        return with_word_vectors(spec, encoder, derive_seed(config.seed, "weights"))
    return spec


def with_frequent_symbols(
    spec: SolverSpec, labeled: Sequence[Example], streams: Iterable[Sequence[Example]] = ()
) -> SolverSpec:
    least = spec.settings.min_constant_count
    constants, operators = frequent_constants(labeled, least), frequent_operators(labeled, least)
    for examples in streams:
        common = max(least, math.ceil(_CONSTANT_SHARE * len(examples)))
        constants += frequent_constants(examples, common)
        operators += frequent_operators(examples, common)
    return spec.with_constants(constants).with_operators(operators)


def _fetched(
    name: str | None, problems: list[Problem], language: Language, *, causal: bool = False
) -> Pretrained:
    pretrained = fetch_pretrained(name, language, causal=causal)
    check_language(pretrained, problems, language)
    return pretrained


def start_model(config: Config) -> ModelParts | None:
    """Return the model of `training.start_from`. By now, `starter` is no folder's name."""
    start = config.training.start_from
    if start == STARTER:
        return read_starter()
    return read_model(start) if start else None


def start_for(config: Config, language: Language) -> ModelParts | None:
    """The same, but of the two starters only the one for this language."""
    model = start_model(config)
    return model.for_language(language) if model else None


def start_hash(config: Config) -> str | None:
    """The model that training starts from counts by its contents, wherever it lies."""
    if config.training.start_from == STARTER:
        return _starter_hash()
    model = start_model(config)
    return _hash_of(model.spec) if model else None


@cache
def _starter_hash() -> str:
    return fingerprint([_hash_of(model.spec) for model in read_starter().by_language.values()])


def _hash_of(spec: SolverSpec) -> str:
    vocabulary = asdict(spec.vocabulary)
    del vocabulary["operators"]  # finished runs were recorded without, and the weights imply them
    return fingerprint(hashlib.sha256(spec.weights or b"").hexdigest(), vocabulary)


def _start_spec(config: Config, language: Language) -> SolverSpec:
    if not (model := start_for(config, language)):
        return SolverSpec(config.solver, Vocabulary())
    if model.language != language:
        raise SettingsError(
            f"The model of training.start_from reads {model.language!r}, and the problems are in "
            f"{language!r}. Unset training.start_from."
        )
    return replace(model.spec, settings=config.solver)


def checked_encoder(config: Config, problems: list[Problem], language: Language) -> Pretrained:
    is_causal = config.solver.name == "lm"
    pretrained = _fetched(config.solver.pretrained, problems, language, causal=is_causal)
    architecture = pretrained.extras["config"]["model_type"]
    if architecture != "bert" and (config.solver.name == "unilm" or config.pretraining.epochs):
        raise SettingsError(
            f"solver.pretrained={pretrained.name} is a {architecture} model. "
            "UniLM and pretraining need one with BERT's own architecture."
        )
    return pretrained
