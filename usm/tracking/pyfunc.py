"""Packages a saved model as an MLflow pyfunc."""

import tempfile
import warnings
from importlib import metadata, resources
from pathlib import Path

from usm.model_files import FILE_NAMES
from usm.storage import Location

# What solving may import. The model carries usm's own code, since usm is on no package index.
_NEEDED = (
    *("fsspec", "mlflow", "numpy", "pandas", "pyarrow", "pydantic", "rjieba", "safetensors"),
    *("scipy", "spacy", "tokenizers", "torch", "transformers"),
)


def save_pyfunc(model: Location, target: Path) -> None:
    from mlflow import pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    outputs = {"equation": "string", "answer": "double", "steps": "string"}
    outputs |= {"confidence": "double", "reason": "string"}
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name, required=False) for name, kind in outputs.items()]),
        ParamSchema([ParamSpec("min_precision", "double", 0.0)]),
    )
    package = Path(str(resources.files("usm")))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # MLflow would run the model on one
        local = Location.of(scratch) / "model"
        local.write_files({name: (model / name).read() for name in FILE_NAMES})
        pyfunc.save_model(
            str(target),
            python_model=str(package / "tracking" / "served.py"),
            artifacts={"model": local.address},
            code_paths=[str(package)],
            signature=signature,
            pip_requirements=[
                f"{name}=={metadata.version(name).split('+')[0]}" for name in _NEEDED
            ],
        )
