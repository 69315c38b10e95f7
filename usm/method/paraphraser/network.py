"""The question paraphraser (Eqs. 4 to 6): it rebuilds a question from content and equation."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from usm.data.splits.pool import in_batches
from usm.data.text.phrases import Phrases
from usm.data.text.problem import Language, Problem
from usm.data.text.question import Words, split_question
from usm.equations.notation import Notation, Tokens, from_tokens, leaf_of, to_tokens
from usm.equations.tree import Slot
from usm.errors import EquationError
from usm.nn.decoders.lstm import Attended, AttentionLSTM
from usm.nn.encoders.recurrent import RecurrentStack
from usm.nn.layers import Dropout, Packing, WordEmbedding, padded
from usm.nn.spec import load_weights
from usm.nn.vocabulary import END, PADDING, UNKNOWN, Vocabulary

_OPERATOR_WORDS = {
    "en": {"+": "add", "-": "subtract", "*": "times", "/": "divide", "^": "power"},
    "zh": {"+": "加", "-": "减", "*": "乘", "/": "除以", "^": "次方"},
}
_BATCH_SIZE = 64
_LONGEST_QUESTION = 30  # words


def reversed_quantity_mapping(infix: Tokens, phrases: Phrases, language: Language) -> Words:
    """Put an equation into words. A slot stays beside its phrase, or "apples subtract apples"
    would not show the order."""
    words: list[str] = []
    for token in infix:
        words.append(_OPERATOR_WORDS[language].get(token, token))
        slot = leaf_of(token)
        if isinstance(slot, Slot) and slot.index < len(phrases):
            words += phrases[slot.index]
    return tuple(words)


def paraphrase_pair(
    problem: Problem, phrases: Phrases, equation: Tokens, notation: Notation
) -> tuple[Words, Words]:
    """Return the paraphraser's input, and the question that it should rebuild from it."""
    try:
        infix = to_tokens(from_tokens(equation, notation), "infix")
    except EquationError:
        infix = equation
    content, question = split_question(problem)
    mapped = reversed_quantity_mapping(infix, phrases, problem.language)
    return (*content, END, *mapped), (*question, END)


@dataclass(frozen=True)
class ParaphraserSpec:
    vocabulary: Vocabulary
    embedding_size: int
    hidden_size: int
    dropout: float
    weights: bytes | None = None

    def build(self) -> "Paraphraser":
        paraphraser = Paraphraser(self)
        load_weights(paraphraser, self.weights)
        return paraphraser


class Paraphraser(nn.Module):
    def __init__(self, spec: ParaphraserSpec) -> None:
        super().__init__()
        size, hidden = spec.embedding_size, spec.hidden_size
        word_count = len(spec.vocabulary.words)
        self.vocabulary = spec.vocabulary
        self.embedding = WordEmbedding(word_count, size)
        self.dropout = Dropout(spec.dropout)
        self.encoder = RecurrentStack("lstm", size, hidden, layers=1, dropout=0)
        self.decoder = AttentionLSTM(size, hidden, 2 * hidden, word_count, spec.dropout)

    def log_prob(self, sources: Sequence[Words], questions: Sequence[Words]) -> Tensor:
        """Minus Eq. 6 for each pair: [pairs]."""
        question_ids = self._ids([(END, *question) for question in questions])
        state, text = self._read(sources)
        features, _ = self.decoder.features(self.embedding(question_ids[:, :-1]), state, text)
        # Scoring every word of the vocabulary is the main cost, so padding is spared it.
        wanted = question_ids[:, 1:]
        packing = Packing(wanted.shape, wanted != PADDING)
        log_probs = self.decoder.predict(packing.pack(features)).log_softmax(dim=1)
        chosen = log_probs.gather(1, packing.pack(wanted).unsqueeze(1))
        return packing.unpack(chosen).sum(dim=(1, 2))

    @torch.no_grad()
    def rewards(self, pairs: Sequence[tuple[Words, Words]]) -> list[float]:
        """Return exp(-mean token loss), in (0, 1].

        The paper rewards the loss itself, by which the worst equation would win.
        """
        rewards: dict[tuple[Words, Words], float] = {}
        for batch in in_batches(sorted(pairs, key=lambda pair: len(pair[1])), _BATCH_SIZE):
            sources, questions = zip(*batch, strict=True)
            log_probs = self.log_prob(sources, questions)
            means = log_probs / log_probs.new_tensor([*map(len, questions)])
            rewards |= zip(batch, means.exp().tolist(), strict=True)
        return [rewards[pair] for pair in pairs]

    @torch.no_grad()
    def write(self, source: Words) -> Words:
        """Return the question that comes of taking the likeliest known word each time."""
        (state, text), words = self._read([source]), [END]
        for _ in range(_LONGEST_QUESTION):
            logits, state = self.decoder(self.embedding(self._ids([(words[-1],)])), state, text)
            logits[..., [PADDING, UNKNOWN]] = -torch.inf
            if (word := self.vocabulary.words[int(logits.argmax())]) == END:
                break
            words.append(word)
        return tuple(words[1:])

    def _read(self, sources: Sequence[Words]) -> tuple[tuple[Tensor, Tensor], Attended]:
        """Return the decoder's first state, 2 x [1, rows, hidden], and what it attends to."""
        ids = self._ids(sources)
        embedded = self.dropout(self.embedding(ids))
        states, finals = self.encoder(embedded, [len(source) for source in sources])
        start = finals[1:]  # the backward state at the first word
        return (start, torch.zeros_like(start)), self.decoder.remember(states, ids != PADDING)

    def _ids(self, texts: Sequence[Words]) -> Tensor:
        ids = [self.vocabulary.word_ids(text) for text in texts]
        return padded(ids, self.embedding.weight.device)
