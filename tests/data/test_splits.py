import dataclasses

import pytest

from tests.support import dataset_of, generated, split_of
from usm.config.settings import DataSettings
from usm.data.corpora.demo import demo_datasets
from usm.errors import DataError

ROWS = generated(200)


def parts_at(ratio, seed=0, **others):
    return split_of(DataSettings(label_ratio=ratio), seed, **{"train": ROWS} | others)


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
    hiding = parts_at(0.25, unlabeled=[{"text": "Add 1 to 2.", "equation": "1+2", "answer": 3}])
    pool = hiding.training.pool
    assert pool.table.column_names == ["id", "text", "language", "masked", "exact"]
    names = {field.name for field in dataclasses.fields(pool.take([0])[0])}
    assert names == {"id", "text", "language", "script", "quantities", "options", "vectors"}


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


@pytest.mark.parametrize(("use", "keys", "hidden"), [(True, ["1/3"], []), (False, [], ["1/3"])])
def test_an_answer_without_an_equation_is_learned_or_hidden_but_never_both(use, keys, hidden):
    answered = [{"text": "Share 1 among 3.", "answer": "1/3"}]
    parts = split_of(DataSettings(use_answers=use), train=ROWS, unlabeled=answered)
    assert [str(row.answer) for row in parts.training.keyed] == keys
    assert parts.hidden.to_pylist() == hidden


def test_an_added_sheet_moves_its_filled_rows_from_the_pool_to_training_alone():
    filled, unfilled, held_out = generated(3, seed=4)
    files = {"test": [held_out], "unlabeled": [{"text": row["text"]} for row in (filled, unfilled)]}
    before = parts_at(1.0, **files)
    after = parts_at(1.0, **files, **{"added.1": [filled, {"text": unfilled["text"]}, held_out]})
    assert after.training.valid == before.training.valid
    assert after.training.labeled[:-1] == before.training.labeled
    assert after.training.labeled[-1].problem.text == filled["text"]
    assert [problem.text for problem in after.training.pool] == [unfilled["text"]]
    assert "1 copies of validation or test problems were kept out of training" in after.notes[0]


def test_an_added_row_with_only_an_answer_leaves_the_pool_as_a_key():
    texts = [{"text": "Add 1 to 2."}, {"text": "Add 3 to 4."}]
    data = parts_at(1.0, unlabeled=texts, **{"added.1": [texts[0] | {"answer": 3}]}).training
    assert list(data.pool.column("text")) == ["Add 3 to 4."]
    assert [(row.text, row.answer) for row in data.keyed] == [("Add 1 to 2.", 3)]


def test_a_packed_problem_comes_back_as_it_was_read():
    texts = [
        "Bo  has 1\u00a0250 pens,\u200b and 3½ more.",
        "甲有１５％，又(1/2)吨．",
        "A dozen, 2nd.",
    ]
    rows = [{"text": text, "id": "\ud800"} for text in texts]
    pool = parts_at(1.0, unlabeled=rows).training.pool
    read = [dataclasses.replace(row.problem, id="\\ud800") for row in dataset_of(rows)]
    assert list(pool) == read
    assert pool.take([2, 0]) == [read[2], read[0]]


UNREADABLE = [{"text": f"Add {each} to 2.", "equation": "1+", "answer": 3} for each in range(5)]
OTHERS = generated(100, seed=6)
TEXTS = [{"text": row["text"]} for row in OTHERS]


@pytest.mark.parametrize(
    ("ratio", "unlabeled", "kept", "left_out"),
    [
        (1.0, TEXTS, 0, 5),
        (1.0, [*OTHERS[:40], *TEXTS[40:]], 0, 45),
        (0.5, TEXTS, 103, 5),
        (1.0, [*OTHERS[:95], *TEXTS[95:]], 100, 0),
    ],
)
def test_only_a_fair_sample_of_the_pools_answers_is_kept(ratio, unlabeled, kept, left_out):
    train = [*generated(206), *UNREADABLE]
    parts = parts_at(ratio, train=train, unlabeled=unlabeled, valid=[{"text": "1?", "answer": 1}])
    assert len(parts.hidden) - parts.hidden.null_count == kept
    said = [note.partition(" of the pool's")[0] for note in parts.notes]
    assert said == [f"The answers of {left_out}"] * bool(left_out)
