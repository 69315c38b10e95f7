"""A saved model as MLflow loads and serves it. MLflow stores this file, and runs it to load one."""

from collections.abc import Mapping
from typing import Any

import numpy
import pandas
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import usm

_OPTIONS = ("min_precision", "min_confidence", "decimal_mark")


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._model = usm.load(context.artifacts["model"])

    # The input may be all that `_texts` takes, but MLflow warns at any wider annotation.
    def predict(
        self, context: Any, model_input: pandas.DataFrame, params: dict[str, Any] | None = None
    ) -> pandas.DataFrame:
        # The signature's defaults, 0 and "", stand for "not given".
        options = {name: (params or {}).get(name) or None for name in _OPTIONS}
        texts = _texts(model_input)
        solutions = self._model.solve_many(texts.tolist(), **options)
        blank = {"option": None} if any(solution.options for solution in solutions) else {}
        rows = [solution.to_dict() | {"steps": "; ".join(solution.steps)} for solution in solutions]
        for row in rows:  # the steps show a system's unknowns
            row.pop("unknowns", None)
            row.pop("asked", None)
        rows = [row if "option" in row else row | blank for row in rows]
        # As objects, so that a missing answer is sent as null and not as NaN, which is no JSON.
        return pandas.DataFrame(rows, index=texts.index, dtype=object)


def _texts(given: Any) -> pandas.Series:
    """Take a text, a list of texts or of records, a single column, or anything with a `text`."""
    if isinstance(given, numpy.ndarray):  # what the server makes of JSON, even of one string
        given = given.tolist()
    if isinstance(given, pandas.Series):
        return given
    if isinstance(given, str):
        return pandas.Series([given], dtype=object)
    if isinstance(given, pandas.DataFrame) and len(given.columns) == 1:
        return given.iloc[:, 0]
    if isinstance(given, pandas.DataFrame | Mapping) and "text" in given:
        return _texts(given["text"])
    if isinstance(given, list | tuple):
        records = [row for row in given if isinstance(row, Mapping)]
        if not records or any("text" in record for record in records):
            return pandas.Series([_text_of(row) for row in given], dtype=object)
    raise MlflowException.invalid_parameter_value(
        'The input has no "text". Give a list of texts, {"text": [...]}, or a "text" column.'
    )


def _text_of(row: Any) -> Any:
    text = row.get("text") if isinstance(row, Mapping) else row
    return text.tolist() if isinstance(text, numpy.ndarray) else text


set_model(ServedModel())
