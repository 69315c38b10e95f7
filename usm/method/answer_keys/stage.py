"""The stages that choose the search's symbols, and find the equations that give each key."""

import hashlib
import random
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import pyarrow

from usm.data.rows.row import Row
from usm.data.splits.pool import in_batches
from usm.data.splits.training_data import TrainingData
from usm.equations.normalise import ordered
from usm.equations.notation import from_tokens, to_tokens
from usm.equations.search import FoundEquation
from usm.equations.tree import SCHOOL_OPERATORS, Expression
from usm.inference.answer_keys.evidence import check
from usm.inference.answer_keys.forms import equations_for
from usm.inference.answer_keys.symbols import AnswerKey, SearchSymbols, survey
from usm.method.answer_keys.doubts import rank, wrong_shares
from usm.method.branches import Branch
from usm.method.labels import Label
from usm.method.stages.keys import key
from usm.method.stages.runner import StageRunner
from usm.method.untrained import start_for
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import frequent_constants, frequent_operators
from usm.training.backend import SHARD_SIZE

_SURVEYED = 3000  # keys
_COMMON = 0.02  # the share of the equations that makes a constant worth trying for every key
_SCHEMA = pyarrow.schema(
    {"equations": pyarrow.list_(pyarrow.string()), "costs": pyarrow.list_(pyarrow.float64())}
)


def read_keys(
    rows: Sequence[Row], branch: Branch, untrained: SolverSpec, runner: StageRunner
) -> list[Label]:
    """Take the search's equations for each key, and the beams of the start's model that give it.

    The beams reach what the search cannot: systems, and sums of over four steps.
    """
    if not rows:
        return []
    symbols = _symbols(branch.data, untrained, runner)
    found = _search(rows, symbols, runner)
    if not (model := start_for(branch.config, branch.data.language)):
        return list(map(Label.of_key, (row.problem for row in rows), found))

    def check_keys() -> tuple[list[int], list[list[str]]]:
        solutions = runner.solve("checking the keys", model, rows)
        checks = [
            checked for checked in map(check, rows, solutions, found) if checked.solution.exact
        ]
        # A right key that the model contradicts teaches it most, so this is the lowest estimate.
        doubts = rank(checks, wrong_shares(checks).least) if checks else []
        wrong = {id(doubt.row) for doubt in doubts if doubt.chance > 0.5}
        beams = [
            [_prefix(beam.equation) for beam in solution.beams if row.accepts(beam.value)]
            for row, solution in zip(rows, solutions, strict=True)
        ]
        return [place for place, row in enumerate(rows) if id(row) in wrong], beams

    weights = hashlib.sha256(model.spec.weights or b"").hexdigest()
    stage = key("wrong_keys", _contents(rows), symbols, weights, model.calibration.shift)
    wrong, beams = runner.store.get_json(stage, "keys.json", check_keys)
    labels = []
    for row, searched, written in zip(rows, found, beams, strict=True):
        cheapest, known = searched[0].cost if searched else 0.0, dict(searched)
        new = [equation for equation in map(_parsed, written) if ordered(equation) not in known]
        equations = [*(FoundEquation(equation, cheapest) for equation in new), *searched]
        labels.append(Label.of_key(row.problem, equations))
    for place in wrong:
        labels[place] = labels[place]._replace(looks_wrong=True)
    return labels


def _symbols(data: TrainingData, spec: SolverSpec, runner: StageRunner) -> SearchSymbols:
    """Return the symbols that the equations use, and those that a sample of the keys needs."""
    least = spec.settings.min_constant_count
    with_operators = spec.kind.writes_school_operators
    used = frequent_operators(data.labeled, least) if with_operators else ()
    operators = [operator for operator in SCHOOL_OPERATORS if operator in used]
    common = frequent_constants(data.labeled, max(least, round(_COMMON * len(data.labeled))))
    known = SearchSymbols(["1", *common], operators)
    sample = random.Random(0).sample(data.keyed, min(_SURVEYED, len(data.keyed)))

    def choose() -> SearchSymbols:
        with runner.observer.task("choosing constants and operators"):
            return survey(map(AnswerKey.of, sample), known, with_operators=with_operators)

    stage = key("symbols", _contents(sample), known, with_operators)
    return SearchSymbols(*runner.store.get_json(stage, "symbols.json", choose))


def _search(
    rows: Sequence[Row], symbols: SearchSymbols, runner: StageRunner
) -> list[list[FoundEquation]]:
    """Return the equations that give each row's answer, the cheapest first."""
    stage, start = key("search", _contents(rows), symbols), partial(_start_searching, symbols)
    shards = in_batches(map(AnswerKey.of, rows), SHARD_SIZE)
    table = runner.table(
        stage, "searching for equations", start, shards, _SCHEMA, rows=len(rows), on_cpu=True
    )
    return [
        list(map(FoundEquation, map(_parsed, row["equations"]), row["costs"]))
        for row in table.rows()
    ]


def _contents(rows: Sequence[Row]) -> list[object]:
    return [(row.text, row.answer, row.tolerance) for row in rows]


def _prefix(equation: Expression) -> str:
    return " ".join(to_tokens(equation, "prefix"))


@lru_cache(maxsize=65_536)
def _parsed(prefix: str) -> Expression:
    return from_tokens(prefix.split(), "prefix")


def _start_searching(
    symbols: SearchSymbols, device: object
) -> Callable[[list[AnswerKey]], pyarrow.RecordBatch]:
    def search_all(keys: list[AnswerKey]) -> pyarrow.RecordBatch:
        rows = [
            {
                "equations": [_prefix(candidate.equation) for candidate in found],
                "costs": [candidate.cost for candidate in found],
            }
            for found in (equations_for(answer_key, symbols) for answer_key in keys)
        ]
        return pyarrow.RecordBatch.from_pylist(rows, _SCHEMA)

    return search_all
