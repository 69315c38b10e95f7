import json
import os
import re

import pytest
import torch
from hypothesis import settings

from benchmarks.gpu import tiny_model
from tests.support import CHINESE, SHARED, TINY, generated

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test reaches the user's MLflow or Ray, and none reports anything."""
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
        os.environ.pop(name, None)
    os.environ.update(
        XDG_DATA_HOME=str(tmp_path_factory.mktemp("data-home")),
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_MODEL_CATALOG_URI="",
        HF_HUB_OFFLINE="1",
        AWS_EC2_METADATA_DISABLED="true",
    )


@pytest.fixture(autouse=True)
def seeded():
    """A network's random weights must not depend on which tests ran before."""
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def public_data():
    if not SHARED.exists():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Settings for a run of a few seconds on generated problems."""
    folder = tmp_path_factory.mktemp("problems")
    # One operator and no distracting number, so that even this model gets some right.
    rows = [row for row in generated(1000) if len(re.findall("[0-9]+", row["text"])) == 2][:260]
    for name, part in {"train": rows[:200], "valid": rows[200:230], "test": rows[230:]}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in part))
    return TINY | {
        f"data.{name}": str(folder / f"{name}.jsonl") for name in ("train", "valid", "test")
    }


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights, which knows the tests' English and Chinese."""
    return tiny_model(tmp_path_factory.mktemp("encoder"), signs="".join(CHINESE))


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    """The same of a tiny Llama. Weights of the usual size would leave LoRA too little to steer."""
    return tiny_model(
        tmp_path_factory.mktemp("lm"), "llama", "".join(CHINESE), initializer_range=0.1
    )
