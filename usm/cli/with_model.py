"""A saved model and a file for it, as the commands share them. Importing this loads torch."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from usm.cli.console import ConsoleObserver, tell
from usm.cli.data import open_file
from usm.cli.options import FileOptions
from usm.cluster.fan_out import fanning_out
from usm.data.rows.proposals import require_gold_rows
from usm.data.splits.labels import scored_rows
from usm.inference.familiarity import MOST_PROBLEMS
from usm.inference.model_files import read_model
from usm.inference.prediction import Solved, solve_file
from usm.inference.predictor import ModelParts
from usm.inference.promises import UNLIKE, Threshold, novelties_of


class ModelOnFile:
    """The file is read as the model's own were, and by their column names."""

    def __init__(
        self, model: str | ModelParts, file: str, how: FileOptions, columns: Mapping[str, str] = {}
    ) -> None:
        self.parts = parts = read_model(model) if isinstance(model, str) else model
        self.dataset = open_file(file, how, parts.reading, {**parts.origin.columns, **columns})
        sample = self.dataset.sample(MOST_PROBLEMS)
        self._problems = [row.problem for row in sample if row.problem]
        if parts.sibling and self._problems:
            # The file's main language decides whose confidence and wording it is judged by.
            languages = Counter(problem.language for problem in self._problems)
            (main, _), *others = languages.most_common()
            sibling = parts.for_language(others[0][0]) if others else None
            self.parts = parts.for_language(main)._replace(sibling=sibling)

    def require_labels(self) -> None:
        scored_rows(self.dataset.source, self.dataset.rows)
        require_gold_rows(self.dataset)

    def warn(self) -> bool | None:
        """Warn of a file that is unlike the training data. Say whether it is, if that is known."""
        parts = self.parts
        if parts.origin.model_labelled:
            unmeasured = "" if parts.calibration.outcomes else " Its accuracy is unmeasured."
            tell(f"This model learned from model-labelled proposals.{unmeasured}")
        novelties = list(novelties_of(self._problems, parts).values())
        comparison = parts.familiar and parts.familiar.compare(novelties)
        if comparison and comparison.is_unlike:
            tell(comparison.warning)
        return comparison.is_unlike if comparison else None

    def threshold(
        self, precision: float | None, confidence: float | None
    ) -> tuple[Threshold, bool | None]:
        """Say what to expect of it. Return it, and whether the file is unlike the training data."""
        threshold = Threshold.of(self.parts, precision, confidence)
        if (is_unlike := self.warn()) and precision:
            tell(f"Predictions with --min-precision are all withheld: {UNLIKE} (--min-confidence).")
        elif precision:
            tell(threshold.expectation(self.parts.calibration, precision))
        return threshold, is_unlike

    @contextmanager
    def solving(self, actors: int | None) -> Iterator[Solved]:
        """Yield the file's rows as they are solved."""
        observer = ConsoleObserver()
        with fanning_out(actors, self.parts.spec.settings.name, observer) as map_shards:
            yield solve_file(self.parts, self.dataset, map_shards, observer)
