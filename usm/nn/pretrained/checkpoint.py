"""Fetches a Hugging Face encoder once, on the driver. Workers and saved models then need no hub."""

import hashlib
import inspect
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from usm.config.start_model import model_folder
from usm.data.text.problem import Language, Problem
from usm.errors import SettingsError
from usm.hashing import fingerprint
from usm.nn.pretrained.subwords import masked_text, tokenizer_from
from usm.storage.location import Files, Location

DEFAULTS = {"en": "google-bert/bert-base-uncased", "zh": "google-bert/bert-base-chinese"}
CAUSAL_DEFAULTS = {"en": "HuggingFaceTB/SmolLM2-135M", "zh": "Qwen/Qwen2.5-0.5B"}
_SPECIAL_TOKENS, _WEIGHTS = "tokenizer_config.json", "model.safetensors"
FILES = ("config.json", "tokenizer.json", _SPECIAL_TOKENS, _WEIGHTS)
RESERVED_POSITIONS = 2  # RoBERTa's first two

_MOST_UNKNOWN = 0.1
_MOST_PIECES = {"en": 1.35, "zh": 1.5}  # for each English word or mark, or Chinese character


@dataclass(frozen=True)
class Pretrained:
    """The four `FILES` of a Hugging Face folder.

    The weights include the masked or causal language-model head, if the architecture has one.
    """

    name: str
    files: Files = field(repr=False)  # hundreds of megabytes

    @cached_property
    def extras(self) -> dict[str, Any]:
        """What a solver needs to be built without the weights."""
        special = json.loads(self.files[_SPECIAL_TOKENS])
        return {
            "config": json.loads(self.files["config.json"]),
            "tokenizer": self.files["tokenizer.json"].decode(),
            "special": {
                name: special.get(f"{name}_token") for name in ("cls", "sep", "mask", "unk")
            },
        }

    @cached_property
    def fingerprint(self) -> str:
        hashed = (self.files[name] for name in FILES if name != _SPECIAL_TOKENS)
        return fingerprint([hashlib.sha256(content).hexdigest() for content in hashed])

    def load_into(self, model: Any) -> None:
        """`model` is the bare encoder, or the encoder with its head."""
        weights = safetensors.torch.load(self.files[_WEIGHTS])
        if model.base_model is model:
            prefix = f"{model.base_model_prefix}."
            weights = {name.removeprefix(prefix): tensor for name, tensor in weights.items()}
        state = model.state_dict(keep_vars=True)
        filled = {id(state[name]) for name in state if name in weights}  # tied ones are stored once
        _refuse_missing(self.name, model, [name for name in state if id(state[name]) not in filled])
        model.load_state_dict(weights, strict=False)


def _refuse_missing(name: str, model: Any, missing: Iterable[str]) -> None:
    """Only the pooler and the language-model head may start at random: no solver reads them."""
    encoder = "" if model.base_model is model else f"{model.base_model_prefix}."
    in_encoder = (weight for weight in missing if weight.startswith(encoder))
    needed = sorted(weight for weight in in_encoder if not weight.startswith(f"{encoder}pooler."))
    if needed:
        raise SettingsError(
            f"The encoder {name} lacks {len(needed)} of its encoder's weights, such as "
            f"{needed[0]}. Give a whole checkpoint, with the config.json that it was saved with."
        )


def transformers() -> Any:
    """Import transformers only when needed, since that takes seconds, and silence its output."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers as library

    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


def configuration(extras: dict[str, Any]) -> Any:
    return transformers().AutoConfig.for_model(**extras["config"])


def fetch_pretrained(name: str | None, language: Language, *, causal: bool = False) -> Pretrained:
    """`name` is a hub name, or the folder or URI of a model or of `usm pretrain`."""
    name = name or (CAUSAL_DEFAULTS if causal else DEFAULTS)[language]
    if not (folder := model_folder(name, FILES[0])):
        return _load(name, 0, causal)
    if not folder.is_local:
        return _download(name, folder, causal)
    changed = max(file.stat().st_mtime_ns for file in Path(folder).iterdir())
    return _load(folder.address, changed, causal)


@lru_cache(maxsize=2)
def _load(name: str, changed: int, causal: bool) -> Pretrained:
    """`changed`, the time of the folder's last change, only keeps the cache from going stale."""
    return Pretrained(name, _convert(name, name, causal)[0])


def _download(name: str, folder: Location, causal: bool) -> Pretrained:
    stored = {file: (folder / file).read() for file in FILES}
    with tempfile.TemporaryDirectory() as scratch:
        Location.of(scratch).write_files(stored)
        converted, absent = _convert(name, scratch, causal)
    if _layout(converted, absent).items() <= _layout(stored, absent).items():
        # Weights that need no conversion keep their bytes, and so their stages keep their keys.
        return Pretrained(name, stored | {_SPECIAL_TOKENS: converted[_SPECIAL_TOKENS]})
    return Pretrained(name, converted)


def _layout(files: Files, without: set[str]) -> dict[str, object]:
    weights = safetensors.torch.load(files[_WEIGHTS])
    return {name: (weights[name].dtype, weights[name].shape) for name in weights.keys() - without}


def _convert(name: str, source: str, causal: bool) -> tuple[Files, set[str]]:
    """Return the files, with weights named as the modules name them, and the missing weights."""
    library = transformers()
    try:
        with torch.random.fork_rng(devices=[]), tempfile.TemporaryDirectory() as folder:
            torch.manual_seed(0)  # for a head that the checkpoint lacks
            config = library.AutoConfig.from_pretrained(source, trust_remote_code=False)
            kind = _model_class(name, config, causal)
            model, report = kind.from_pretrained(
                source,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
            )
            absent = set(report["missing_keys"])
            misshapen = {weight for weight, *_ in report["mismatched_keys"]}
            _refuse_missing(name, model, absent | misshapen)
            # The original format may have old names, such as LayerNorm.gamma, that no module has.
            model.save_pretrained(folder, save_original_format=False)
            tokenizer = library.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            tokenizer.save_pretrained(folder)
            return {file: Path(folder, file).read_bytes() for file in FILES}, absent
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise SettingsError(
                f"{name} brings code of its own, which usm does not run. Name a model whose "
                "architecture is part of transformers."
            ) from error
        raise SettingsError(
            f"The encoder {name} cannot be loaded ({str(error).splitlines()[0][:200]}) "
            "Give the name of an encoder on the Hugging Face hub, or a folder that holds one."
        ) from error


def _model_class(name: str, config: Any, causal: bool) -> Any:
    library = transformers()
    is_masked = type(config) in library.MODEL_FOR_MASKED_LM_MAPPING
    if config.is_encoder_decoder:
        part, defaults = ("a decoder", CAUSAL_DEFAULTS) if causal else ("an encoder", DEFAULTS)
        raise SettingsError(
            f"{name} is an encoder and a decoder ({config.model_type}). "
            f"Name {part} alone, such as {defaults['en']}."
        )
    # A recurrent layer's state does not follow padded prompts and reordered beams.
    layers = getattr(config, "layer_types", None) or ()
    is_recurrent = not {*layers} <= {"full_attention", "sliding_attention", "chunked_attention"}
    is_causal = type(config) in library.MODEL_FOR_CAUSAL_LM_MAPPING and not is_masked
    if causal and (is_recurrent or not is_causal or not _keeps_a_cache(config)):
        raise SettingsError(
            "solver.name=lm needs a causal transformer with a cache of keys and values, and "
            f"{name} is a {config.model_type} model. Name one such as {CAUSAL_DEFAULTS['en']}."
        )
    if causal:
        return library.AutoModelForCausalLM
    return library.AutoModelForMaskedLM if is_masked else library.AutoModel


def _keeps_a_cache(config: Any) -> bool:
    model = transformers().MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    return "cache" in inspect.signature(model.forward).parameters


def check_language(pretrained: Pretrained, problems: Sequence[Problem], language: Language) -> None:
    """Refuse an encoder that lacks the text's tokens, or splits its words into too many."""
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
            f"The encoder {pretrained.name} does not know the problems' language: {unknown:.0%} of "
            f"their tokens are unknown to it, and it makes {len(tokens) / units:.1f} of each word. "
            f"Use another, such as {DEFAULTS[language]}, or {CAUSAL_DEFAULTS[language]} for lm."
        )
