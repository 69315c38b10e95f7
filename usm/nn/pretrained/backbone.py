"""What the solvers on a pretrained encoder share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn

from usm.config.settings import SolverSettings, TrainingSettings
from usm.data.text.problem import MAX_QUANTITIES, Problem
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.layers import padded
from usm.nn.pretrained.checkpoint import RESERVED_POSITIONS, Pretrained, configuration, transformers
from usm.nn.pretrained.subwords import subwords, tokenizer_from
from usm.nn.vocabulary import Vocabulary


class SubwordBatch(NamedTuple):
    embedded: Tensor  # [problems, subwords, width]
    mask: Tensor  # [problems, subwords]
    quantity_positions: Tensor  # [problems, quantities]


class SubwordReader(nn.Module):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.backbone: Any = transformers().AutoModel.from_config(configuration(vocabulary.extras))
        self.tokenizer = tokenizer_from(vocabulary.extras["tokenizer"])
        self.width: int = self.backbone.config.hidden_size
        # Added to the one number token, to tell the first quantity from the second.
        self.slots = nn.Embedding(
            MAX_QUANTITIES, self.backbone.get_input_embeddings().embedding_dim
        )
        nn.init.normal_(self.slots.weight, std=0.02)

    def learning_rates(self, training: TrainingSettings) -> dict[nn.Parameter, float]:
        """Pretrained weights need a lower learning rate than new ones."""
        return dict.fromkeys(self.backbone.parameters(), training.pretrained_learning_rate)

    def read(self, problems: Sequence[Problem]) -> SubwordBatch:
        texts = [subwords(self.tokenizer, problem) for problem in problems]
        ids = padded([text.ids for text in texts], self.slots.weight.device, fill=-1)
        positions = padded([text.quantity_positions for text in texts], ids.device, fill=-1)
        rows, slots = (positions >= 0).nonzero(as_tuple=True)
        embedded = self.backbone.get_input_embeddings()(ids.clamp(min=0))
        embedded = embedded.index_put(
            (rows, positions[rows, slots]), self.slots(slots), accumulate=True
        )
        return SubwordBatch(embedded, ids >= 0, positions)


class PretrainedSolver(EncoderDecoder):
    is_pretrained = True
    encoder: Any

    @classmethod
    def refusal(
        cls, settings: SolverSettings, vocabulary: Vocabulary, problem: Problem
    ) -> str | None:
        positions = vocabulary.extras["config"].get("max_position_embeddings", 512)
        room = positions - RESERVED_POSITIONS - settings.max_length
        length = len(subwords(tokenizer_from(vocabulary.extras["tokenizer"]), problem).ids)
        return "the text is longer than the pretrained encoder can read" if length > room else None

    def start_from(self, pretrained: Pretrained) -> None:
        pretrained.load_into(self.encoder.backbone)
