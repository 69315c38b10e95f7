"""Every setting of a run. The defaults here are `preset=default`'s from random weights."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from usm.config.registry import STRATEGIES

STARTER = "starter"
"""Names the shipped model wherever a model's folder goes."""
PAPER_PRESETS = ("paper", "paper-small")


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )


class Options(Section):
    """A plug-in's own settings. Subclass it with pydantic fields, whose values JSON can hold."""


def _listed(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str) else value


_Kind = Literal["question", "order", "distraction", "names"]
_KINDS: list[_Kind] = list(get_args(_Kind))


class DataSettings(Section):
    train: str | None = None
    """Problems with an equation or an answer key. Rows with neither join the pool. Unset: a demo
    corpus."""
    valid: str | None = None
    """The validation file, on which every choice is made. Unset: a share of the labeled rows."""
    test: str | None = None
    """The test file. Its scores are reported, and decide nothing."""
    unlabeled: str | None = None
    """More problems for the pool. Those with an answer key alone are learned from. Equations in
    this file are only used to check pseudo-labels."""
    added: Annotated[list[str], BeforeValidator(_listed)] = []
    """Filled sheets from `usm suggest` or `usm doubts`, or more labeled files. A new problem never
    goes to validation, and one that has a label takes this one."""
    auxiliary: Annotated[list[str], BeforeValidator(_listed)] = []
    """Labeled files from elsewhere: trained on, and never used to choose or to score."""
    auxiliary_operators: int = Field(default=4, ge=1)
    """Most operators in an auxiliary problem's equation. Harder problems are left out."""
    proposed: Annotated[list[str], BeforeValidator(_listed)] = []
    """Files of equations or answers that a machine or a crowd proposed, several for a problem."""
    generated: int = Field(default=0, ge=0, le=100_000)
    """How many problems to draw from usm's corpus of model-written stories, and train on too."""
    variants: int = Field(default=0, ge=0, le=100)
    """Most variants to make of each labeled problem, and train on too. A student without a
    pretrained model gets as many of each pseudo-labeled one."""
    variant_kinds: Annotated[list[_Kind], BeforeValidator(_listed)] = Field(
        default=_KINDS, min_length=1
    )
    """How variants are made: another question, another order, a distracting number, other names."""
    label_ratio: float = Field(default=1.0, gt=0, le=1)
    """Share of `train` that keeps its labels; the rest joins the pool. The demo uses 0.25."""
    equation_ratio: float = Field(default=1.0, ge=0, le=1)
    """Share of the equations in `train` that are kept. The other rows keep their answer alone."""
    valid_share: float = Field(default=0.1, gt=0, le=0.5)
    """Share of the labeled rows held out for validation when `valid` is unset."""
    use_answers: bool = True
    """Learn from rows with an answer key and no equation. `false` puts them in the pool."""
    columns: dict[
        Literal["text", "body", "equation", "answer", "solution", "options", "id"], str
    ] = {}
    """Your column for a role, such as `data.columns.text=Task`."""
    encoding: str | None = None
    """The encoding of the text files, such as `big5`. Unset: detected for each file."""
    decimal_mark: Literal["point", "comma"] | None = None
    """`point` or `comma`, which reads `1.250,5` as 1250.5. Unset: as each file shows it."""
    keys_are: Literal["values", "places_from_0", "places_from_1"] | None = None
    """Whether a multiple-choice key such as 2 is an option's value or its place. Unset: as each
    file shows it."""
    phrases: Literal["auto", "spacy", "neighbours"] = "auto"
    """How a quantity's noun phrase is found. `auto` uses spaCy where its pipeline is installed."""


class SolverSettings(Section):
    name: str = "gts"
    """`gts`, `dns`, `math_en`, `s_aligned`, `group_att`, `graph2tree`, `deductive`, `bert`,
    `unilm`, `lm`, or a plug-in's."""
    options: dict[str, Any] = {}
    """A plug-in solver's own settings, such as `solver.options.reach=2`."""
    pretrained: str | None = None
    """For `bert`, `unilm` and `lm`: a hub name or folder. Unset: BERT base for the language or,
    for `lm`, SmolLM2-135M for English and Qwen2.5-0.5B for Chinese."""
    lora_rank: int = Field(default=16, ge=0, le=1024)
    """For `lm`: the rank of the adapters that are trained. 0 tunes the whole model."""
    features: str | None = None
    """A pretrained encoder, frozen and read once, whose vectors join the word embeddings. `auto`
    is RoBERTa base for English, and BERT base for Chinese."""
    feature_layers: int | None = Field(default=None, ge=1)
    """How many of its layers to run. Unset: all, or eight for `auto`."""
    hidden_size: int = Field(default=128, ge=8, le=8192, multiple_of=8)
    """Width of the hidden layers."""
    embedding_size: int = Field(default=128, ge=1, le=8192)
    """Width of the word embeddings."""
    encoder_layers: int = Field(default=1, ge=1, le=8)
    """Layers of the recurrent encoder in `gts`, `graph2tree`, `dns`, `math_en` and `group_att`."""
    attention_layers: int = Field(default=0, ge=0, le=8)
    """Self-attention layers after the recurrent encoder in `gts` and `deductive`."""
    tree_scores: Literal["dot", "additive"] = "dot"
    """How the tree decoder scores words and operands. `additive` is as published."""
    cues: bool = True
    """Also read a quantity's kind and rank, a word's recurrence, and Chinese characters."""
    word_dropout: float = Field(default=0.1, ge=0, lt=1)
    """Share of the words that training reads as unknown. Not for a pretrained solver."""
    dropout: float = Field(default=0.3, ge=0, lt=1)
    """Dropout in training, and in the passes that measure uncertainty."""
    beam_size: int = Field(default=10, ge=1, le=100)
    """How many equations the beam search keeps. It is K in the paper's Eq. 8."""
    max_length: int = Field(default=30, ge=3, le=200)
    """Most tokens in an equation. A system of equations may have twice as many."""
    min_word_count: int = Field(default=5, ge=1)
    """Rarer words are read as unknown. With `cues`, a word counts once in a problem."""
    min_constant_count: int = Field(default=2, ge=1)
    """How often labeled equations must use a number that their text lacks, or a school operator,
    for it to be learned."""
    decoding_rules: bool = True
    """Keep a solver that writes token by token from writing an ungrammatical equation."""
    significant_numbers: bool = False
    """For `dns`: a classifier decides which numbers get slots."""
    retrieval_threshold: float | None = Field(default=None, ge=0, le=1)
    """For `dns`: above this similarity, take the nearest labeled problem's equation."""
    ensemble: bool = False
    """For `math_en`: add a convolutional network and a Transformer."""


DECODING_ALONE = ("beam_size", "retrieval_threshold")
"""The solver's settings that leave its weights as they are."""
PRETRAINED_SOLVERS = ("bert", "unilm", "lm")
ONLY_FOR = {
    "solver.pretrained": PRETRAINED_SOLVERS,
    "solver.lora_rank": ("lm",),
    "solver.attention_layers": ("gts", "deductive"),
    "pretraining.epochs": ("bert", "unilm"),
    "solver.significant_numbers": ("dns",),
    "solver.retrieval_threshold": ("dns",),
    "solver.ensemble": ("math_en",),
}
"""The settings that other solvers refuse."""


class TrainingSettings(Section):
    start_from: str | None = None
    """A saved model to continue from, whose shape the solver takes, or `null` for random weights.
    Unless you say, it is `starter` wherever that fits the other settings and the language."""
    word_vectors: str | None = None
    """A pretrained encoder whose input embeddings are the solver's first word embeddings, where it
    starts from random weights. `auto` is as for `solver.features`."""
    epochs: int = Field(default=40, ge=1)
    """Passes over the labeled problems."""
    student_epochs: int | None = Field(default=None, ge=1)
    """The same for each student. Unset: `epochs`."""
    least_steps: int = Field(default=0, ge=0)
    """With few labels, epochs are added until each training has this many steps."""
    student_least_steps: int | None = Field(default=None, ge=0)
    """The same for each student. Unset: `least_steps`."""
    key_epoch_factor: float = Field(default=1, ge=1)
    """Answer keys alone are trained for so many times the epochs, and a mix in proportion."""
    most_steps: int = Field(default=18_000, ge=1)
    """With many answer keys, epochs are dropped until a training has no more steps than this, or
    than the equations alone would take."""
    least_pool_passes: int = Field(default=3, ge=0)
    """With a large pool, a student's epochs are added until it passes over its pseudo-labels so
    many times, or `epochs` times if that is less. Up to 100,000 of them count."""
    batch_size: int = Field(default=32, ge=1)
    """Labeled problems in a step, over all workers together."""
    sorted_batches: int = Field(default=1, ge=1)
    """So many batches at a time exchange problems until each has those of like length, which saves
    padding. 1 leaves them random."""
    optimizer: Literal["adam", "muon"] = "adam"
    """`muon` is for the layers' matrices, beside Adam for the rest. It pays in a long training."""
    learning_rate: float = Field(default=4e-3, gt=0)
    """The optimizer's highest rate."""
    embedding_learning_rate: float | None = Field(default=None, gt=0)
    """The same for the embeddings of words and cues, most of which few steps see. Unset:
    `learning_rate`."""
    pretrained_learning_rate: float = Field(default=3e-5, gt=0)
    """The same for a pretrained model's own weights."""
    feature_learning_rate: float | None = Field(default=None, gt=0)
    """The same for the layer that reads `solver.features`. It has so many inputs that, at the
    others' rate, it comes to drown the word embeddings. Unset: `learning_rate`."""
    schedule: Literal["halving", "linear"] = "linear"
    """The rate halves after each quarter of the epochs, or falls in a line to zero."""
    warmup: float = Field(default=0.05, ge=0, lt=1)
    """Share of the steps over which the rate rises."""
    weight_decay: float = Field(default=1e-5, ge=0)
    """Adam's weight decay."""
    mixed_precision: bool = False
    """A solver's training multiplies in bfloat16 on a CPU with AVX-512 BF16, which pays at large
    widths, and in TF32 on a GPU, which is untested. Weights stay float32."""
    unlabeled_batch_ratio: float = Field(default=2.0, gt=0)
    """Selected problems in a student's step, for each labeled one, however large the pool is."""
    unlabeled_weight: float = Field(default=1.0, ge=0)
    """Weight of the selected problems' loss beside the labeled problems'."""
    auxiliary_batch_ratio: float = Field(default=1, gt=0)
    """Auxiliary problems in a step, for each labeled one."""
    auxiliary_weight: float = Field(default=1, ge=0)
    """Weight of their loss beside the labeled problems'."""
    generated_batch_ratio: float = Field(default=1, gt=0)
    """Generated problems in a step, for each labeled one."""
    variant_batch_ratio: float = Field(default=1, gt=0)
    """Variants in a step, for each labeled problem."""
    fresh_student: bool = True
    """Start each student where the first teacher started, instead of from its teacher's weights."""
    student_word_count: int | None = Field(default=10, ge=1)
    """How common a word must be for a student to add it. Unset: `solver.min_word_count`."""

    @property
    def least_steps_of_students(self) -> int:
        return self.least_steps if self.student_least_steps is None else self.student_least_steps


STUDENTS_ALONE = {
    "student_word_count",
    "student_epochs",
    "student_least_steps",
    "least_pool_passes",
    "unlabeled_batch_ratio",
    "unlabeled_weight",
    "fresh_student",
}
"""The training settings that leave the teacher as it is."""


class DecodingSettings(Section):
    plausibility: float = Field(default=1.5, ge=0, le=10)
    """Weight of the prior, learned from the labels, on what answers look like. 0: no prior."""


class SelectionSettings(Section):
    strategy: str = "agreement"
    """Which pseudo-labels a student learns from: `agreement`, `uncertainty`, `confidence`,
    `curriculum`, `random`, `all`, or a plug-in's."""
    options: dict[str, Any] = {}
    """A plug-in strategy's own settings."""
    measure: Literal["relative_variance", "variance"] = "relative_variance"
    """The uncertainty that beta limits: the variance of an equation's probability under MC dropout,
    over its squared mean. `variance` is Eq. 3 as printed, and is low for hopeless equations too."""
    beta_scale: float = Field(default=0.2, ge=0)
    """For `uncertainty`, `curriculum` and `random`: beta is this times the pool's mean
    uncertainty."""
    beta_rule: Literal["scaled", "algorithm1"] = "scaled"
    """`algorithm1` ignores the scale: beta is the mean uncertainty, less 0.01 if above 0.08."""
    share: float = Field(default=0.8, gt=0, le=1)
    """For `agreement`, `confidence` and plug-ins: the share of the pool to keep."""
    passes: int = Field(default=16, ge=2)
    """T, the number of dropout passes. `agreement` and `all` need none."""
    approximate: bool = False
    """Where beta selects: score the pool at a lower precision and, under `measure=variance`, end a
    problem's passes once it is clearly on one side of beta. That is faster, and decides a few
    problems otherwise."""

    @property
    def uses_beta(self) -> bool:
        return bool(STRATEGIES.load(self.strategy).uses_beta)

    @property
    def is_rounded(self) -> bool:
        return self.approximate and self.uses_beta

    @property
    def ends_early(self) -> bool:
        """A few passes give a fair estimate of the mean variance, but not of the relative one.

        A plug-in may read every pass.
        """
        is_built_in = self.strategy in STRATEGIES.built_in
        return self.is_rounded and self.measure == "variance" and is_built_in

    @property
    def passes_every_beam(self) -> bool:
        return bool(STRATEGIES.load(self.strategy).needs_beam_passes)

    @property
    def passes_needed(self) -> int:
        """They cost many times the decoding, so only a strategy that reads them gets any."""
        kind = STRATEGIES.load(self.strategy)
        return self.passes if kind.needs_dropout or kind.needs_beam_passes or kind.uses_beta else 0


class RewardSettings(Section):
    alpha: float = Field(default=0.0, ge=0, le=1)
    """1 is the reward of `reward.name` alone, 0 the grammar reward alone."""
    name: str = "paraphrase"
    """The reward that alpha weighs: `paraphrase`, or a plug-in's."""
    options: dict[str, Any] = {}
    """A plug-in reward's own settings."""
    scale: Literal["matched", "raw"] = "matched"
    """`matched` gives that reward the grammar reward's mean, so that alpha only trades one for
    the other. `raw` leaves it as it is."""
    grammar: Literal["executes", "parses", "paper_rules", "none"] = "executes"
    """What earns the grammar reward. `none` gives it to all: with alpha 0, plain self-training."""
    weighting: Literal["best", "teacher", "uniform"] = "best"
    """Learn the decoded beam alone, or all: by the teacher's probability, or equally (Eq. 8)."""

    @property
    def needs_paraphraser(self) -> bool:
        return self.alpha > 0 and self.name == "paraphrase"


class LossSettings(Section):
    name: str = "pseudo_labels"
    """A student's loss on the selected problems: `pseudo_labels` (Eq. 8), `noisy_student`,
    `fixmatch`, `mean_teacher`, or a plug-in's."""
    options: dict[str, Any] = {}
    """That loss's [own settings](plugins.md#a-loss), such as `loss.options.noise=0.3`."""

    @property
    def beams_searched(self) -> int:
        """Two of the losses make their own labels, by a search at every step."""
        is_searching = self.name in ("fixmatch", "mean_teacher")
        return int(self.options.get("beam_size", 1)) if is_searching else 0


class ParaphraserSettings(Section):
    hidden_size: int | None = Field(default=None, ge=8, le=8192)
    """Width of its LSTMs. Unset: the solver's."""
    epochs: int = Field(default=20, ge=1)
    """Passes over the labeled problems. The epoch with the best validation loss is kept."""


class PretrainingSettings(Section):
    epochs: int = Field(default=0, ge=0)
    """Passes over the problems' texts before the teacher trains. `usm pretrain` uses 10."""
    batch_size: int = Field(default=32, ge=1)
    """Problems in a step, over all workers together."""
    learning_rate: float = Field(default=1e-4, gt=0)
    """Adam's highest rate. It then falls in a line to zero."""
    warmup: float = Field(default=0.1, ge=0, lt=1)
    """Share of the steps over which the rate rises."""
    masked_tokens: bool = True
    """Predict masked tokens, under UniLM's four attention masks."""
    word_structure: bool = True
    """Restore shuffled trigrams."""
    sentence_structure: bool = True
    """Tell the next clause from the previous one and from an unrelated one."""


class ComputeSettings(Section):
    backend: Literal["ray", "inline"] = "ray"
    """`inline` works in this process, without Ray."""
    train_workers: int = Field(default=1, ge=1)
    """Workers that share each batch. More than one run under Ray Train."""
    scoring_actors: int | None = Field(default=None, ge=1)
    """Actors that score the pool. Unset: as many as fit now, up to 16; in a sweep, one."""
    cpus_per_worker: int | None = Field(default=None, ge=1)
    """Threads for each worker. Unset: up to 4, within half the CPUs; in a sweep, one."""
    gpus_per_worker: float | None = Field(default=None, ge=0, le=1)
    """For each worker and actor; fractions allowed. Unset, where torch can use a GPU: 1 for a
    pretrained solver, and a share of one for any other."""
    max_failures: int = Field(default=3, ge=0)
    """Deaths of a worker or actor that one stage survives."""
    wait_minutes: float = Field(default=15, ge=0)
    """How long to wait for a cluster to add the nodes that the work needs."""


class TrackingSettings(Section):
    uri: str | None = None
    """MLflow's address. Unset: `MLFLOW_TRACKING_URI`, else one SQLite file for all local runs."""
    experiment: str = Field(default="usm", min_length=1)
    """MLflow's experiment name."""


class Config(Section):
    preset: Literal["default", "paper", "paper-small", "best", "fast"] = "default"
    """`paper` is the closest workable reading of the paper, and `paper-small` the same method on
    networks that suit a CPU. `best` trains longer and is the most accurate, and `fast` trains
    briefly. Your own settings override any."""
    seed: int = Field(default=0, ge=0)
    """Decides the split, the initial weights, the batches and the dropout masks."""
    rounds: int = Field(default=2, ge=0)
    """Most rounds of self-training. 0 is supervised training alone."""
    promotion: Literal["unless_worse", "better", "always"] = "unless_worse"
    """A student replaces its teacher unless it is clearly worse on validation data, only if it is
    better, or always."""
    control: bool = False
    """Also train without the pool for as many updates, to see whether the pool helped."""
    ceiling: bool = False
    """Also train with the labels that `data.label_ratio` hides, to see how much of their worth
    self-training gained. It decides nothing."""
    calibration_folds: int | None = Field(default=None, ge=0, le=20)
    """Train again without each of so many shares of the labels, to calibrate on them all and to
    find wrong ones. Unset: 3 if there are under 500 validation problems, but 0 in a sweep whose
    objective is not cross-validated."""
    data: DataSettings = Field(default_factory=DataSettings)
    solver: SolverSettings = Field(default_factory=SolverSettings)
    student: dict[str, Any] = {}
    """Any `solver.*` key for the students alone, such as `student.hidden_size=64`. The model that
    you get is then always a student."""
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    decoding: DecodingSettings = Field(default_factory=DecodingSettings)
    selection: SelectionSettings = Field(default_factory=SelectionSettings)
    reward: RewardSettings = Field(default_factory=RewardSettings)
    loss: LossSettings = Field(default_factory=LossSettings)
    paraphraser: ParaphraserSettings = Field(default_factory=ParaphraserSettings)
    pretraining: PretrainingSettings = Field(default_factory=PretrainingSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)
    tracking: TrackingSettings = Field(default_factory=TrackingSettings)
    _given: tuple[str, ...] = ()

    @property
    def given(self) -> list[str]:
        """The keys of the settings that the user named. A preset or a default set the others."""
        return list(self._given)

    def with_given(self, keys: Iterable[str]) -> Self:
        config = self.model_copy()
        config._given = tuple(sorted(set(keys)))
        return config

    def changed(self, changes: Mapping[str, object]) -> Self:
        """Return a copy with these values, by dotted key. They are not validated."""
        config = self
        for key, value in changes.items():
            section, _, name = key.rpartition(".")
            if section:
                name, value = section, getattr(config, section).model_copy(update={name: value})
            config = config.model_copy(update={name: value})
        return config

    def __eq__(self, other: object) -> bool:
        """Compare the values alone, whoever named them."""
        return isinstance(other, Config) and vars(self) == vars(other)
