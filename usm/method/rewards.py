"""Turns scored beams into what the student learns from them: Eqs. 7 and 8."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

from usm.config.registry import REWARDS
from usm.config.settings import Options, RewardSettings
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, as_number
from usm.equations.grammar import follows_paper_rules, is_grammatical
from usm.equations.notation import Notation, Tokens, from_tokens
from usm.equations.solving import answer_of
from usm.errors import EquationError, SettingsError
from usm.method.pseudo_labels import PseudoLabel
from usm.training.job import TrainingExample

_LEAST_ODDS = 0.01  # of a beam, against the likeliest one


class Beam(NamedTuple):
    """One of the teacher's equations for a selected problem."""

    problem: Problem
    tokens: Tokens
    notation: Notation
    log_prob: float
    paraphrase_reward: float  # private

    @property
    def answer(self) -> Answer | None:
        try:
            return answer_of(from_tokens(self.tokens, self.notation), self.problem.values)
        except EquationError:
            return None

    @property
    def value(self) -> Fraction | None:
        """The answer, if it is one number."""
        return None if (answer := self.answer) is None else as_number(answer)


class Reward(ABC):
    Options: ClassVar[type[Options]] = Options

    def __init__(self, options: Any) -> None:
        self.options = options

    @abstractmethod
    def reward(self, beam: Beam) -> float:
        """Return a number of 0 or more: how much the student should learn of this equation."""


class Paraphrase(Reward):
    def reward(self, beam: Beam) -> float:
        return beam.paraphrase_reward


def grammar_reward(beam: Beam, rule: str) -> float:
    """Eq. 7: 1 for a valid equation, else 0."""
    if rule == "paper_rules":
        return float(follows_paper_rules(beam.tokens, beam.notation))
    if rule == "parses":
        return float(is_grammatical(beam.tokens, beam.notation, len(beam.problem.quantities)))
    return float(rule == "none" or beam.answer is not None)


class _Term(NamedTuple):
    tokens: Tokens
    share: float
    grammar: float
    other: float


def pseudo_examples(
    scored: Iterable[tuple[Problem, PseudoLabel]], notation: Notation, settings: RewardSettings
) -> list[TrainingExample]:
    """Eq. 8 as a weighted cross-entropy: the loss is -sum_k q_k R_k log P_student(y_k | x).

    q is the teacher's probability, renormalised over the beam. The paper's last line drops it,
    which is right for samples but spreads the student over five mostly wrong beams.
    """
    reward, alpha = REWARDS.build(settings.name, settings.options), settings.alpha
    terms = [
        (problem, _terms(problem, score, notation, reward, settings)) for problem, score in scored
    ]
    scale = 1.0
    if settings.scale == "matched":
        scale = _matching_scale([term for _, beams in terms for term in beams])
    return [
        TrainingExample(
            problem,
            tuple(term.tokens for term in beams),
            tuple(
                term.share * (alpha * scale * term.other + (1 - alpha) * term.grammar)
                for term in beams
            ),
            length=sum(term.share * len(term.tokens) for term in beams),
        )
        for problem, beams in terms
    ]


def _terms(
    problem: Problem,
    score: PseudoLabel,
    notation: Notation,
    reward: Reward,
    settings: RewardSettings,
) -> list[_Term]:
    terms = []
    for at, share in _beam_shares(score, settings.weighting).items():
        tokens, paraphrase = score.equations[at], score.paraphrase_rewards[at]
        beam = Beam(problem, tokens, notation, score.log_probs[at], paraphrase)
        other = float(reward.reward(beam)) if settings.alpha else 0.0
        if not 0 <= other < math.inf:
            raise SettingsError(
                f"reward.name={settings.name} gave {other}. It must be finite, and 0 or more."
            )
        terms.append(_Term(tokens, share, grammar_reward(beam, settings.grammar), other))
    return terms


def _matching_scale(terms: list[_Term]) -> float:
    """The paraphrase reward is mostly near 0.05, so unscaled, alpha would only mute the pool."""
    other = sum(term.share * term.other for term in terms)
    return sum(term.share * term.grammar for term in terms) / other if other else 1.0


def _beam_shares(score: PseudoLabel, weighting: str) -> dict[int, float]:
    if weighting == "best":
        return {score.best: 1.0}
    top = max(score.log_probs)
    odds = [
        math.exp(log_prob - top) if weighting == "teacher" else 1 for log_prob in score.log_probs
    ]
    # A sure teacher's other beams would take most of the student's time, and teach it nothing.
    kept = {beam: odd for beam, odd in enumerate(odds) if odd >= _LEAST_ODDS}
    return {beam: odd / sum(kept.values()) for beam, odd in kept.items()}
