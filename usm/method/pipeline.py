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
from usm.method.selection import Selection, select
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel
from usm.method.strategies import ScoredPool
from usm.method.student import train_control, train_student
from usm.method.teacher import starting_point, train_teacher
from usm.method.untrained import teacher_spec
from usm.method.weighing import Evidence, Trust
from usm.nn.spec import SolverSpec


@dataclass(frozen=True)
class Pipeline:
    """What all rounds share is worked out once, when it is first needed.

    `calibration` is a teacher's, by which proposals are weighed.
    """

    inputs: Inputs
    calibration: Calibration = field(default_factory=Calibration)

    def teacher(self) -> TrainedModel:
        return self._teacher

    def score(self, teacher: TrainedModel, number: int) -> Scores:
        paraphraser = self.paraphrasing.spec if self.paraphrasing else None
        return score_pool(self.inputs_of(teacher), teacher, paraphraser, number)

    def select(self, scores: Scores, number: int) -> Selection:
        config, data = self.inputs.config, self.inputs.data
        seed = derive_seed(config.seed, "selection", number)
        texts = partial(data.pool.column, "text")
        pool = ScoredPool(scores.pool, texts, number, config.selection.measure)
        selection = select(pool, config.selection, seed)
        if not data.proposals:
            return selection
        accepted = self._evidence(scores).accepted(self.trust)
        return with_proposals(selection, accepted, data.pool, scores)

    def student(
        self, teacher: TrainedModel, scores: Scores, selection: Selection, number: int
    ) -> TrainedModel:
        own = self.students
        goes_on = not own.inputs.config.training.fresh_student and (own is self or teacher.round)
        start = teacher.parts.spec if goes_on else own._start
        return train_student(own.inputs, start, teacher, scores, selection, number)

    def control(self, students: Sequence[TrainedModel]) -> TrainedModel:
        own = self.students
        return train_control(
            own.inputs, own._start, self._teacher if own is self else None, students
        )

    def inputs_of(self, model: TrainedModel) -> Inputs:
        return self.students.inputs if model.round else self.inputs

    @cached_property
    def students(self) -> "Pipeline":
        """The same stages for the solver of `student.*`, if there is one."""
        inputs = self.inputs
        if (config := student_config(inputs.config)) is inputs.config:
            return self
        return Pipeline(replace(inputs, config=config, untrained=teacher_spec(inputs.data, config)))

    @cached_property
    def paraphrasing(self) -> Paraphrasing | None:
        is_needed = self.inputs.config.reward.needs_paraphraser
        return prepare_paraphrasing(self.inputs) if is_needed else None

    @cached_property
    def trust(self) -> Trust:
        """By the first teacher, since a student would only confirm what it has learned."""
        return self._evidence(self.score(self._teacher, 1)).trust()

    @cached_property
    def _start(self) -> SolverSpec:
        return starting_point(self.inputs)

    @cached_property
    def _teacher(self) -> TrainedModel:
        return train_teacher(self.inputs, self._start)

    def _evidence(self, scores: Scores) -> Evidence:
        return Evidence.of(self.inputs.data.proposals, scores.pool, self.calibration)
