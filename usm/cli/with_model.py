"""A saved model and a file for it, as the commands share them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from usm.cli.console import ConsoleObserver, tell
from usm.cli.data import open_file
from usm.cli.options import FileOptions
from usm.data.rows.proposals import require_gold_rows
from usm.data.rows.row import scored_rows
from usm.data.text.languages import main_language
from usm.inference.familiarity import MOST_PROBLEMS
from usm.inference.model_files import read_model
from usm.inference.prediction import Solved, solve_file
from usm.inference.predictor import ModelParts, Predictor, start_predictor
from usm.inference.promises import UNLIKE_FILE, Threshold, are_unlike


class ModelOnFile:
    """Reads the file with the reading options and column names of the model's training data."""

    def __init__(
        self, model: str | ModelParts, file: str, how: FileOptions, columns: Mapping[str, str] = {}
    ) -> None:
        self.parts = parts = read_model(model) if isinstance(model, str) else model
        self.dataset = open_file(file, how, parts.reading, {**parts.origin.columns, **columns})
        sample = self.dataset.sample(MOST_PROBLEMS)
        self._problems = [row.problem for row in sample if row.problem]
        if parts.sibling and self._problems:
            # The model of the file's main language comes first. It is the one to calibrate.
            models = parts.by_language
            main = models.pop(main_language(self._problems))
            self.parts = main._replace(sibling=models.popitem()[1])

    def require_labels(self) -> None:
        scored_rows(self.dataset.source, self.dataset.rows)
        require_gold_rows(self.dataset)

    def warn(self) -> bool | None:
        """Warn if the confidence may mislead. Return whether the file is unlike training data."""
        parts = self.parts
        if parts.origin.model_labelled:
            unmeasured = "" if parts.calibration.outcomes else " Its accuracy is unmeasured."
            tell(f"This model learned from model-labelled proposals.{unmeasured}")
        if (is_unlike := are_unlike(self._problems, parts)) and not parts.sign_weights:
            tell(UNLIKE_FILE)
        return is_unlike

    def threshold(self, precision: float | None, confidence: float | None) -> Threshold:
        """Return the confidence threshold, and tell the user what a promised precision costs."""
        threshold = Threshold.of(self.parts, precision, confidence)
        if precision:
            tell(threshold.expectation(self.parts.calibration, precision))
        return threshold

    @contextmanager
    def solving(self, actors: int | None) -> Iterator[Solved]:
        """Yield the file's rows as they are solved."""
        observer = ConsoleObserver()
        if actors is None:
            solve = Predictor(self.parts, threads=1).solve
            yield solve_file(self.dataset, partial(map, solve), observer)
            return
        from usm.cluster.fan_out import fanning_out

        with fanning_out(actors, self.parts.spec.settings.name, observer) as map_shards:
            start = partial(start_predictor, self.parts)
            yield solve_file(self.dataset, partial(map_shards, start), observer)
