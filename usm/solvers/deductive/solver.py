"""A BiGRU under the deductive decoder of Jie et al. (2022)."""

from usm.config.settings import SolverSettings
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.vocabulary import Vocabulary
from usm.solvers.deductive.decoder import DeductiveDecoder


class Deductive(EncoderDecoder):
    notation = "postfix"
    writes_school_operators = True

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary)
        self.decoder = DeductiveDecoder(settings, vocabulary)
