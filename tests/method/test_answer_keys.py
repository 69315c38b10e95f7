"""Learning from rows that have an answer and no equation."""

import csv
import math
import random
import shutil
from fractions import Fraction

import pytest
import torch

import usm
from tests.support import (
    LEARNING,
    STORED,
    TINY,
    as_lines,
    dataset_of,
    generated,
    overrides,
    read_lines,
    split_of,
    stage_times,
    usm_command,
)
from usm.config.loading import load_config
from usm.config.registry import SOLVERS
from usm.config.settings import DataSettings
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import canonical, write_table
from usm.data.splits.folds import folds
from usm.data.text.problem import Problem
from usm.equations.notation import to_text
from usm.equations.search import search
from usm.equations.tree import ARITHMETIC, fill
from usm.experiment.doubts import doubt_cells, trains_side_by_side
from usm.inference.answer_keys.evidence import is_slip
from usm.inference.answer_keys.symbols import AnswerKey, SearchSymbols, survey, task_of
from usm.inference.decoding import Solution
from usm.inference.model_files import read_model
from usm.method.branches import epochs_for
from usm.report.summary import verdict
from usm.storage.location import Location
from usm.training.batches import share_of
from usm.training.job import TrainingExample
from usm.training.loop import Loss

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("keys")]

KEYS = TINY | LEARNING | {"data.label_ratio": 1, "rounds": 0}
SCHOOL = {
    "{a} pupils go out. A bus seats {b}. How many buses are needed?": lambda a, b: -(-a // b),
    "{a} eggs go in trays of {b}. How many are left over?": lambda a, b: a % b,
    "A rope is {b} metres long. {a} centimetres are cut. How long is it?": lambda a, b: 100 * b - a,
    "Jo has {a} pens and gets {b}. How many has she now?": lambda a, b: a + b,
}
BOXES = "Bo has {a} plums. Each box holds {b} plums. How many boxes?"  # in the encoder's words


def keys_of(rows):
    return [{"text": row.text, "answer": canonical(row)["answer"]} for row in dataset_of(rows)]


def bank_of(stories, count):
    generator = random.Random(0)
    numbers = [(generator.randint(60, 299), generator.randint(7, 40)) for _ in range(count)]
    told = [(generator.choice(list(stories)), a, b) for a, b in numbers if a % b]
    return [{"text": text.format(a=a, b=b), "answer": stories[text](a, b)} for text, a, b in told]


def written(path, rows):
    path.write_text(as_lines(rows))
    return str(path)


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("school")
    rows = [*bank_of(SCHOOL, 240), {"text": "A cat has 4 legs. How many?", "answer": 98765}]
    settings = KEYS | {"data.train": written(folder / "bank.jsonl", rows)}
    return settings, folder / "run", usm.run(settings, out=folder / "run")


def test_keys_alone_teach_school_operations_and_conversions(school):
    _, run, result = school
    assert result["keys"]["school_operators"] == ["ceil", "mod"]
    assert (
        result["counts"]["answer_only"]
        == result["counts"]["labeled"]
        > 8 * result["counts"]["valid"]
    )
    assert result["final"]["valid"]["answer_accuracy"] > 0.9
    buses, _, rope, _ = (
        text.format(a=a, b=b)
        for text, a, b in zip(SCHOOL, (130, 0, 40, 0), (40, 0, 3, 0), strict=True)
    )
    first, second, third = usm.load(run).solve_many([buses, rope, "Al has 9, Bo 3. Who has more?"])
    assert (first.equation, first.steps) == ("ceil(130 / 40)", ["ceil(130 / 40) = 4"])
    assert second.steps == ["3 * 100 = 300", "300 - 40 = 260"]
    assert (third.answer, "other than a number" in third.reason) == (None, True)


def test_every_key_comes_back_with_its_equation_and_never_as_gold(school, tmp_path):
    settings, run, result = school
    with (run / "equations.csv").open() as stream:
        *rows, odd = csv.DictReader(stream)
    assert [row["text"] for row in (*rows, odd)] == [
        row["text"] for row in read_lines(settings["data.train"])
    ]
    assert (odd["answer"], odd["equation"], odd["label_source"]) == ("98765", "", "")
    assert {row["label_source"] for row in rows} == {"model-labelled"}
    assert all(row["steps"].endswith(f"= {row['answer']}") for row in rows)
    buses = [row for row in rows if "bus" in row["text"]]
    assert all(
        row["equation"].startswith("ceil") and float(row["confidence"]) > 0.5 for row in buses
    )
    assert "Equations were found for" in verdict(result)
    refused = usm_command("run", f"data.train={run / 'equations.csv'}", "--out", tmp_path)
    assert (refused.code, "data.proposed" in refused.errors) == (2, True)


def test_the_search_is_not_repeated_for_another_training(school, tmp_path):
    settings = school[0] | {"training.epochs": 1}
    usm.run(settings, out=tmp_path)
    before = stage_times(tmp_path)
    usm.run(settings | {"solver.hidden_size": 8}, out=tmp_path)
    new = stage_times(tmp_path).items() - before.items()
    assert {name.split("-")[0] for name, _ in new} == {"teacher", "validation"}
    assert {"symbols", "search"} < {name.split("-")[0] for name in before}


@pytest.mark.parametrize("start", ["format-1/run", "format-3/deductive"])
def test_a_saved_model_takes_on_operators_and_keeps_its_own_weights(start):
    spec = read_model(STORED / start / "model").spec
    assert spec.vocabulary.operators == ARITHMETIC
    old, once = spec.build(), spec.with_operators(["mod"])
    new = once.with_constants(["61"]).with_operators(["gcd", "mod"]).build().eval()
    assert new.vocabulary.operators == (*ARITHMETIC, "mod", "gcd")
    for earlier in (old, once.build()):
        for name, weights in earlier.state_dict().items():
            assert torch.equal(new.state_dict()[name][: len(weights)], weights)
    equation = ("gcd", "N0", "61") if new.notation == "prefix" else ("N0", "61", "gcd")
    assert new.log_prob([Problem.from_text("Bo has 4 pens.")], [equation]).isfinite()


@pytest.mark.parametrize("name", SOLVERS.built_in)
def test_every_solver_trains_on_keys(name, encoder, language_model, tmp_path):
    rows = [*keys_of(generated(30)), *bank_of({BOXES: lambda a, b: -(-a // b)}, 30)]
    settings = KEYS | {"solver.name": name, "training.epochs": 2, "training.batch_size": 16}
    settings |= {"solver.pretrained": encoder} if name in ("bert", "unilm") else {}
    settings |= {"solver.pretrained": language_model} if name == "lm" else {}
    settings |= {"solver.retrieval_threshold": 0.5} if name == "dns" else {}
    result = usm.run(
        settings | {"data.train": written(tmp_path / "bank", rows)}, out=tmp_path / "run"
    )
    has_them = name in ("gts", "graph2tree", "deductive", "bert")
    assert result["keys"]["school_operators"] == ["ceil"] * has_them
    assert result["keys"]["with_equation"] >= (50 if has_them else 25)


def test_the_loss_of_a_key_is_that_of_its_equations_summed_probability():
    class Known(torch.nn.Module):
        def log_prob(self, sources, targets):
            return torch.tensor([float(each[0]) for each in targets]).log()

    key = TrainingExample("", (("0.2",), ("0.4",)), (1.0,), 1, (0.0, math.log(0.5)))
    beams = TrainingExample("", (("0.5",), ("0.1",)), (0.75, 0.25), 1)
    losses = Loss(Known())(share_of([[key, TrainingExample.labeled("", ("0.3",))], [beams]]))
    expected = [-(math.log(0.4) + math.log(0.3)) / 2, -0.75 * math.log(0.5) - 0.25 * math.log(0.1)]
    assert losses.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("gross", "constants"), [(144, ["1", "144"]), (1, ["1"])])
def test_a_banks_own_constant_is_found_and_none_is_made_up(gross, constants):
    stories = {"Al has {a} pens and {b} gross of pens. How many?": lambda a, b: a + gross * b}
    noise = random.Random(1)
    stories["Bo has {a} pens and {b} cups. Guess how many?"] = lambda a, b: noise.randint(2, 999)
    keys = list(map(AnswerKey.of, dataset_of(bank_of(stories, 120))))
    assert survey(keys, SearchSymbols(), with_operators=True) == SearchSymbols(constants, [])


def test_hidden_equations_leave_no_trace_and_keep_their_keys():
    rows = generated(200)
    kept = []
    for ratio in (0, 0.2, 0.5):
        data = split_of(DataSettings(equation_ratio=ratio), train=rows).training
        every = [*data.rows, *data.valid]
        kept.append({row.text for row in every if row.equation})
        assert (len(kept[-1]), len(every), len(data.pool)) == (200 * ratio, 200, 0)
        hidden = [row for row in every if not row.equation]
        assert all(row.answer and row.value is None and not row.record.fields for row in hidden)
    assert kept[1] < kept[2]


def test_keys_validate_and_are_held_out_wherever_they_come_from():
    rows, config = generated(200), load_config({"data.train": "unread"})
    files = {"train": [*rows[:20], *keys_of(rows[20:100])], "unlabeled": keys_of(rows[100:])}
    parts = split_of(config.data, **files, test=rows[-10:])
    data = parts.training
    assert (len(data.rows), len(data.valid), len(data.pool)) == (171, 19, 0)
    assert not {row.text for row in parts.test} & {row.text for row in data.rows}
    for fold in folds(data, 3, config):
        assert len(fold.valid) == 57
        assert not {row.text for row in fold.valid} & {row.text for row in fold.keyed}


def test_label_ratio_hides_keys_too():
    parts = split_of(DataSettings(label_ratio=0.25), train=keys_of(generated(200)))
    assert parts.counts == {
        "labeled": 45,
        "answer_only": 45,
        "unlabeled": 150,
        "valid": 5,
        "test": 0,
    }
    assert parts.hidden.null_count == 0


def test_the_papers_recipe_names_the_setting_that_it_lacks(school):
    said = usm_command("run", "preset=paper", f"data.train={school[0]['data.train']}", "--dry-run")
    assert (said.code, "data.use_answers=true" in said.errors) == (2, True)


@pytest.mark.slow
def test_the_gains_from_keys_and_from_texts_are_told_apart(tiny, tmp_path):
    own = {"data.equation_ratio": 0.04, "data.label_ratio": 0.75, "control": True, "rounds": 1}
    said = usm_command(
        "run", *overrides(tiny | KEYS | own | {"reward.alpha": 0.5}), "--out", tmp_path
    )
    result = usm.run(tiny | KEYS | own | {"reward.alpha": 0.5}, out=tmp_path)
    gain = result["teacher"]["answer_accuracy"] - result["without_keys"]["answer_accuracy"]
    assert result["gain_from_keys"]["mean"] == pytest.approx(gain) and gain > 0.1
    assert "the keys gave +" in said.out and "from the control" in said.out


def test_training_is_as_long_as_the_keys_and_the_pool_need():
    def steps(settings, equations, keys, selected=0):
        per_epoch = math.ceil((equations + keys) / 32)
        training = load_config(settings | {"training.start_from": None}).training
        counts = (equations, keys, per_epoch)
        return per_epoch * epochs_for(training, int(bool(selected)), counts, selected)

    assert steps({}, 64, 3136) == 40 * 100
    assert 16_000 < steps({}, 64, 50_000) <= 18_000
    assert steps({}, 32_000, 32_000) == 40 * 1000
    brief = {"training.epochs": 15, "training.key_epoch_factor": 2.5}
    assert [steps(brief, *each) for each in ((3200, 0), (0, 3200))] == [1500, 3800]
    assert 64 * steps(brief, 320, 0, 40_000) >= 3 * 40_000
    assert steps({"preset": "paper"}, 320, 0, 400_000) == 80 * 10


@pytest.fixture(scope="module")
def spoiled(school, tmp_path_factory):
    """The bank with eight wrong keys, by their ids."""
    rows = read_lines(school[0]["data.train"])[:-1]
    wrong = {str(place + 1): rows[place]["answer"] for place in range(3, 200, 25)}
    for id, answer in wrong.items():
        rows[int(id) - 1]["answer"] = answer + 10
    return written(tmp_path_factory.mktemp("spoiled") / "bank.jsonl", rows), wrong


@pytest.mark.long
def test_wrong_keys_come_first_though_they_were_learned(school, spoiled, tmp_path):
    (bank, wrong), run, sheet = spoiled, tmp_path / "run", tmp_path / "doubts.jsonl"
    settings = school[0] | {"data.train": bank}
    usm.run(settings, out=run)
    said = usm_command("doubts", run / "model", bank, "-n", 8, "--out", sheet)
    assert "3 models" in said.errors and "false alarms" in said.out
    listed = read_lines(sheet)
    assert sum(row["id"] in wrong for row in listed) >= 7
    before = stage_times(run)
    assert usm_command("doubts", run, bank, "-n", 8, "--out", sheet).code == 0
    assert (stage_times(run), read_lines(sheet)) == (before, listed)

    mended = [row | {"answer": wrong.get(row["id"])} for row in listed]
    added = {"data.added": written(tmp_path / "mended.jsonl", mended)}
    said = usm_command("run", *overrides(settings | added), "--dry-run")
    assert f"corrects {sum(row['id'] in wrong for row in listed)} labels" in said.out


def test_keys_that_are_new_to_a_model_need_no_training(school, tmp_path):
    text, run = "Jo has {} pens and gets 11. How many has she now?", school[1]
    rows = [{"text": text.format(n), "answer": n + 11 + 9 * (n == 320)} for n in range(300, 340)]
    file, sheet = written(tmp_path / "new.jsonl", rows), tmp_path / "out.jsonl"
    before = stage_times(run)
    assert usm_command("doubts", run, file, "--out", sheet).code == 0
    assert [(row["id"], row["guess_answer"]) for row in read_lines(sheet)] == [("21", 331)]
    assert stage_times(run) == before
    bare = usm_command("doubts", run, written(tmp_path / "bare", [{"text": text}]), "--out", sheet)
    assert (bare.code, "no answer to check" in bare.errors) == (2, True)


@pytest.mark.parametrize("written", [128, 12, 1233, 213, 132, 12.3, -123, 321, 455, 12300])
def test_a_slip_of_the_pen_is_one_change(written):
    assert is_slip(Fraction(123), Fraction(str(written))) == (written not in (321, 455, 12300))


def test_a_model_without_its_run_checks_learned_keys_by_training_on_the_file(school, tmp_path):
    shutil.copytree(school[1] / "model", tmp_path / "alone")
    rows = [row for row in read_lines(school[0]["data.train"]) if "pens" in row["text"]][:30]
    rows[7]["answer"] += 10
    file, sheet = written(tmp_path / "some.jsonl", rows), tmp_path / "out.jsonl"
    said = usm_command("doubts", tmp_path / "alone", file, "--out", sheet)
    assert said.code == 0
    # With cores to spare, other processes have trained the later folds meanwhile.
    assert ("fold 3 teacher is already trained" in said.errors) == trains_side_by_side()
    assert read_lines(sheet)[0]["id"] == "8"
    assert not (tmp_path / "alone" / "stages").exists()


def test_a_bank_that_repeats_itself_comes_back_whole(tmp_path):
    rows = bank_of(SCHOOL, 30) * 2
    own = {"data.train": written(tmp_path / "bank", rows), "training.epochs": 1}
    result = usm.run(KEYS | own, out=tmp_path / "run")
    assert any("kept out of validation" in note for note in result["notes"])
    with (tmp_path / "run" / "equations.csv").open() as stream:
        assert [row["text"] for row in csv.DictReader(stream)] == [row["text"] for row in rows]


@pytest.mark.parametrize(
    ("text", "key", "equation"),
    [
        ("It had 7000000000 tons and lost 5. How many are left?", "6999999995", "7000000000 - 5"),
        ("Each of 3 seeds weighs 0.00002 kg. What do they weigh?", "0.00006", "3 * 0.00002"),
    ],
)
def test_a_huge_or_tiny_key_is_met_exactly(text, key, equation):
    (row,) = dataset_of([{"text": text, "answer": key}])
    found = search(task_of(AnswerKey(row.problem, row.answer, row.tolerance), SearchSymbols()))
    assert to_text(fill(found[0].equation, row.problem.values)) == equation
    assert not row.accepts(row.answer * 6) and row.accepts(Fraction(key))


@pytest.mark.parametrize("label", ["equation", "answer"])
def test_a_few_rows_without_a_usable_label_are_no_pool(label):
    rows = [canonical(row) for row in dataset_of(generated(120))]
    labeled = [{"text": row["text"], label: row[label]} for row in rows[:100]]
    for count, has_pool in ((2, False), (20, True)):
        rejected = [{"text": row["text"], "equation": "1 +"} for row in rows[100 : 100 + count]]
        assert split_of(DataSettings(), train=labeled + rejected).training.has_pool == has_pool


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_multiple_choice_key_is_corrected_by_its_letter_in_the_sheet(suffix, tmp_path):
    text = "Al has 9 figs and eats 2. How many are left?"
    (row,) = dataset_of([{"text": text, "options": ["7", "11", "18"], "answer": "B"}])
    filled = doubt_cells(row, Solution("9 - 2", 7, 0.9)) | {"answer": "A", "chance_wrong": 0.9}
    write_table(Location.of(sheet := tmp_path / f"doubts{suffix}"), [filled])
    dataset = read_dataset(sheet)
    assert [(it.text, it.answer) for it in dataset] == [(text, 7)]
    assert not [note for note in dataset.notes if "looks like labels" in note]


def test_a_column_of_versions_is_not_taken_for_labels():
    rows = [{"text": row["text"], "dataset_version": "2024-1"} for row in generated(5)]
    assert not dataset_of(rows).notes
