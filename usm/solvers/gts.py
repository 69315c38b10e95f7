"""GTS (Xie and Sun, 2019): a BiGRU under the goal-driven tree decoder.

The BiGRU has `solver.encoder_layers` layers: one by default, and the published two under
`preset=paper`.
"""

from usm.config.settings import SolverSettings
from usm.nn.decoders.tree import TreeDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.vocabulary import Vocabulary


class GTS(EncoderDecoder):
    notation = "prefix"
    writes_school_operators = True

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary)
        self.decoder = TreeDecoder(settings, vocabulary, settings.hidden_size)
