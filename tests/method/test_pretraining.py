import random
from collections import Counter

import pytest
import torch

import usm
from tests.support import as_lines, generated, overrides, split_of, usm_command
from usm.config.loading import load_config
from usm.config.settings import PretrainingSettings
from usm.method.pretraining.corruption import (
    IGNORED,
    NEXT,
    PREVIOUS,
    UNRELATED,
    Sample,
    Special,
    make_sample,
)
from usm.method.pretraining.stage import Pretrainer
from usm.method.untrained import teacher_spec
from usm.nn.pretrained.checkpoint import fetch_pretrained

SPECIAL = Special(cls=1, sep=2, mask=3, vocabulary_size=90)
CLAUSES, OTHER = (tuple(range(10, 30)), tuple(range(30, 50))), (tuple(range(50, 70)),)


@pytest.mark.parametrize(
    ("mode", "sees"),
    {
        "bidirectional": lambda reader, read: True,
        "left_to_right": lambda reader, read: read <= reader,
        "right_to_left": lambda reader, read: read >= reader,
        "sequence_to_sequence": lambda reader, read: read < 4 or read <= reader,
    }.items(),
)
def test_a_token_affects_just_the_positions_that_may_see_it(mode, sees, encoder):
    model = Pretrainer(fetch_pretrained(encoder, "en"), PretrainingSettings(), []).eval()
    ids, segments = list(range(10, 17)), [0, 0, 0, 0, 1, 1, 1]
    longer = Sample(mode, list(range(20, 30)), [0] * 10, [], IGNORED)
    (plain,) = model.encode([Sample(mode, ids, segments, [], IGNORED)])
    for read in range(7):
        changed = Sample(mode, [*ids[:read], 40, *ids[read + 1 :]], segments, [], IGNORED)
        moved = (model.encode([changed, longer])[0, :7] - plain).abs().amax(dim=1) > 1e-5
        assert moved.tolist() == [sees(reader, read) for reader in range(7)]


def test_unilms_prediction_of_a_symbol_sees_neither_it_nor_any_later_one(encoder):
    config = load_config({"solver.name": "unilm", "solver.pretrained": encoder})
    data = split_of(config.data, train=generated(20)).training
    solver = teacher_spec(data, config).build().eval()
    state = solver.decoder.begin(solver.encoder([data.labeled[0].problem]))
    written = torch.tensor([[7, 0, 1, 8, 9]])  # the logits at a step predict the next step's symbol
    plain, _ = solver.decoder.predict(written, state)
    for step in range(1, 5):
        changed, _ = solver.decoder.predict(written.index_fill(1, torch.tensor(step), 3), state)
        assert ((changed - plain).abs().amax(dim=2)[0] > 1e-6).tolist() == [
            at >= step for at in range(5)
        ]


def samples(**settings):
    generator = random.Random(0)
    return [
        make_sample(CLAUSES, OTHER, SPECIAL, PretrainingSettings(**settings), generator)
        for _ in range(1500)
    ]


def restored(sample):
    return [
        id if label == IGNORED else label
        for id, label in zip(sample.ids, sample.labels, strict=True)
    ]


def test_masking_hides_its_share_under_all_four_masks():
    made = samples(word_structure=False, sentence_structure=False)
    asked = [
        (id, label)
        for each in made
        for id, label in zip(each.ids, each.labels, strict=True)
        if label != IGNORED
    ]
    assert len(asked) / (40 * len(made)) == pytest.approx(0.15, abs=0.01)
    assert sum(id == SPECIAL.mask for id, _ in asked) / len(asked) == pytest.approx(0.8, abs=0.02)
    assert all([id for id in restored(each) if id > 3] == list(range(10, 50)) for each in made)
    shares = {
        mode: count / len(made) for mode, count in Counter(each.mode for each in made).items()
    }
    expected = {
        "bidirectional": 1 / 3,
        "sequence_to_sequence": 1 / 3,
        "left_to_right": 1 / 6,
        "right_to_left": 1 / 6,
    }
    assert shares == pytest.approx(expected, abs=0.04)


def test_trigrams_are_really_shuffled_and_their_labels_restore_them():
    for sample in samples(masked_tokens=False, sentence_structure=False):
        places = [place for place, label in enumerate(sample.labels) if label != IGNORED]
        assert len(places) in (3, 6)  # 5% of 38 trigrams
        assert restored(sample) == [1, *range(10, 50), 2] != sample.ids
        assert sorted(sample.ids) == sorted(restored(sample))


def test_clause_pairs_are_labeled_rightly_and_evenly():
    made = samples(masked_tokens=False, word_structure=False)
    assert {(each.relation, each.ids[22]) for each in made} == {
        (NEXT, 30),
        (PREVIOUS, 10),
        (UNRELATED, 50),
    }
    assert min(Counter(each.relation for each in made).values()) > 450


@pytest.mark.slow
def test_pretraining_alone_feeds_a_run_and_can_be_its_first_stage(tiny, encoder, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(row["text"] for row in generated(60)))
    alone = {
        "solver.pretrained": encoder,
        "data.unlabeled": tmp_path / "texts.txt",
        "compute.backend": "inline",
        "pretraining.epochs": 2,
    }
    assert usm_command("pretrain", *overrides(alone), "--out", tmp_path / "pretrained").code == 0

    def weights(name, **changes):
        settings = tiny | {
            "solver.name": "bert",
            "rounds": 0,
            "training.epochs": 1,
            "solver.pretrained": encoder,
        }
        usm.run(settings | changes, out=tmp_path / name)
        return (tmp_path / name / "model" / "weights.safetensors").read_bytes()

    fed, staged = {"solver.pretrained": str(tmp_path / "pretrained")}, {"pretraining.epochs": 1}
    assert len({weights("plain"), weights("fed", **fed), weights("staged", **staged)}) == 3
    (tmp_path / "pretrained").rename(tmp_path / "gone")
    assert usm.load(tmp_path / "fed").solve("Add 2 to 3.").answer is not None


def test_an_encoder_that_does_not_know_the_language_is_refused(encoder, tmp_path):
    (tmp_path / "train.jsonl").write_text(
        as_lines([{"text": "飞机场停着5架，起飞2架", "equation": "5-2"}] * 20)
    )
    settings = {
        "solver.name": "bert",
        "solver.pretrained": encoder,
        "data.train": tmp_path / "train.jsonl",
    }
    outcome = usm_command("run", *overrides(settings), "--out", tmp_path / "run")
    assert (outcome.code, "google-bert/bert-base-chinese" in outcome.errors) == (2, True)
