"""A pretrained encoder arrives whole, however its checkpoint is spelt and wherever it lies."""

import hashlib
import json
import shutil
import uuid
from pathlib import Path

import pytest
import safetensors.torch
import torch

from tests.support import generated, overrides, split_of, usm_command
from usm.config.loading import load_config
from usm.config.settings import PretrainingSettings
from usm.errors import SettingsError
from usm.hashing import fingerprint
from usm.method.pretraining.stage import Pretrainer
from usm.method.untrained import teacher_spec
from usm.nn.pretrained.checkpoint import (
    FILES,
    Pretrained,
    configuration,
    fetch_pretrained,
    transformers,
)
from usm.storage.location import Location

IDS = torch.tensor([[2, 30, 41, 17, 52, 3]])
LOST = "encoder.layer.1.output.LayerNorm.bias"


def old_names(weights):
    return {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in weights.items()
    }


def headless(weights):
    return {name: tensor for name, tensor in weights.items() if name.startswith("bert.")}


def bare(weights):
    return {name.removeprefix("bert."): tensor for name, tensor in headless(weights).items()}


@pytest.fixture
def checkpoint(encoder, tmp_path):
    """Write the tiny BERT with changes. Its norms are moved, so that a lost one shows."""

    def write(change=dict):
        folder = shutil.copytree(encoder, tmp_path / uuid.uuid4().hex)
        generator = torch.Generator().manual_seed(0)
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        moved = {
            name: tensor + 0.3 * torch.randn(tensor.shape, generator=generator)
            for name, tensor in sorted(weights.items())
        }
        safetensors.torch.save_file(change(moved), folder / "model.safetensors", {"format": "pt"})
        return folder

    return write


def as_uri(folder):
    uri = Location.of(f"memory://{folder.name}")
    uri.write_files(files_of(folder))
    return str(uri)


def files_of(folder):
    return {name: Path(folder, name).read_bytes() for name in FILES}


@pytest.fixture(params=["folder", "uri", "hub"])
def place(request, tmp_path, monkeypatch):
    """Give a checkpoint each kind of name that `solver.pretrained` takes."""

    def in_the_hubs_cache(folder):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        repository, commit = tmp_path / "hub" / f"models--tests--{folder.name}", "0" * 40
        shutil.copytree(folder, repository / "snapshots" / commit)
        Location.of(repository / "refs" / "main").write(commit)
        return f"tests/{folder.name}"

    return {"folder": str, "uri": as_uri, "hub": in_the_hubs_cache}[request.param]


def solvers_encoder(name, solver="bert"):
    config = load_config({"solver.name": solver, "solver.pretrained": name})
    data = split_of(config.data, train=generated(20)).training
    return teacher_spec(data, config).build().eval().encoder.backbone


def assert_same_states(ours, folder):
    reference = transformers().AutoModel.from_pretrained(folder)
    torch.testing.assert_close(ours(IDS).last_hidden_state, reference(IDS).last_hidden_state)


@pytest.mark.parametrize("change", [old_names, headless, bare])
def test_solvers_and_pretraining_start_from_what_transformers_loads(change, checkpoint, place):
    folder = checkpoint(change)
    name = place(folder)
    for solver in ("bert", "unilm"):
        assert_same_states(solvers_encoder(name, solver), folder)
    ours = Pretrainer(fetch_pretrained(name, "en"), PretrainingSettings(), []).model.eval()
    assert_same_states(ours.base_model, folder)
    if change is old_names:
        reference = transformers().AutoModelForMaskedLM.from_pretrained(folder)
        torch.testing.assert_close(ours(IDS).logits, reference(IDS).logits)


@pytest.mark.slow
def test_usm_pretrain_continues_from_old_names_and_its_output_loads_whole(checkpoint, tmp_path):
    folder = checkpoint(old_names)
    (tmp_path / "texts.txt").write_text("\n".join(row["text"] for row in generated(8)))
    settings = {
        "solver.pretrained": folder,
        "data.unlabeled": tmp_path / "texts.txt",
        "compute.backend": "inline",
        "pretraining.epochs": 1,
        "pretraining.learning_rate": "0.000000001",  # so that it ends where it began
    }
    assert usm_command("pretrain", *overrides(settings), "--out", tmp_path / "out").code == 0
    for name in (str(tmp_path / "out"), as_uri(tmp_path / "out" / "model")):
        assert_same_states(solvers_encoder(name), folder)


@pytest.mark.parametrize("replacement", [{}, {f"bert.{LOST}": torch.zeros(3)}])
def test_a_checkpoint_that_lacks_an_encoders_weight_is_refused(replacement, checkpoint, place):
    def damaged(weights):
        del weights[f"bert.{LOST}"]
        return weights | replacement

    name = place(checkpoint(damaged))
    with pytest.raises(SettingsError, match=f"{name} lacks 1 .*{LOST}"):
        fetch_pretrained(name, "en")


def test_a_truncated_checkpoint_is_refused(checkpoint, place):
    weights = checkpoint() / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(SettingsError, match="cannot be loaded"):
        fetch_pretrained(place(weights.parent), "en")


@pytest.mark.parametrize("kind", ["AutoModel", "AutoModelForMaskedLM"])
def test_weights_that_reach_no_module_are_not_dropped_in_silence(kind, checkpoint):
    unconverted = Pretrained("old", files_of(checkpoint(old_names)))
    model = getattr(transformers(), kind).from_config(configuration(unconverted.extras))
    with pytest.raises(SettingsError, match=r"lacks 10 .*LayerNorm"):
        unconverted.load_into(model)


def test_a_checkpoint_behind_a_uri_need_not_name_its_special_tokens(checkpoint):
    folder = checkpoint()
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    assert fetch_pretrained(as_uri(folder), "en").extras["special"]["mask"] == "[MASK]"


@pytest.mark.parametrize(
    ("change", "where", "is_kept"),
    [
        (dict, str, True),
        (dict, as_uri, True),
        (headless, str, True),
        (headless, as_uri, True),
        (bare, str, True),
        (bare, as_uri, False),  # pretraining found none of its weights
        (old_names, str, False),
        (old_names, as_uri, False),
    ],
)
def test_only_a_checkpoint_that_lost_weights_in_version_0_1_has_new_stage_keys(
    change, where, is_kept, checkpoint, tmp_path
):
    """That version hashed a URI's files as they lay, and a folder's as transformers saves them."""
    folder = hashed = checkpoint(change)
    if where is str:
        hashed, library = tmp_path / "saved", transformers()
        torch.manual_seed(0)
        library.AutoModelForMaskedLM.from_pretrained(folder).save_pretrained(hashed)
        library.AutoTokenizer.from_pretrained(folder).save_pretrained(hashed)
    names = ("config.json", "tokenizer.json", "model.safetensors")
    before = fingerprint([hashlib.sha256(files_of(hashed)[name]).hexdigest() for name in names])
    assert (fetch_pretrained(where(folder), "en").fingerprint == before) == is_kept
