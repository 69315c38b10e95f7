"""The stages that Algorithm 1 calls, bound to one branch's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from usm.config.registry import STRATEGIES
from usm.hashing import derive_seed
from usm.inference.calibration import Calibration
from usm.method.branches import Branch, Training, controls_of
from usm.method.paraphraser.stage import Paraphrasing, prepare_paraphrasing
from usm.method.pseudo_labels import Scores
from usm.method.scoring import score_pool
from usm.method.selection import Selection, risks, select
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import control_key
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel, train_solver
from usm.method.strategies import ScoredPool, Strategy
from usm.method.student import train_student
from usm.method.untrained import teacher_spec
from usm.method.weighing import Evidence, Trust, with_equations
from usm.nn.spec import SolverSpec


@dataclass(frozen=True)
class Pipeline:
    """What all rounds share is worked out once, when it is first needed.

    `student_inputs` are the same data, as the solver of `student.*` takes it. `calibration` says
    how far the teacher is to be believed where it contradicts a proposal.
    """

    inputs: Inputs
    student_inputs: Inputs
    calibration: Calibration

    @cached_property
    def teacher(self) -> TrainedModel:
        inputs = self.inputs
        training = Training(inputs.branch, len(inputs.labeled))
        return train_solver(inputs, training, inputs.teacher_stage, inputs.start)

    def score(self, teacher: TrainedModel, number: int) -> Scores:
        paraphraser = self.paraphrasing.spec if self.paraphrasing else None
        return score_pool(self.inputs_of(teacher), teacher, paraphraser, number)

    def select(self, scores: Scores, number: int) -> Selection:
        config, data = self.inputs.config, self.inputs.data
        seed, measure = derive_seed(config.seed, "selection", number), config.selection.measure
        pool = ScoredPool(scores.pool, partial(data.pool.column, "text"), number, measure)
        selection = select(pool, config.selection, seed, self._strategy)
        valid_texts = [problem.text for problem in data.valid_problems]
        valid = ScoredPool(scores.valid, valid_texts.copy, number, measure, is_validation=True)
        selection = selection._replace(valid_risks=risks(self._strategy, valid, seed=0))
        if not data.proposals:
            return selection
        accepted = with_equations(self._evidence(scores).accepted(self.trust), data.pool, scores)
        chosen = np.union1d(selection.chosen, np.fromiter(accepted, np.int64))
        return selection._replace(chosen=chosen, accepted=accepted)

    def student(
        self, teacher: TrainedModel, scores: Scores, selection: Selection, number: int
    ) -> TrainedModel:
        inputs = self.student_inputs
        is_anew = inputs.config.training.fresh_student or self.inputs_of(teacher) is not inputs
        start = inputs.start if is_anew else teacher.parts.spec
        return train_student(inputs, start, teacher, scores, selection, number)

    def control(self, students: Sequence[TrainedModel]) -> TrainedModel:
        """Train as these students were trained, but without the pool."""
        inputs = self.student_inputs
        model = self.teacher if inputs is self.inputs else None
        for training in controls_of([student.training for student in students]):
            stage = control_key(training, model.stage if model else inputs.teacher_stage)
            is_anew = inputs.config.training.fresh_student
            start = model.parts.spec if model and not is_anew else inputs.start
            model = train_solver(inputs, training, stage, start)
        assert model is not None
        return model

    def inputs_of(self, model: TrainedModel) -> Inputs:
        return self.student_inputs if model.round else self.inputs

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
        settings = self.inputs.config.selection
        return cast(Strategy, STRATEGIES.build(settings.strategy, settings.options))

    def _evidence(self, scores: Scores) -> Evidence:
        return Evidence.of(self.inputs.data.proposals, scores.pool, self.calibration)


def start_pipeline(
    branch: Branch, untrained: SolverSpec, runner: StageRunner, calibration: Calibration | None
) -> Pipeline:
    inputs = student_inputs = Inputs.gather(branch, untrained, runner)
    if branch.rounds and branch.config.student:
        students = branch.of_students
        student_inputs = Inputs.gather(students, teacher_spec(branch.data, students.config), runner)
    return Pipeline(inputs, student_inputs, calibration or Calibration())
