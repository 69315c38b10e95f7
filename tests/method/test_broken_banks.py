"""Keys that do not belong to their problems are named as such, and wrong ones are counted."""

import random
import re
from fractions import Fraction

import pytest

import usm
from tests.support import as_lines, dataset_of, usm_command
from usm.data.corpora.story_corpus import questions
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import canonical
from usm.inference.answer_keys.evidence import Check
from usm.inference.decoding import Solution
from usm.method.answer_keys.broken import why_broken
from usm.method.answer_keys.doubts import what_to_expect, wrong_shares


@pytest.fixture(scope="module")
def bank():
    sums = (
        question
        for question in questions("en")
        if re.fullmatch(r"[-+*/()%.\d ]+", question.equation)
    )
    stories = {question.story: question for question in sums if question.is_held_out}
    rows = dataset_of(
        {"text": it.text, "equation": it.equation} for it in [*stories.values()][:300]
    )
    return [row.text for row in rows], [canonical(row)["answer"] for row in rows]


def rows_of(texts, keys):
    return [{"text": text, "answer": key} for text, key in zip(texts, keys, strict=True)]


def cause(texts, keys):
    return why_broken(dataset_of(rows_of(texts, keys)).rows)


def test_a_sound_bank_passes_even_with_many_wrong_keys(bank):
    texts, keys = bank
    assert cause(texts, keys) is None
    spoiled = [
        key if place % 3 or isinstance(key, str) else key + 1 for place, key in enumerate(keys)
    ]
    assert cause(texts, spoiled) is None


@pytest.mark.parametrize("file", ["asdiv/ASDiv.xml", "gsm8k/train.jsonl", "math23k/valid.jsonl"])
def test_a_public_bank_passes(file, public_data):
    assert why_broken(read_dataset(public_data / file).rows[:1000]) is None


@pytest.mark.parametrize(
    ("shift", "first", "said"), [(1, 0, "1 row below"), (-3, 0, "3 rows above"), (2, 200, "2 rows")]
)
def test_shifted_keys_are_named_with_their_rows(bank, shift, first, said):
    texts, keys = bank
    found = cause(texts, keys[:first] + keys[first:][-shift:] + keys[first:][:-shift])
    start, end = map(int, re.findall(r"row (\d+)", found))
    assert said in found and abs(start - first) < 15 and end > 280


@pytest.mark.parametrize("key", [0, 1])
def test_keys_that_are_nearly_all_the_same_are_named(bank, key):
    texts, keys = bank
    assert f"answer keys are {key}," in cause(texts, keys[:20] + [key] * 280)


def test_keys_in_another_order_are_named(bank):
    texts, keys = bank
    assert "hardly better" in cause(texts, random.Random(0).sample(keys, len(keys)))


@pytest.mark.slow
def test_a_run_stops_and_the_checks_lead_with_it(bank, tmp_path):
    texts, keys = bank
    (file := tmp_path / "bank.jsonl").write_text(as_lines(rows_of(texts, keys[-1:] + keys[:-1])))
    refused = usm_command("run", f"data.train={file}", "--out", tmp_path / "run")
    assert refused.code == 2 and "1 row below" in refused.errors
    assert not (tmp_path / "run" / "stages").exists()
    assert re.match("The keys of .* look broken", usm_command("data", "check", file).out)
    said = usm_command("doubts", "starter", file, "--out", tmp_path / "doubts.csv").out
    assert re.match("The keys of .* look broken", said)
    assert int(re.search(r"Between (\d+)%", said)[1]) > 80


@pytest.mark.slow
def test_keys_that_the_starter_shows_to_be_wrong_are_not_learned(bank, tmp_path):
    texts, keys = bank
    spoiled = [key + 7 * (place % 4 == 0) for place, key in enumerate(keys)]
    (file := tmp_path / "bank.jsonl").write_text(as_lines(rows_of(texts, spoiled)))
    brief = {"compute.backend": "inline", "calibration_folds": 0, "data.generated": 0}
    brief |= {"training.epochs": 1, "training.least_steps": 0, "data.train": file}
    ids = usm.run(brief, out=tmp_path / "run")["keys"]["left_out_as_wrong"]
    assert len(ids) > 15 and sum(int(id) % 4 == 1 for id in ids) > 0.85 * len(ids)


def checks_of(wrong_share, error_rate, count=3000):
    """A solver whose confidence is true. Wrong keys have the higher evidence."""
    generator, checks = random.Random(0), []
    solution = Solution(confidence=1 - error_rate, exact=(None, Fraction(1)))
    for _ in range(count):
        is_wrong, errs = generator.random() < wrong_share, generator.random() < error_rate
        evidence = generator.gauss(3 * is_wrong, 1) if is_wrong or errs else None
        checks.append(Check(None, solution, evidence))
    return checks


@pytest.mark.parametrize("share", [0, 0.03, 0.3, 0.9])
def test_the_share_of_wrong_keys_has_no_cap(share):
    least, likeliest, most = wrong_shares(checks_of(share, 0.01))
    assert least <= share <= most and likeliest == pytest.approx(share, abs=0.03)


def test_a_model_that_often_errs_says_that_it_cannot_tell():
    assert "cannot tell" in what_to_expect(checks_of(0.03, 0.3), 100)
