"""Optuna's part in a sweep.

The study is rebuilt from sweep.json for each question, so a resumed sweep has nothing to restore.
"""

import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import optuna
from optuna import distributions

from usm.config.search_space import LABEL_RATIO, Range
from usm.hashing import derive_seed
from usm.storage.sweep_state import Trial

_FEWEST_PEERS = 3  # below this, a median says little


class Study:
    """Maximises validation accuracy. Where the label ratio is searched, it minimises labels too."""

    def __init__(self, search: Mapping[str, Range], whole: Collection[str], trials: int) -> None:
        """`whole` names the settings that take whole numbers."""
        self._space = {key: _distribution(each, key in whole) for key, each in search.items()}
        self._counts_labels = LABEL_RATIO in search
        self._random_trials = min(10, max(4, trials // 3))
        optuna.logging.set_verbosity(optuna.logging.ERROR)

    def suggest(self, cell: str, earlier: Sequence[Trial]) -> dict[str, Any]:
        seed = derive_seed(cell, len(earlier)) % 2**32
        sampler = optuna.samplers.TPESampler(n_startup_trials=self._random_trials, seed=seed)
        directions: Any = ["maximize", "minimize"] if self._counts_labels else ["maximize"]
        study = optuna.create_study(sampler=sampler, directions=directions)
        for trial in earlier:
            if trial.has_result:
                values = [trial.accuracy, trial.labels][: len(directions)]
                study.add_trial(
                    optuna.create_trial(
                        params=trial.params, distributions=self._space, values=values
                    )
                )
        return dict(study.ask(self._space).params)

    def lags(self, trial: Trial, peers: Sequence[Trial]) -> bool:
        """Say whether a trial is below the median of its peers after as many rounds.

        Trials with fewer labels are meant to lag, so a search over labels stops none.
        """
        number = max(trial.curve)
        reached = [
            peer.curve[min(number, max(peer.curve))]
            for peer in peers
            if peer is not trial and peer.curve and (peer.has_result or number in peer.curve)
        ]
        if self._counts_labels or len(reached) < _FEWEST_PEERS:
            return False
        return trial.curve[number] < statistics.median(reached)


def _distribution(space: Range, is_whole: bool) -> distributions.BaseDistribution:
    if space.low is None or space.high is None:
        return distributions.CategoricalDistribution(space.extremes)
    if is_whole:
        return distributions.IntDistribution(int(space.low), int(space.high), log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)
