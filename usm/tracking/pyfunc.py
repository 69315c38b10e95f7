"""Packages a saved model as an MLflow pyfunc."""

import tempfile
import warnings
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from usm.data.text.phrases import NEIGHBOURS
from usm.inference.model_files import model_files, read_model
from usm.storage.location import Location

# What solving may import. The model carries usm's own code, since usm is on no package index.
_NEEDED = (
    *("fsspec", "mlflow", "numpy", "pandas", "pyarrow", "pydantic", "rjieba", "safetensors"),
    *("scipy", "spacy", "spacy-pkuseg", "tokenizers", "torch", "transformers"),
    *("beautifulsoup4", "charset-normalizer", "cn2an", "defusedxml", "ftfy"),
    *("lark", "markdown-it-py", "peft", "py3langid", "pylatexenc", "sympy"),
)


def save_pyfunc(model: Location, target: Path, **ids: Any) -> None:
    """`ids` are MLflow's `run_id` and `model_id`."""
    from mlflow import pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    outputs = {"equation": "string", "answer": "double", "answer_text": "string", "steps": "string"}
    outputs |= {"confidence": "double", "reason": "string", "option": "string"}
    signature = ModelSignature(
        None,  # under a schema, MLflow refuses {"text": [...]} or a list before the model sees it
        Schema([ColSpec(kind, name, required=False) for name, kind in outputs.items()]),
        ParamSchema(
            [
                ParamSpec("min_precision", "double", 0.0),
                ParamSpec("min_confidence", "double", 0.0),
                ParamSpec("decimal_mark", "string", ""),
            ]
        ),
    )
    package = Path(str(resources.files("usm")))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # MLflow would run the model on one
        local = Location.of(scratch) / "model"
        local.write_files(model_files(model))
        pyfunc.save_model(
            str(target),
            python_model=str(package / "tracking" / "served.py"),
            artifacts={"model": local.address},
            code_paths=[str(package), *_spacy_pipeline(local)],
            signature=signature,
            mlflow_model=Model(**ids),
            pip_requirements=[
                f"{name}=={metadata.version(name).split('+')[0]}" for name in _NEEDED
            ],
        )


def _spacy_pipeline(model: Location) -> list[str]:
    """Return the folders that make the model's pipeline an installed package, if it has one.

    The pipeline is copied in, not required: a package of that name on an index is a stranger's.
    """
    source = read_model(model.address).spec.vocabulary.extras.get("phrases", NEIGHBOURS)
    if source == NEIGHBOURS:
        return []
    name = source.split()[0]
    try:
        installed = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        warnings.warn(
            f"spaCy's {name} is not installed here, so the model in MLflow will need it wherever "
            f"it is served. To include it, run `python -m spacy download {name}`, then `usm sync`.",
            stacklevel=1,
        )
        return []
    folders = (name, f"{name}-{installed.version}.dist-info")
    return [str(installed.locate_file(folder)) for folder in folders]
