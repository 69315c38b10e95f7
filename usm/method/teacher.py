"""The stage that trains the first teacher, and the one that gives every training its start."""

from dataclasses import replace

from usm.method.keys import teacher_key
from usm.method.pretraining.stage import pretrain
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
from usm.nn.spec import SolverSpec


def starting_point(inputs: Inputs) -> SolverSpec:
    """Return the solver after any pretraining, before it has seen a label."""
    config, data, start = inputs.config, inputs.data, inputs.solver
    if start.pretrained and config.pretraining.epochs:
        pretrained = pretrain(start.pretrained, data.corpus, config, inputs.runner)
        start = replace(start, pretrained=pretrained)
    return start


def train_teacher(inputs: Inputs, start: SolverSpec) -> TrainedModel:
    stage = teacher_key(inputs.config, inputs.data, inputs.untrained)
    epochs = epochs_for(inputs.config.training, 0, inputs.label_counts)
    return train_solver(inputs, "teacher", stage, start, 0, epochs)
