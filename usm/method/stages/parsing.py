"""The stage that finds noun phrases, so that spaCy parses a problem once for all rounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pyarrow

from usm.data.splits.pool import Pool, in_batches
from usm.data.text.phrases import Phrases, find_phrases
from usm.data.text.problem import Problem
from usm.method.stages.keys import key
from usm.method.stages.runner import StageRunner
from usm.training.backend import SHARD_SIZE

_SCHEMA = pyarrow.schema({"phrases": pyarrow.list_(pyarrow.list_(pyarrow.string()))})


def phrases_of(
    problems: Pool | Sequence[Problem], source: str, runner: StageRunner
) -> Iterator[Phrases]:
    texts: Iterable[str]
    if isinstance(problems, Pool):
        texts, stage = problems.column("text"), key("phrases", source, problems.fingerprint)
    else:
        texts = [problem.text for problem in problems]
        stage = key("phrases", source, texts)
    start, shards = partial(_start_parsing, source), in_batches(texts, SHARD_SIZE)
    table = runner.table(
        stage, "noun phrases", start, shards, _SCHEMA, rows=len(problems), on_cpu=True
    )
    return (tuple(map(tuple, row["phrases"])) for row in table.rows())


def _start_parsing(source: str, device: object) -> Callable[[list[str]], pyarrow.RecordBatch]:
    def parse(texts: list[str]) -> pyarrow.RecordBatch:
        found = list(find_phrases(list(map(Problem.from_plain, texts)), source))
        return pyarrow.RecordBatch.from_pydict({"phrases": found}, _SCHEMA)

    return parse
