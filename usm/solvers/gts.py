"""GTS (Xie and Sun, 2019): a two-layer BiGRU under the goal-driven tree decoder."""

from usm.settings import SolverSettings
from usm.solvers.encoder_decoder import EncoderDecoder
from usm.solvers.encoders import RecurrentEncoder
from usm.solvers.tree_decoder import TreeDecoder
from usm.solvers.vocabulary import Vocabulary


class GTS(EncoderDecoder):
    notation = "prefix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary)
        self.decoder = TreeDecoder(settings, vocabulary, settings.hidden_size)
