"""The run that makes a starter: usm's own corpus, and none of the user's problems."""

from collections.abc import Sequence

import safetensors.torch

from usm.config.dotted import Flat
from usm.config.loading import given_settings
from usm.config.start_model import STARTER_SHAPE
from usm.data.corpora.story_corpus import questions
from usm.data.rows.writing import write_table
from usm.data.text.problem import Language
from usm.inference.export import exported
from usm.inference.model_files import pack_model, read_model
from usm.inference.plausibility import Prior
from usm.storage.location import Location
from usm.storage.output import Output

_RECIPE: Flat = STARTER_SHAPE | {
    "rounds": 0,
    "calibration_folds": 0,  # it has about a thousand validation problems, or more
    "compute.backend": "inline",
    "solver.dropout": 0.15,
    "solver.beam_size": 5,
    "solver.min_word_count": 3,
    "solver.min_constant_count": 40,
    "training.start_from": None,
    "training.word_vectors": "auto",
    "training.batch_size": 64,
    "training.sorted_batches": 16,
    "training.optimizer": "muon",
    "training.learning_rate": 3e-3,
    "training.weight_decay": 0,  # under Adam it would erase the words that the corpus lacks
    "training.mixed_precision": True,
}
_EPOCHS: dict[Language, int] = {"en": 12, "zh": 16}
_LEAST_PRIOR_WEIGHT = 0.02  # most traits weigh less, and would take up half a megabyte


def starter_settings(language: Language, overrides: Sequence[str], folder: Output) -> Flat:
    """Write the corpus into `folder`, unless `data.train` names other problems."""
    given = given_settings(_RECIPE | {"training.epochs": _EPOCHS[language]}, overrides)
    if given.get("data.train"):
        return given
    files = {}
    for role, is_held_out in (("train", False), ("valid", True)):
        rows = [
            {"id": question.id, "text": question.text, "equation": question.equation}
            for question in questions(language)
            if question.is_held_out == is_held_out
            # Systems are few and take longer to learn, so each is in an epoch twice.
            for _ in range(2 if "=" in question.equation and not is_held_out else 1)
        ]
        write_table(folder / f"{role}.jsonl", rows)
        files[f"data.{role}"] = (folder / f"{role}.jsonl").address
    return files | given


def write_halved(run: Location, folder: Location) -> None:
    """Write the run's model with its weights in float16 and its graphs, as the package holds it."""
    model = read_model(run)
    state = safetensors.torch.load(model.spec.weights or b"")
    weights = safetensors.torch.save({name: tensor.half() for name, tensor in state.items()})
    traits = model.prior.weights.items()
    prior = Prior({trait: weight for trait, weight in traits if abs(weight) >= _LEAST_PRIOR_WEIGHT})
    halved = model._replace(spec=model.spec.trained(weights), prior=prior)
    folder.write_files(pack_model(exported(halved)))
