"""A saved model as MLflow loads and serves it. MLflow stores this file, and runs it to load one."""

from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import usm


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._model = usm.load(context.artifacts["model"])

    def predict(
        self, context: Any, model_input: pandas.DataFrame, params: dict[str, Any] | None = None
    ) -> pandas.DataFrame:
        precision = (params or {}).get("min_precision") or None
        solutions = self._model.solve_many(model_input["text"].tolist(), min_precision=precision)
        rows = [each.to_dict() | {"steps": "; ".join(each.steps)} for each in solutions]
        # As objects, so that a missing answer is sent as null and not as NaN, which is no JSON.
        return pandas.DataFrame(rows, index=model_input.index, dtype=object)


set_model(ServedModel())
