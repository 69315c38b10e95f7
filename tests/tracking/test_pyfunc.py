"""The model as MLflow packs it: what it takes, and what it carries."""

import json
import subprocess
import sys
from importlib import metadata

import numpy
import pandas
import pytest

import usm
from tests.support import ROOT, generated, split_of
from usm.config.loading import load_config
from usm.data.text.phrases import PIPELINES
from usm.inference.model_files import pack_model, read_model
from usm.inference.predictor import ModelParts
from usm.method.untrained import teacher_spec
from usm.nn.spec import dump_weights
from usm.storage.location import Location
from usm.tracking.pyfunc import save_pyfunc

STORED = ROOT / "tests" / "stored" / "format-1" / "run" / "model"
TEXTS = ["Bo has 9 plums. Bo sells 6 plums. How many plums does Bo have now?", "Add 20 to 30."]
RECORDS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]

# Loads the model in a process that cannot see the folder where the pipelines are installed.
_WITHOUT_PIPELINES = """
import importlib.util, json, os, sys
folder, name, installed, text = sys.argv[1:]
sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(installed)]
assert importlib.util.find_spec(name) is None
import mlflow.pyfunc
print(json.dumps(mlflow.pyfunc.load_model(folder).predict([text]).to_dict("records")))
"""


def rows_of(model, texts):
    solutions = usm.load(model).solve_many(texts)
    return [solution.to_dict() | {"steps": "; ".join(solution.steps)} for solution in solutions]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    import mlflow.pyfunc

    folder, path = tmp_path_factory.mktemp("pyfunc") / "model", list(sys.path)
    save_pyfunc(Location.of(STORED), folder)
    yield mlflow.pyfunc.load_model(str(folder))
    sys.path[:] = path  # MLflow puts the model's copy of usm first


@pytest.mark.parametrize(
    ("given", "count"),
    [
        (TEXTS[0], 1),
        ({"text": TEXTS[0]}, 1),
        ({"text": TEXTS[:1]}, 1),
        ({"text": []}, 0),
        ({"id": ["a", "b"], "text": TEXTS}, 2),
        (TEXTS, 2),
        (RECORDS, 2),
    ],
)
def test_what_json_can_hold_is_solved_in_python_and_by_the_server(given, count, packed):
    expected = rows_of(STORED, TEXTS[:count])
    assert packed.predict(given).to_dict("records") == expected
    assert served(packed, json.dumps({"inputs": given})) == expected


def served(model, body, kind="application/json"):
    from mlflow.pyfunc.scoring_server import invocations

    reply = invocations(body, kind, model, model.metadata.get_input_schema())
    return json.loads(reply.response)["predictions"]


def test_the_server_takes_mlflows_tables(packed):
    expected, table = rows_of(STORED, TEXTS), pandas.DataFrame(RECORDS)
    bodies = {"instances": RECORDS, "dataframe_records": RECORDS}
    for key, body in (bodies | {"dataframe_split": table.to_dict("split")}).items():
        assert served(packed, json.dumps({key: body})) == expected
    assert served(packed, table.to_csv(index=False), "text/csv") == expected


def test_arrays_and_tables_are_solved_under_their_own_index(packed):
    expected, table = rows_of(STORED, TEXTS), pandas.DataFrame(RECORDS, index=[7, 3])
    assert packed.predict(numpy.array(TEXTS)).to_dict("records") == expected
    for given in (table, table["text"], table[["text"]].set_axis([0], axis=1)):
        assert packed.predict(given).to_dict("index") == dict(zip([7, 3], expected, strict=True))


def test_a_row_without_text_gets_a_reason_and_an_input_without_any_is_refused(packed):
    from mlflow.exceptions import MlflowException

    reasons = packed.predict([RECORDS[0], {"id": 1}])["reason"].tolist()
    assert reasons == [None, "the text is not a string"]
    for given in ({"question": TEXTS}, [{"question": TEXTS[0]}], 5):
        with pytest.raises(MlflowException, match='has no "text"') as refusal:
            packed.predict(given)
        assert refusal.value.get_http_status_code() == 400


def graph2tree(folder, rows, pipeline):
    """Store an untrained model that finds its phrases with this pipeline."""
    sizes = {"solver.hidden_size": 16, "solver.embedding_size": 8, "solver.max_length": 5}
    config = load_config(sizes | {"solver.name": "graph2tree"})
    data, stored = split_of(config.data, train=rows).training, read_model(STORED)
    spec = teacher_spec(data, config)
    spec.vocabulary.extras["phrases"] = f"{pipeline} 3.8.0"
    trained = spec.trained(dump_weights(spec.build()))
    model = Location.of(folder / "model")
    model.write_files(
        pack_model(ModelParts(trained, data.language, stored.prior, stored.calibration))
    )
    return model


@pytest.mark.slow
def test_graph2tree_answers_where_its_spacy_pipeline_is_not_installed(tmp_path):
    name, rows = PIPELINES["en"], generated(30)
    try:
        installed = metadata.distribution(name).locate_file("")
    except metadata.PackageNotFoundError:
        pytest.skip(f"spaCy's {name} is not installed")
    if installed == metadata.distribution("spacy").locate_file(""):
        pytest.skip(f"{name} lies beside spaCy, so it cannot be hidden")
    model = graph2tree(tmp_path, rows, name)
    save_pyfunc(model, tmp_path / "packed")
    arguments = (tmp_path / "packed", name, installed, rows[0]["text"])
    said = subprocess.check_output(
        [sys.executable, "-c", _WITHOUT_PIPELINES, *arguments], cwd=tmp_path, text=True
    )
    (row,), (expected,) = json.loads(said), rows_of(model.address, [rows[0]["text"]])
    assert row == pytest.approx(expected) and row["equation"]
    required = (tmp_path / "packed" / "requirements.txt").read_text()
    assert "spacy-pkuseg==" in required  # the Chinese pipeline's tokenizer
    assert "core_web" not in required.replace("-", "_")


def test_logging_where_the_pipeline_is_absent_says_how_to_include_it(tmp_path):
    model = graph2tree(tmp_path, generated(30), "xx_absent_sm")
    with pytest.warns(UserWarning, match="spacy download xx_absent_sm"):
        save_pyfunc(model, tmp_path / "packed")
    assert (tmp_path / "packed" / "MLmodel").exists()
