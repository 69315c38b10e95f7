"""The stages that Algorithm 1 calls, bound to one run's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from usm.config.students import student_config
from usm.hashing import derive_seed
from usm.inference.calibration import Calibration
from usm.method.paraphraser.stage import Paraphrasing, prepare_paraphrasing
from usm.method.proposals import with_proposals
from usm.method.pseudo_labels import Scores
from usm.method.scoring import score_pool
from usm.method.selection import Selection, build_strategy, risks, select
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
from usm.method.strategies import ScoredPool, Strategy
from usm.method.student import train_control, train_student
from usm.method.untrained import teacher_spec
from usm.method.weighing import Evidence, Trust


@dataclass(frozen=True)
class Pipeline:
    """What all rounds share is worked out once, when it is first needed.

    `calibration` says how far the teacher is to be believed where it contradicts a proposal.
    """

    inputs: Inputs
    calibration: Calibration = field(default_factory=Calibration)

    @cached_property
    def teacher(self) -> TrainedModel:
        inputs = self.inputs
        epochs = epochs_for(inputs.config.training, 0, inputs.label_counts)
        return train_solver(inputs, "teacher", inputs.key, inputs.start, 0, epochs)

    def score(self, teacher: TrainedModel, number: int) -> Scores:
        paraphraser = self.paraphrasing.spec if self.paraphrasing else None
        return score_pool(self.inputs_of(teacher), teacher, paraphraser, number)

    def select(self, scores: Scores, number: int) -> Selection:
        config, data = self.inputs.config, self.inputs.data
        seed = derive_seed(config.seed, "selection", number)
        texts = partial(data.pool.column, "text")
        pool = ScoredPool(scores.pool, texts, number, config.selection.measure)
        selection = select(pool, config.selection, seed, self._strategy)
        valid_texts = [problem.text for problem in data.valid_problems]
        measure = config.selection.measure
        valid = ScoredPool(scores.valid, valid_texts.copy, number, measure, is_validation=True)
        selection = selection._replace(valid_risks=risks(self._strategy, valid, seed=0))
        if not data.proposals:
            return selection
        accepted = self._evidence(scores).accepted(self.trust)
        return with_proposals(selection, accepted, data.pool, scores)

    def student(
        self, teacher: TrainedModel, scores: Scores, selection: Selection, number: int
    ) -> TrainedModel:
        inputs = self.student_inputs
        is_anew = inputs.config.training.fresh_student or self.inputs_of(teacher) is not inputs
        start = inputs.start if is_anew else teacher.parts.spec
        return train_student(inputs, start, teacher, scores, selection, number)

    def control(self, students: Sequence[TrainedModel]) -> TrainedModel:
        teacher = self.teacher if self.student_inputs is self.inputs else None
        return train_control(self.student_inputs, teacher, students)

    def inputs_of(self, model: TrainedModel) -> Inputs:
        return self.student_inputs if model.round else self.inputs

    @cached_property
    def student_inputs(self) -> Inputs:
        """The same data, as the solver of `student.*` takes it."""
        if not self.inputs.config.student:
            return self.inputs
        config = student_config(self.inputs.config)
        return replace(self.inputs, config=config, untrained=teacher_spec(self.inputs.data, config))

    @cached_property
    def paraphrasing(self) -> Paraphrasing | None:
        is_needed = self.inputs.config.reward.needs_paraphraser
        return prepare_paraphrasing(self.inputs) if is_needed else None

    @cached_property
    def trust(self) -> Trust:
        """Estimate how often proposals are right. A student would only confirm what it learned."""
        return self._evidence(self.score(self.teacher, 1)).trust()

    @cached_property
    def _strategy(self) -> Strategy:
        """A resumed run selects again from the stored scores, which brings its state back."""
        return build_strategy(self.inputs.config.selection)

    def _evidence(self, scores: Scores) -> Evidence:
        return Evidence.of(self.inputs.data.proposals, scores.pool, self.calibration)
