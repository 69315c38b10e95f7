"""A pretrained encoder's input embeddings, as a small solver's first word embeddings."""

from dataclasses import replace

import safetensors.torch
import torch
from torch import Tensor, nn

from usm.data.text.problem import is_quantity
from usm.errors import SettingsError
from usm.nn.encoders.words import WordReader
from usm.nn.pretrained.checkpoint import Pretrained
from usm.nn.pretrained.subwords import tokenizer_from
from usm.nn.spec import SolverSpec, dump_weights
from usm.nn.vocabulary import Vocabulary

_COMMON_TOKENS = 16_000  # a tokenizer numbers its tokens by frequency, more or less


def with_word_vectors(spec: SolverSpec, encoder: Pretrained, seed: int) -> SolverSpec:
    """Add the encoder's common words, and start all words from its embeddings, the rest at random.

    A word that training never meets then still lies near those that mean much the same.
    """
    tokenizer = tokenizer_from(encoder.extras["tokenizer"])
    tokens = tokenizer.decode_batch([[number] for number in range(_COMMON_TOKENS)])
    # A piece of a word, and a Chinese character, decode without the space that begins a word.
    common = [token[1:].lower() for token in tokens if token[:1] == " " and token[1:].isalpha()]
    spec = replace(spec, vocabulary=spec.vocabulary.with_words([common], min_count=1))
    table, first = _input_embeddings(encoder), len(Vocabulary().words)

    def vector(word: str) -> Tensor:
        """A name is one token only with its capital. All quantities start alike."""
        forms = ["0"] if is_quantity(word) else [word, word.capitalize()]
        pieces = (tokenizer.encode(f" {form}", add_special_tokens=False).ids for form in forms)
        return table[min(pieces, key=lambda ids: (len(ids), ids)) or [0]].mean(dim=0)

    vectors = torch.stack([vector(word) for word in spec.vocabulary.words[first:]])
    vectors = _reduced(vectors, spec.settings.embedding_size)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        solver = spec.build()
    for module in solver.modules():
        if isinstance(module, WordReader):
            module.embedding.weight.data[first:, : vectors.shape[1]] = vectors
    return replace(spec, weights=dump_weights(solver))


def _input_embeddings(encoder: Pretrained) -> Tensor:
    for name, weights in safetensors.torch.load(encoder.files["model.safetensors"]).items():
        if name.endswith("word_embeddings.weight"):
            return weights.float()
    raise SettingsError(f"training.word_vectors={encoder.name} is no BERT or RoBERTa. Name one.")


def _reduced(vectors: Tensor, size: int) -> Tensor:
    """Return the first principal components, at the scale of random embeddings."""
    vectors = nn.functional.normalize(vectors - vectors.mean(dim=0), dim=1)
    components: Tensor = vectors @ torch.linalg.eigh(vectors.T @ vectors)[1].flip(1)[:, :size]
    return components / components.std()
