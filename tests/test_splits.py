import dataclasses

import pytest

from tests.support import dataset_of, generated
from usm.data.demo import demo_datasets
from usm.data.splits import split
from usm.errors import DataError
from usm.settings import DataSettings

ROWS = generated(200)


def parts_at(ratio, seed=0, **others):
    datasets = {role: dataset_of(rows) for role, rows in ({"train": ROWS} | others).items()}
    return split(datasets, DataSettings(label_ratio=ratio), seed)


def labeled_ids(parts):
    return {example.problem.id for example in parts.training.labeled}


def test_label_ratios_are_seeded_and_nested():
    quarter, half = parts_at(0.25), parts_at(0.5)
    assert quarter.counts == {"labeled": 45, "unlabeled": 150, "valid": 5, "test": 0}
    assert labeled_ids(quarter) < labeled_ids(half)
    assert {row.id for row in quarter.training.valid} < {row.id for row in half.training.valid}
    assert (
        labeled_ids(parts_at(0.25)) == labeled_ids(quarter) != labeled_ids(parts_at(0.25, seed=1))
    )


def test_the_pools_type_has_no_label():
    names = {field.name for field in dataclasses.fields(parts_at(0.25).training.pool[0])}
    assert names == {"id", "text", "language", "quantities"}


def test_copies_of_held_out_problems_stay_out_of_the_pool_and_of_pretraining():
    held_out, fresh = {"text": "Add 71 to 72.", "answer": 143}, {"text": "Add 73 to 74."}
    parts = parts_at(
        1.0, test=[held_out, ROWS[0], ROWS[1]], unlabeled=[{"text": "ADD 71 to 72"}, fresh]
    )
    assert [problem.text for problem in parts.training.pool] == [fresh["text"]]
    assert "1 copies" in parts.notes[0]
    corpus = {problem.text for problem in parts.training.corpus}
    assert fresh["text"] in corpus
    assert corpus.isdisjoint(row.text for row in (*parts.test, *parts.training.valid))


def test_too_few_labels_and_a_test_file_without_any_are_refused():
    with pytest.raises(DataError, match="too few"):
        parts_at(0.005)
    with pytest.raises(DataError, match="no answer or equation"):
        parts_at(1.0, test=[{"text": "Add 1 to 2."}])


def test_the_demo_corpus_is_sound_and_has_no_repeats():
    rows = [row for dataset in demo_datasets().values() for row in dataset.rows]
    assert len({row.text for row in rows}) == len(rows) == 1700
    assert all(row.value > 0 and row.value.denominator == 1 for row in rows)
