"""Fetches a Hugging Face encoder once, on the driver. Workers and saved models then need no hub."""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import safetensors.torch

from usm.data.problem import Language, Problem
from usm.errors import SettingsError
from usm.hashing import fingerprint
from usm.solvers.subwords import masked_text, tokenizer_from
from usm.storage import Files, Location

DEFAULTS = {"en": "google-bert/bert-base-uncased", "zh": "google-bert/bert-base-chinese"}
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")

_MOST_UNKNOWN = 0.1
_MOST_PIECES = {"en": 1.35, "zh": 1.5}  # for each English word or mark, or Chinese character


@dataclass(frozen=True)
class Pretrained:
    """The four `FILES` of a Hugging Face folder.

    The weights are a masked language model's, if it has one.
    """

    name: str
    files: Files

    @cached_property
    def extras(self) -> dict[str, Any]:
        """What a solver needs to be built without the weights."""
        special = json.loads(self.files["tokenizer_config.json"])
        return {
            "config": json.loads(self.files["config.json"]),
            "tokenizer": self.files["tokenizer.json"].decode(),
            "special": {
                name: special.get(f"{name}_token") for name in ("cls", "sep", "mask", "unk")
            },
        }

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            [
                hashlib.sha256(self.files[name]).hexdigest()
                for name in FILES
                if name != "tokenizer_config.json"
            ]
        )

    def load_into(self, model: Any) -> None:
        """`model` is the bare encoder, or the encoder with its head."""
        weights = safetensors.torch.load(self.files["model.safetensors"])
        if model.base_model is model:
            weights = {
                name.removeprefix(f"{model.base_model_prefix}."): each
                for name, each in weights.items()
            }
        model.load_state_dict(
            weights, strict=False
        )  # a pooler or a head may be absent on either side


def transformers() -> Any:
    """Import it late, since that takes seconds, and quietly."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers as library

    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


def configuration(extras: dict[str, Any]) -> Any:
    return transformers().AutoConfig.for_model(**extras["config"])


def fetch_pretrained(name: str | None, language: Language) -> Pretrained:
    """`name` is a hub name, or the folder or URI of a model or of `usm pretrain`."""
    name = name or DEFAULTS[language]
    for folder in (Location.of(name) / "model", Location.of(name)):
        if not folder.is_local and (folder / FILES[0]).exists():
            return Pretrained(name, {each: (folder / each).read() for each in FILES})
        if (folder / FILES[0]).exists():
            return _load(
                str(folder), max(each.stat().st_mtime_ns for each in Path(str(folder)).iterdir())
            )
    return _load(name, 0)


@lru_cache(maxsize=2)
def _load(name: str, changed: int) -> Pretrained:
    library = transformers()
    import torch

    try:
        with torch.random.fork_rng(), tempfile.TemporaryDirectory() as folder:
            torch.manual_seed(0)  # for any weights that the checkpoint lacks
            has_head = (
                type(library.AutoConfig.from_pretrained(name))
                in library.MODEL_FOR_MASKED_LM_MAPPING
            )
            kind = library.AutoModelForMaskedLM if has_head else library.AutoModel
            kind.from_pretrained(name, dtype=torch.float32).save_pretrained(folder)
            library.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
            return Pretrained(name, {each: Path(folder, each).read_bytes() for each in FILES})
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"solver.pretrained={name} cannot be loaded ({str(error).splitlines()[0][:200]}) "
            "Give the name of an encoder on the Hugging Face hub, or a folder that holds one."
        ) from error


def check_language(pretrained: Pretrained, problems: Sequence[Problem], language: Language) -> None:
    """Refuse an encoder that lacks the text's tokens, or shreds its words."""
    tokenizer = tokenizer_from(pretrained.extras["tokenizer"])
    sample = problems[:500]
    texts = [masked_text(problem)[0] for problem in sample]
    tokens = [
        token for text in texts for token in tokenizer.encode(text, add_special_tokens=False).tokens
    ]
    unknown = tokens.count(pretrained.extras["special"]["unk"]) / len(tokens)
    units = (
        sum(map(len, texts)) if language == "zh" else sum(len(problem.words) for problem in sample)
    )
    if unknown > _MOST_UNKNOWN or len(tokens) / units > _MOST_PIECES[language]:
        raise SettingsError(
            f"solver.pretrained={pretrained.name} does not know the "
            f"problems' language: {unknown:.0%} "
            "of their tokens are unknown to it, and it makes "
            f"{len(tokens) / units:.1f} of each word. "
            f"Use another, such as {DEFAULTS[language]}."
        )
