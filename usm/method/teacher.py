"""The stages that train the first teacher, and those that give every training its start."""

from dataclasses import replace
from itertools import chain

from usm.config.settings import TrainingSettings
from usm.method.keys import outside_key, teacher_key
from usm.method.pretraining.stage import pretrain
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
from usm.method.untrained import grown, outside_spec
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingJob


def starting_point(inputs: Inputs) -> SolverSpec:
    """Return the solver after any pretraining and outside data, before it has seen a label."""
    config, data, start = inputs.config, inputs.data, inputs.solver
    if start.pretrained and config.pretraining.epochs:
        pretrained = pretrain(start.pretrained, data.corpus, config, inputs.runner)
        start = replace(start, pretrained=pretrained)
    if config.training.outside_epochs and data.outside:
        start = grown(_outside_model(inputs, start), inputs.taught, data.streams.values())
    return start


def train_teacher(inputs: Inputs, start: SolverSpec) -> TrainedModel:
    stage = teacher_key(inputs.config, inputs.data, inputs.untrained)
    epochs = epochs_for(inputs.config.training, 0, inputs.label_counts)
    return train_solver(inputs, "teacher", stage, start, 0, epochs)


def _outside_model(inputs: Inputs, untrained: SolverSpec) -> SolverSpec:
    """Train on the auxiliary and generated problems alone."""
    config, data = inputs.config, inputs.data
    start, training = outside_spec(untrained, data, config), _outside_settings(config.training)
    examples = inputs.examples(list(chain(*data.outside.values())), start)
    job = TrainingJob(start.light.build, training, 0, examples, [], [])
    files = inputs.runner.train(outside_key(config, data, start, training), "outside model", job)
    return start.trained(files["weights.safetensors"])


def _outside_settings(training: TrainingSettings) -> TrainingSettings:
    """Leave out all that those passes do not use, so that more runs share them."""
    shared = {"batch_size", "schedule", "warmup", "weight_decay", "mixed_precision"}
    shared |= {"pretrained_learning_rate", "feature_learning_rate"}
    return TrainingSettings(
        epochs=training.outside_epochs,
        learning_rate=training.outside_learning_rate or training.learning_rate,
        **training.model_dump(include=shared),
    )
