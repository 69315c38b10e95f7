"""Any Hugging Face causal language model, with LoRA or tuned whole.

It reads the problem with a letter for each quantity, and continues with the equation. Each symbol
of an equation is one token, whose input and output vectors start as the model's own for its
spelling. So the grammar can mask any tokenizer's output, and the model's large head is not needed.
"""

from __future__ import annotations

import string
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings, TrainingSettings
from usm.data.text.problem import MAX_QUANTITIES, Problem
from usm.nn.decoders.sequence import SequenceDecoder, State
from usm.nn.encoders.words import Encoding
from usm.nn.layers import Dropout, padded
from usm.nn.precision import backbone_precision
from usm.nn.pretrained.backbone import PretrainedSolver
from usm.nn.pretrained.checkpoint import Pretrained, configuration, transformers
from usm.nn.pretrained.subwords import subwords, tokenizer_from
from usm.nn.solver import Candidate
from usm.nn.vocabulary import END, Vocabulary

_SEARCHED_AT_ONCE = 8  # problems on a CPU, where copying each beam's keys and values is slow


class LanguageModel(PretrainedSolver):
    notation = "prefix"
    decoder: _Continuation

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.decoder = _Continuation(settings, vocabulary)
        self.encoder = self.decoder.read

    def start_from(self, pretrained: Pretrained) -> None:
        pretrained.load_into(whole := _whole_model(self.vocabulary))
        self.decoder.start_from(whole)

    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        size = len(problems) if self.decoder.inputs.is_cuda else _SEARCHED_AT_ONCE
        batches = [problems[start : start + size] for start in range(0, len(problems), size)]
        search = super().search
        return [beam for batch in batches for beam in search(batch, beam_size)]


def spellings(fixed: Sequence[str]) -> list[str]:
    """Return the text that each symbol starts as. A line break begins and ends an equation."""
    letters = string.ascii_uppercase
    slots = (letters[slot % 26] + str(slot // 26 or "") for slot in range(MAX_QUANTITIES))
    return ["\n" if symbol == END else f" {symbol}" for symbol in (*fixed, *slots)]


class _Continuation(SequenceDecoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary, "prefix")
        self._rank = settings.lora_rank
        self._tokenizer = tokenizer_from(vocabulary.extras["tokenizer"])
        self.model = self._adapted(_whole_model(vocabulary).base_model)
        width = self.model.get_input_embeddings().embedding_dim
        self.inputs = nn.Parameter(torch.zeros(self.rules.size, width))
        self.outputs = nn.Parameter(torch.zeros(self.rules.size, width))
        self.dropout = Dropout(settings.dropout)  # most of these models have none of their own

    def learning_rates(self, training: TrainingSettings) -> dict[nn.Parameter, float]:
        """With LoRA the pretrained weights are frozen, and the adapters are new."""
        pretrained = () if self._rank else self.model.parameters()
        return dict.fromkeys(pretrained, training.pretrained_learning_rate)

    @torch.no_grad()
    def start_from(self, whole: Any) -> None:
        for symbol, text in enumerate(spellings(self.symbols.fixed)):
            ids = torch.tensor(self._tokenizer.encode(text, add_special_tokens=False).ids or [0])
            self.inputs[symbol] = whole.get_input_embeddings()(ids).mean(dim=0)
            self.outputs[symbol] = whole.get_output_embeddings().weight[ids].mean(dim=0)
        self.model = self._adapted(whole.base_model)

    def read(self, problems: Sequence[Problem]) -> Encoding:
        """The states are the prompts' embeddings, padded on the left."""
        prompts = [subwords(self._tokenizer, problem) for problem in problems]
        symbols, device = [[-1] * len(prompt.ids) for prompt in prompts], self.inputs.device
        for row, prompt in zip(symbols, prompts, strict=True):
            for symbol, place in enumerate(prompt.quantity_positions, len(self.symbols.fixed)):
                row[place] = symbol
        ids, slots = (
            padded([row[::-1] for row in rows], device, fill=-1).flip(1)
            for rows in ([prompt.ids for prompt in prompts], symbols)
        )
        words = self.model.get_input_embeddings()(ids.clamp(min=0))
        states = torch.where((slots < 0).unsqueeze(2), words, self._embedded(slots.clamp(min=0)))
        positions = padded([prompt.quantity_positions for prompt in prompts], device, fill=-1)
        return Encoding(states, ids >= 0, states[:, -1], positions)

    def begin(self, encoding: Encoding) -> State:
        return encoding.states, encoding.mask

    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """Read prompt and equation in one pass. A search uses `step`, which keeps a cache."""
        embedded, mask = self._appended(previous, *state)
        logits, _ = self._run(embedded, mask, previous.shape[1], cache=None, use_cache=False)
        return logits, (embedded, mask)

    def step(self, latest: Tensor, state: State, rows: Tensor) -> tuple[Tensor, State]:
        """The first step reads the prompts. After it, the state ends with the model's cache."""
        unread, mask = state[:2]
        cache: Any = state[2] if len(state) > 2 else None
        if cache is not None:
            cache.reorder_cache(rows)
        embedded, mask = self._appended(latest, unread[rows], mask[rows])
        logits, cache = self._run(embedded, mask, 1, cache)
        return logits, (embedded[:, :0], mask, cache)

    def _run(
        self, embedded: Tensor, mask: Tensor, last: int, cache: Any, use_cache: bool = True
    ) -> tuple[Tensor, Any]:
        """embedded [rows, new, width], mask [rows, cached + new] -> [rows, last, symbols]."""
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -embedded.shape[1] :]
        with backbone_precision(embedded):
            output = self.model(
                inputs_embeds=self.dropout(embedded),
                attention_mask=mask.long(),
                position_ids=positions,
                cache=cache,
                use_cache=use_cache,
            )
        states = self.dropout(output.last_hidden_state[:, -last:].float())
        return states @ self.outputs.T, output.cache

    def _embedded(self, symbols: Tensor) -> Tensor:
        return nn.functional.embedding(symbols, self.inputs)

    def _appended(self, symbols: Tensor, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        longer = nn.functional.pad(mask, (0, symbols.shape[1]), value=True)
        return torch.cat([embedded, self._embedded(symbols)], dim=1), longer

    def _adapted(self, model: Any) -> Any:
        if not self._rank:
            return model
        import peft

        lora = peft.LoraConfig(r=self._rank, lora_alpha=self._rank, target_modules="all-linear")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft corrects it, for GPT-2
            return peft.inject_adapter_in_model(lora, model)


def _whole_model(vocabulary: Vocabulary) -> Any:
    config = configuration(vocabulary.extras)
    return transformers().AutoModelForCausalLM.from_config(config, dtype=torch.float32)
