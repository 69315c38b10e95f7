"""The settings that make a long training from random weights quick."""

import pytest

from tests.support import small_job
from usm.config.loading import fitted_to_labels, load_config
from usm.config.presets import MANY_LABELS
from usm.training.optimizer import make_optimizer

RANDOM = {"training.start_from": None}


def test_many_labels_change_only_the_defaults_that_the_user_left():
    config = load_config(RANDOM | {"training.epochs": 40})
    assert fitted_to_labels(config, MANY_LABELS - 1) == config
    fitted = fitted_to_labels(config, MANY_LABELS)
    assert (fitted.training.epochs, fitted.training.batch_size) == (40, 64)
    assert fitted.given == config.given


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "paper"},
        RANDOM | {"preset": "best"},
        RANDOM | {"solver.name": "deductive"},
        RANDOM | {"student.name": "dns"},
        RANDOM | {"training.word_vectors": "auto"},
    ],
)
def test_many_labels_leave_other_recipes_alone(settings):
    config = load_config(settings)
    assert fitted_to_labels(config, 100_000) == config


def test_the_embeddings_of_words_and_cues_alone_take_their_rate():
    job = small_job(dropout=0, epochs=1)
    model, settings = job.build(), job.settings.model_copy(update={"embedding_learning_rate": 0.5})
    groups = make_optimizer(model, settings).param_groups
    (quick,) = (set(group["params"]) for group in groups if group["highest"] == 0.5)
    assert quick == {model.encoder.embedding.weight, model.encoder.cues.weight}
