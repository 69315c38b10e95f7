"""The teacher before it is trained: its vocabulary, encoder, examples and stage's name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from usm.config.registry import SOLVERS
from usm.config.settings import DECODING_ALONE, STUDENTS_ALONE, Config, SolverSettings
from usm.data.phrases import phrase_source
from usm.data.problem import Example, Language, Problem
from usm.data.splits import TrainingData
from usm.errors import DataError, SettingsError
from usm.method.pretraining.stage import pretraining_stage
from usm.nn.pretrained import Pretrained, check_language, fetch_pretrained
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary, frequent_constants
from usm.stages.keys import keyed, stage_name
from usm.training.job import TrainingExample


def teacher_spec(data: TrainingData, config: Config) -> SolverSpec:
    """Words and constants come from the labeled problems alone."""
    settings, problems = config.solver, [example.problem for example in data.labeled]
    vocabulary = Vocabulary(constants=frequent_constants(data.labeled, settings.min_constant_count))
    spec = SolverSpec(settings, vocabulary)
    if spec.kind.is_pretrained:
        pretrained = checked_encoder(config, problems, data.language)
        return SolverSpec(
            settings, replace(vocabulary, extras=pretrained.extras), pretrained=pretrained
        )
    learnable = [example for example in data.labeled if not spec.obstacle(example)]
    extras = spec.kind.extras(
        settings, learnable, phrase_source(config.data.phrases, data.language)
    )
    return SolverSpec(settings, replace(vocabulary, extras=extras)).reading(problems)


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
    defaults = {name: getattr(SolverSettings(), name) for name in (*DECODING_ALONE, "pretrained")}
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
    settings = (keyed(config.solver), keyed(config.training, without=STUDENTS_ALONE))
    inputs = (data.labeled_fingerprint, start, settings, config.seed, config.compute.train_workers)
    plugin = SOLVERS.source_hash(config.solver.name)
    return stage_name("teacher", *inputs, *filter(None, [plugin]))
