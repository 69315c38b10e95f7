import json
import os
import re
import string
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from tests.support import CHINESE, SHARED, TINY, generated
from usm.data.corpora.demo import demo_datasets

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
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    words = {word for row in demo_datasets()["train"].rows for word in row.problem.words}
    signs = {*string.ascii_lowercase, *string.digits, *string.punctuation, *"".join(CHINESE)}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | signs)]
    folder = Path(tmp_path_factory.mktemp("encoder"))
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 160}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=2, num_attention_heads=2, **sizes)
    BertForMaskedLM(config).save_pretrained(folder)
    return str(folder)
