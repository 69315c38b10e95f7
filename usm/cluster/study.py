"""Optuna's part in a sweep.

The study is rebuilt from sweep.json for each question, so a resumed sweep has nothing to restore.
"""

import statistics
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain
from typing import Any

import optuna
from optuna import distributions, samplers

from usm.config.search_space import LABEL_RATIO, Range, SweepSettings
from usm.hashing import derive_seed
from usm.storage.sweep_state import Trial

_FEWEST_PEERS = 3  # below this, a median says little
_FEWEST_TO_WEIGH = 4  # trials
_MOST_DRAWS = 200


class Study:
    """Maximises the objective. Where the label ratio is searched, it minimises labels too."""

    def __init__(
        self, settings: SweepSettings, integers: Collection[str], score: Callable[[Trial], float]
    ) -> None:
        """`integers` names the settings that take whole numbers."""
        search = settings.search
        self._space = {key: _distribution(search[key], key in integers) for key in search}
        self._counts_labels, self._score = LABEL_RATIO in search, score
        self._sampler, self._random_trials = settings.sampler, min(10, max(4, settings.trials // 3))
        optuna.logging.set_verbosity(optuna.logging.ERROR)

    def suggest(self, cell: str, earlier: Sequence[Trial]) -> dict[str, Any]:
        """Among a few choices, a sampler repeats itself. Untried values are then drawn instead."""
        seed, tried = derive_seed(cell, len(earlier)) % 2**32, [trial.params for trial in earlier]
        with warnings.catch_warnings(action="ignore"):  # some samplers are experimental
            if self._sampler == "qmc":
                params = self._in_sequence(cell, len(earlier))
            else:
                params = self._after(earlier, seed)
        at_random = optuna.create_study(sampler=samplers.RandomSampler(seed))
        draws = chain([params], (at_random.ask(self._space).params for _ in range(_MOST_DRAWS)))
        return next((draw for draw in draws if draw not in tried), params)

    def importances(self, trials: Sequence[Trial]) -> dict[str, float]:
        """Return each searched setting's share in the objective's variation, by PED-ANOVA."""
        if len(self._space) < 2 or sum(trial.has_result for trial in trials) < _FEWEST_TO_WEIGH:
            return {}
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
            return optuna.importance.get_param_importances(
                self._study(trials, 0), evaluator=evaluator, target=lambda trial: -trial.values[0]
            )

    def lags(self, trial: Trial, peers: Sequence[Trial]) -> bool:
        """Say whether a trial is below the median of its peers after as many rounds.

        Trials with fewer labels are meant to lag, so a search over labels stops none. Nor do the
        starting settings stop, which the others are to beat.

        Optuna's `MedianPruner` ignores peers that are running or have ended at an earlier round.
        Tune's `MedianStoppingRule` knows neither cells nor the trials of an earlier command.
        """
        number = max(trial.curve)
        reached = [
            peer.curve[min(number, max(peer.curve))]
            for peer in peers
            if peer is not trial and peer.curve and (peer.has_result or number in peer.curve)
        ]
        if self._counts_labels or trial.is_start or len(reached) < _FEWEST_PEERS:
            return False
        return trial.curve[number] < statistics.median(reached)

    def _study(self, trials: Sequence[Trial], seed: int) -> optuna.Study:
        kinds: dict[str, Callable[..., samplers.BaseSampler]] = {
            "tpe": partial(samplers.TPESampler, constant_liar=True),
            "gp": samplers.GPSampler,
        }
        sampler: samplers.BaseSampler = samplers.RandomSampler(seed)
        if kind := kinds.get(self._sampler):
            sampler = kind(n_startup_trials=self._random_trials, seed=seed)
        directions: Any = ["maximize", "minimize"] if self._counts_labels else ["maximize"]
        study = optuna.create_study(sampler=sampler, directions=directions)
        for trial in (trial for trial in trials if trial.has_result):
            values = [self._score(trial), trial.labels][: len(directions)]
            study.add_trial(
                optuna.create_trial(params=trial.params, distributions=self._space, values=values)
            )
        return study

    def _after(self, earlier: Sequence[Trial], seed: int) -> dict[str, Any]:
        study = self._study(earlier, seed)
        # The sampler keeps away from the trials that still run, if it is told of them.
        for trial in (trial for trial in earlier if trial.status == "running"):
            study.enqueue_trial(trial.params)
            study.ask(self._space)
        return dict(study.ask(self._space).params)

    def _in_sequence(self, cell: str, number: int) -> dict[str, Any]:
        """Replay the quasi-random sequence. Its first trial only shows the sampler the space."""
        sampler = samplers.QMCSampler(scramble=True, seed=derive_seed(cell) % 2**32)
        study = optuna.create_study(sampler=sampler)
        for _ in range(number + 1):
            study.tell(trial := study.ask(self._space), 0)
        return dict(trial.params)


def _distribution(space: Range, is_integer: bool) -> distributions.BaseDistribution:
    if space.low is None or space.high is None:
        return distributions.CategoricalDistribution(space.extremes)
    if is_integer:
        return distributions.IntDistribution(int(space.low), int(space.high), log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)
