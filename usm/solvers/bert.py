"""Any Hugging Face encoder under the tree decoder."""

from collections.abc import Sequence

from torch import nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.nn.decoders.tree import TreeDecoder
from usm.nn.encoders.words import Encoding
from usm.nn.precision import backbone_precision
from usm.nn.pretrained.backbone import PretrainedSolver, SubwordReader
from usm.nn.pretrained.masked_bert import read_sources
from usm.nn.vocabulary import Vocabulary


class Bert(PretrainedSolver):
    notation = "prefix"
    writes_school_operators = True

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = _BertEncoder(settings, vocabulary)
        self.decoder = TreeDecoder(settings, vocabulary, settings.hidden_size)


class _BertEncoder(SubwordReader):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        size = settings.hidden_size
        self.resize = nn.Identity() if size == self.width else nn.Linear(self.width, size)

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        embedded, mask, positions = self.read(problems)
        if self.backbone.config.model_type == "bert" and not self.backbone.config.is_decoder:
            states, _ = read_sources(self.backbone, embedded, mask)  # faster: it skips the padding
        else:
            with backbone_precision(embedded):
                output = self.backbone(inputs_embeds=embedded, attention_mask=mask.long())
            states = output.last_hidden_state
        states = self.resize(states.float())
        summary = (states * mask.unsqueeze(2)).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return Encoding(states, mask, summary, positions)
