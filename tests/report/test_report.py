import base64
import csv
import hashlib
import itertools
import json
import re
import shutil
import subprocess

import pytest
import yaml

import usm
from tests.support import LEARNING, as_lines, generated, usm_command
from usm.config.dotted import flatten, nest
from usm.hashing import fingerprint
from usm.report.comparison import csv_row, figures
from usm.report.frame import read_runs
from usm.report.latex import latex
from usm.report.summary import Table, verdict
from usm.storage.location import Location
from usm.storage.sweep_state import SweepState, Trial

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def make_run(tiny, tmp_path_factory):
    """Copies of one real run, with the settings and test scores that a test asks for."""
    original = tmp_path_factory.mktemp("run")
    usm.run(tiny | {"preset": "paper", "selection.beta_scale": 1}, out=original)

    def make(folder, teacher, final, train="/d/mawps/fold0/train.csv", seed=0, alpha=0.5):
        shutil.copytree(original, folder, ignore=shutil.ignore_patterns("stages"))
        config = yaml.safe_load((folder / "config.yaml").read_text())
        config["data"] |= {"train": train, "label_ratio": 0.25}
        config["seed"], config["reward"]["alpha"] = seed, alpha
        (folder / "config.yaml").write_text(yaml.dump(config))
        result = json.loads((folder / "result.json").read_text())
        result["teacher"]["answer_accuracy"], result["final"]["answer_accuracy"] = teacher, final
        result["gain"] = {"mean": final - teacher, "margin": 0.001, "size": 30}
        result["best_round"] = 1
        result.pop("rejected_student", None)
        (folder / "result.json").write_text(json.dumps(result))
        return folder

    return make


def test_means_paired_intervals_and_published_figures(make_run, tmp_path):
    scores = [(0.50, 0.52), (0.60, 0.63), (0.70, 0.74)]
    runs = [make_run(tmp_path / str(seed), *pair, seed=seed) for seed, pair in enumerate(scores)]
    runs.append(make_run(tmp_path / "ablation", 0.50, 0.40, alpha=0))
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    rows = {
        row["method"]: row
        for row in csv.DictReader((tmp_path / "page.csv").read_text().splitlines())
    }
    assert {name: row["runs"] for name, row in rows.items()} == {
        "GTS": "3",
        "GTS-USM": "3",
        "GTS-USM-w/o-QG": "1",
    }
    columns = ("answer_accuracy", "gain", "gain_margin", "paper_answer_accuracy")
    expected = [0.63, 0.03, 4.3027 * 0.01 / 3**0.5, 0.6589]
    assert [float(rows["GTS-USM"][name]) for name in columns] == pytest.approx(expected, abs=1e-5)
    for suffix in (".html", ".md"):
        assert "+3.0 ± 2.5" in (tmp_path / "page").with_suffix(suffix).read_text()
    assert "| published, on Math23K | 50.0 | 57.1 |" in (tmp_path / "page.md").read_text()


@pytest.fixture
def labeled_sweep(make_run, tmp_path):
    """Two methods of the user's naming, on three seeds."""
    state, folder = (
        SweepState(description="Ours & theirs, 100%.", trials_per_cell=1),
        tmp_path / "s",
    )
    for seed, (label, alpha) in itertools.product(range(3), {"[ours]_1": 0.9, "基线": 0.5}.items()):
        trial = Trial(
            cell=fingerprint(seed, label),
            number=0,
            conditions={"method": label, "seed": seed},
            params={},
            status="complete",
            metrics={"best_valid_answer_accuracy": 0.2 + seed / 5, "label_count": 60},
        )
        run = make_run(folder / trial.folder, 0.4, alpha - seed / 10, seed=seed, alpha=alpha)
        change(run, {}, notes=["Mind #3."])
        state.cells.append(trial.cell)
        state.trials.append(trial)
    state.write(Location.of(folder))
    return folder


def test_latex_keeps_labels_and_notes_and_offers_the_standard_deviation(labeled_sweep, tmp_path):
    def tables(*options):
        out = tmp_path / "tables.tex"
        assert usm_command("report", labeled_sweep, "--out", out, *options).code == 0
        return out.read_text().replace(r"\ensuremath{\pm}", "±")

    intervals, deviations = tables(), tables("--deviation")
    assert "80.0 ± 24.8 (n=3)" in intervals and "standard deviation" not in intervals
    assert "80.0 ± 10.0 (n=3)" in deviations and "40.0 ± 20.0" in deviations
    assert "+40.0 ± 24.8" in intervals and "+40.0 ± 24.8" in deviations
    (paper,) = [part for part in deviations.split(r"\begin{table}") if "80.0 ± 10.0" in part]
    assert r"[ours]\_1 (GTS-USM)" in paper and "{}GTS & " in paper
    assert "is the standard deviation" in paper and "All runs have preset=paper" in paper
    assert r"Ours \& theirs, 100\%." in deviations and r"Mind \#3." in deviations


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_whatever_the_labels_and_however_long_the_tables(labeled_sweep, tmp_path):
    assert usm_command("report", labeled_sweep, "--out", tmp_path / "sweep.tex").code == 0
    signs = "".join(map(chr, [*range(0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]))
    rows = [[signs[start : start + 20], "1"] for start in range(0, len(signs), 20)]
    tables = {f"中 $ {number}": Table(["*", "[a] " * 9], [["[b]", "*"]]) for number in range(60)}
    tables |= {"empty": Table(["a"], []), "signs": Table(["a", "b"], rows)}
    tables["tall"] = Table(["a"], [["a long setting " * 9]] * 40)
    (tmp_path / "odd.tex").write_text(latex(tables, ["}"], ["\\end{document}"]))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{sweep}\input{odd}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout


def test_legends_name_trials_and_unnamed_runs_by_their_settings(labeled_sweep, make_run, tmp_path):
    unnamed = make_run(tmp_path / "0123456789abcdef", 0.5, 0.6, seed=7)
    for folder, name in {labeled_sweep: "method=基线 seed=2", unnamed: "seed=7"}.items():
        assert usm_command("report", folder, "--out", tmp_path / "plot.svg").code == 0
        for plot in ("plot.svg", "plot.2.svg"):
            texts = " ".join(re.findall("<text.*?>(.*?)</text>", (tmp_path / plot).read_text()))
            assert name in texts and not re.search("[0-9a-f]{8}", texts)


def outcomes_in(page):
    table = page.read_text().partition("## Did the unlabeled data help?")[2]
    header, _, *rows = (line[2:-2].split(" | ") for line in re.findall(r"(?m)^\|.*", table))
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("finals", "helped"),
    [
        ((0.52, 0.53, 0.54), "yes, or longer training did"),
        ((0.45, 0.53, 0.60), "within chance"),
        ((0.45, 0.50, 0.52), "no"),
    ],
)
def test_a_report_says_what_was_run_and_whether_it_helped(make_run, tmp_path, finals, helped):
    runs = [
        make_run(tmp_path / str(seed), 0.5, final, seed=seed) for seed, final in enumerate(finals)
    ]
    for run, selected, right in zip(runs, (3, 6, 12), (0.5, None, 0.7), strict=True):
        result = json.loads((run / "result.json").read_text())
        result["rounds"][0] |= {"selected": selected, "pseudo_label_accuracy": right}
        result["rounds"][0]["pseudo_labels_checked"] = selected - 1
        result["best_round"] = int(selected > 3)
        (run / "result.json").write_text(json.dumps(result))
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    (row,) = outcomes_in(tmp_path / "page.md")
    width = yaml.safe_load((runs[0] / "config.yaml").read_text())["solver"]["hidden_size"]
    assert row["pseudo-labels selected"] == f"7 of {result['counts']['unlabeled']}"
    assert row["selected problems checked"] == "6 in 2 of 3 runs"
    names = (
        "hidden size",
        "seeds",
        "selected pseudo-labels correct (%)",
        "runs that kept a student",
    )
    assert [row[name] for name in (*names, "helped")] == [
        str(width),
        "0, 1, 2",
        "60.0",
        "2",
        helped,
    ]


def test_runs_too_many_to_name_share_their_methods_label_in_the_plots(make_run, tmp_path):
    runs = [make_run(tmp_path / f"run{seed}", 0.5, 0.6, seed=seed) for seed in range(19)]
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    plots = re.findall(r"base64,([^\"]+)", (tmp_path / "page.html").read_text())
    assert [base64.b64decode(plot).count(b"MAWPS 25%, paper: ") for plot in plots] == [1, 1]


@pytest.mark.parametrize(
    ("over_control", "conclusion"),
    [(0.05, "data helped."), (0.01, "could be chance."), (-0.01, "did not help.")],
)
def test_the_verdict_rests_on_the_control_too(make_run, tmp_path, over_control, conclusion):
    run = make_run(tmp_path / "run", 0.5, 0.6)
    result = json.loads((run / "result.json").read_text())
    result |= {
        "best_round": 1,
        "control": result["teacher"] | {"answer_accuracy": 0.6 - over_control},
    }
    for key, mean in {"gain": 0.1, "gain_over_control": over_control}.items():
        result[key] = {"mean": mean, "margin": 0.02, "size": 30}
    (run / "result.json").write_text(json.dumps(result))
    assert usm_command("report", run, "--out", tmp_path / "page.html").code == 0
    assert conclusion in (tmp_path / "page.html").read_text()
    tables = (tmp_path / "page.md").read_text()
    assert f"gain over its control |  | {100 * over_control:+.1f} ± 2.0" in tables
    assert "GTS-control" in tables


def test_the_page_is_self_contained_and_users_text_stays_text(make_run, tmp_path):
    name = "<img src=x>$\\b|$"
    run = make_run(tmp_path / name, 0.5, 0.6, train=f"/d/{name}.csv")
    assert usm_command("report", run, "--out", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert "<img src=x>" not in page
    assert "&lt;img src=x&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert "\\<img src=x\\>" in (tmp_path / "page.md").read_text()


def test_a_folder_of_a_newer_format_or_of_none_is_refused(make_run, tmp_path):
    run = make_run(tmp_path / "run", 0.5, 0.6)
    (run / "result.json").write_text('{"format_version": 99}')
    for folder, message in {run: "newer usm", tmp_path: "holds no result.json"}.items():
        assert message in usm_command("report", folder, "--out", tmp_path / "page.html").errors


def change(run, settings, contents=(), **result):
    """Give a run other settings, and its files other contents."""
    config = flatten(yaml.safe_load((run / "config.yaml").read_text())) | settings
    (run / "config.yaml").write_text(yaml.dump(nest(config)))
    stored = json.loads((run / "result.json").read_text()) | result
    stored["fingerprints"] |= dict(contents)
    (run / "result.json").write_text(json.dumps(stored))
    return run


def figures_of(folders):
    runs, _ = read_runs([Location.of(folder) for folder in folders])
    return list(figures(runs).itertuples())


def rows_of(runs, method="GTS-USM"):
    """Return each row's count of runs and mean accuracy, by its settings."""
    rows = [csv_row(figure) for figure in figures_of(runs)]
    rows = [row for row in rows if row["method"] == method]
    found = {row["settings"]: (row["runs"], round(row["answer_accuracy"], 6)) for row in rows}
    assert len(found) == len(rows)
    return found


OTHER_DATA = {
    "data.added=d/sheets/1.csv": ({"data.added": ["/d/sheets/1.csv"]}, {"added.1": "a"}),
    "data.unlabeled=d/e/pool.csv": ({"data.unlabeled": "/d/e/pool.csv"}, {"unlabeled": "a"}),
    "data.valid=d/e/valid.csv": ({"data.valid": "/d/e/valid.csv"}, {"valid": "a"}),
    "data.test=d/e/svamp.json": ({"data.test": "s3://d/e/svamp.json?key=k"}, {"test": "a"}),
    "data.train=mawps/fold*/clean.csv": (
        {"data.train": "/d/mawps/fold0/clean.csv"},
        {"train": "a"},
    ),
    "data.train=mawps/fold0/train.csv (contents abcdef01)": ({}, {"train": "abcdef0123"}),
    "data.train=/e/mawps/fold*/train.csv": (
        {"data.train": "/e/mawps/fold0/train.csv"},
        {"train": "a"},
    ),
    "data.valid_share=0.2": ({"data.valid_share": 0.2}, {}),
    "data.use_answers=True": ({"data.use_answers": True}, {}),
    "data.phrases=spacy": ({"data.phrases": "spacy"}, {}),
    "data.columns.text=Task": ({"data.columns.text": "Task"}, {}),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("said", OTHER_DATA)
def test_runs_on_other_data_get_a_row_that_says_so(make_run, tmp_path, said, seed):
    before = make_run(tmp_path / "before", 0.2, 0.25)
    after = change(make_run(tmp_path / "after", 0.2, 0.33, seed=seed), *OTHER_DATA[said])
    rows = rows_of([before, after])
    assert sorted(rows.values()) == [(1, 0.25), (1, 0.33)]
    assert [row for settings, row in rows.items() if settings.endswith(said)] == [(1, 0.33)]
    teachers = list(rows_of([before, after], "GTS").values())
    is_shared = said.startswith("data.phrases")
    assert teachers == ([(1 + seed, 0.2)] if is_shared else [(1, 0.2)] * 2)


def test_real_runs_before_and_after_added_labels_stay_apart(tiny, tmp_path):
    sheet, runs = tmp_path / "sheet.jsonl", []
    for count in (0, 4, 8):  # the sheet grows under one name
        sheet.write_text(as_lines(generated(count, seed=5)))
        runs.append(tmp_path / str(count))
        added = {"data.added": [str(sheet)] if count else []}
        usm.run(tiny | added | {"rounds": 0, "training.epochs": 1}, out=runs[-1])
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    rows = list(csv.DictReader((tmp_path / "page.csv").read_text().splitlines()))
    assert [row["runs"] for row in rows] == ["1"] * 3
    digest = hashlib.sha256(sheet.read_bytes()).hexdigest()[:8]
    for suffix in (".html", ".md", ".csv"):
        assert f"sheet.jsonl (contents {digest})" in (tmp_path / f"page{suffix}").read_text()


def test_folds_seeds_and_copies_of_a_file_are_averaged(make_run, tmp_path):
    def run(fold, seed, root="/d", added=()):
        name = f"{fold}-{seed}-{len(added)}"
        files = {role: f"{root}/mawps/fold{fold}/{role}.csv" for role in ("train", "test")}
        settings = {f"data.{role}": path for role, path in files.items()}
        settings |= {"data.added": list(added), "data.unlabeled": f"{root}/pool.csv"}
        contents = {role: f"{role}{fold}" for role in files} | {"unlabeled": "pool"}
        made = make_run(tmp_path / name, 0.5, 0.5 + fold / 10, seed=seed)
        return change(made, settings, contents | ({"added.1": "sheet"} if added else {}))

    runs = [run(fold, 0) for fold in range(3)] + [run(fold, 1, "/moved") for fold in range(3)]
    ((settings, row),) = rows_of(runs).items()
    assert (row, "data." in settings) == ((6, 0.6), False)
    runs += [run(fold, 0, added=["/d/sheets/1.csv"]) for fold in range(2)]
    assert rows_of(runs) == {settings: row, f"{settings}, data.added=d/sheets/1.csv": (2, 0.55)}


@pytest.mark.parametrize(
    ("settings", "result", "said"),
    [
        ({"compute.train_workers": 2}, {}, "compute.train_workers=2"),
        ({}, {"usm_version": "9.0"}, "usm=9.0"),
        ({}, {}, "run b/same"),
    ],
)
def test_a_rerun_that_scored_otherwise_is_not_dropped(make_run, tmp_path, settings, result, said):
    first = make_run(tmp_path / "a/same", 0.5, 0.6)
    second = change(make_run(tmp_path / "b/same", 0.5, 0.7), settings, **result)
    rows = rows_of([first, second])
    assert sorted(rows.values()) == [(1, 0.6), (1, 0.7)]
    assert [row for name, row in rows.items() if name.endswith(said)] == [(1, 0.7)]
    assert list(rows_of([first, second], "GTS").values()) == [(1, 0.5)]


def test_a_plot_joins_no_label_ratios_of_different_data(make_run, tmp_path):
    runs = [make_run(tmp_path / name, 0.5, 0.6) for name in ("quarter", "half")]
    change(runs[1], {"data.label_ratio": 0.5, "data.added": ["/d/e/1.csv"]}, {"added.1": "a"})
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    plot = re.findall(r"base64,([^\"]+)", (tmp_path / "page.html").read_text())[0]
    assert b"GTS-USM (data.added=d/e/1.csv)" in base64.b64decode(plot)


@pytest.mark.parametrize(("precision", "is_told"), [(0.1, True), (0.5, True), (0.8, False)])
def test_a_selection_that_is_no_better_than_the_pool_is_told(
    make_run, tmp_path, precision, is_told
):
    result = json.loads((make_run(tmp_path / "run", 0.5, 0.6) / "result.json").read_text())
    result["rounds"][0] |= {"selected": 9, "valid_selected": 10, "valid_pool_accuracy": 0.5}
    result["rounds"][0]["valid_selection_accuracy"] = precision
    assert ("no more precise than the pool" in verdict(result)) == is_told


def test_a_rejected_student_has_its_own_test_score(tiny, tmp_path):
    ruinous = {"training.student_epochs": 1, "training.least_pool_passes": 0, "promotion": "better"}
    result = usm.run(tiny | LEARNING | ruinous | {"control": True}, out=tmp_path)
    assert result["best_round"] == 0
    assert result["rejected_student"]["answer_accuracy"] < result["final"]["answer_accuracy"]
    assert "rejected student" in (tmp_path / "report.html").read_text()
    assert list(tmp_path.glob("stages/control-*"))
    rows = figures_of([tmp_path])
    models = {"teacher": "teacher", "control": "control", "student": "rejected_student"}
    assert {row.model: row.answer.mean for row in rows} == {
        row: result[model]["answer_accuracy"]
        for row, model in (models | {"final": "final"}).items()
    }
    always = usm.run(tiny | LEARNING | ruinous | {"promotion": "always"}, out=tmp_path)
    assert always["final"]["answer_accuracy"] == result["rejected_student"]["answer_accuracy"]


def test_a_teacher_never_stands_in_for_a_control(make_run, tmp_path):
    runs = [make_run(tmp_path / str(seed), 0.5, 0.6, seed=seed) for seed in range(3)]
    for run, accuracy in zip(runs, (0.55, 0.65, None), strict=True):
        scores = json.loads((run / "result.json").read_text())["teacher"]
        control = accuracy and scores | {"answer_accuracy": accuracy}
        change(run, {"control": True}, control=control, best_round=int(bool(accuracy)))
    rows = {row.model: row for row in figures_of(runs)}
    assert (rows["control"].answer.size, rows["control"].answer.mean) == (2, pytest.approx(0.6))
    assert rows["final"].gains["control"].mean == pytest.approx(0)


def test_runs_on_other_training_files_show_every_difference_and_whose_each_note_is(
    make_run, tmp_path
):
    first = change(make_run(tmp_path / "one", 0.5, 0.6, train="/d/a.csv"), {}, notes=["Mind it."])
    second = make_run(tmp_path / "two", 0.5, 0.6, train="/d/b.csv")
    change(second, {"data.valid_share": 0.2}, {"train": "b"})
    assert usm_command("report", first, second, "--out", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert "data.valid_share=0.2" in page and "one: Mind it." in page


def test_a_report_of_other_runs_never_replaces_a_runs_own(make_run, tmp_path):
    first, second = (make_run(tmp_path / name, 0.5, 0.6) for name in "ab")
    before = (page := first / "report.html").read_bytes()
    for runs in ([first, second], [second]):
        assert usm_command("report", *runs, "--out", page, "--force").code == 2
    assert page.read_bytes() == before and usm_command("report", first, "--out", page).code == 0


def test_two_equal_gains_within_chance_are_within_chance(make_run, tmp_path):
    gain = {"mean": 0.029, "margin": 0.035, "size": 384}
    runs = [make_run(tmp_path / str(seed), 0.5, 0.529, seed=seed) for seed in range(2)]
    runs = [change(run, {}, gain=gain, best_round=1) for run in runs]
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    assert [row["helped"] for row in outcomes_in(tmp_path / "page.md")] == ["within chance"]
    assert "± 0.0" not in (tmp_path / "page.md").read_text()


def test_a_runs_page_is_true_to_the_run(make_run, tmp_path):
    def page_of(settings, **result):
        run = make_run(tmp_path / str(len(list(tmp_path.iterdir()))), 0.6, 0.5)
        usm_command("report", change(run, settings, **result), "--out", run / "page.html")
        return (run / "page.html").read_text()

    worse = {"mean": -0.1, "margin": 0.05, "size": 30}
    page = page_of({"selection.strategy": "agreement", "reward.alpha": 0}, best_round=1, gain=worse)
    assert "GTS self-trained by agreement" in page and "GTS-USM" not in page
    assert "65.9" not in page and "65.9" in page_of({})  # the paper's figure for its own method
    assert "it is worse than its teacher." in page
    assert re.search(r"Problems: \d+ labeled, .*\d+ unlabeled, .*\d+ validation", page)
    assert "GTS-control" not in page_of({"control": True}, best_round=0, control=None)


def test_runs_on_different_folds_get_different_tables(make_run, tmp_path):
    runs = []
    for fold, alpha in enumerate((0.5, 0.7)):
        run = make_run(
            tmp_path / f"run{fold}", 0.5, 0.6, f"/d/mawps/fold{fold}/train.csv", 0, alpha
        )
        test = {"data.test": f"/d/mawps/fold{fold}/dev.csv"}
        runs.append(change(run, test, {"train": f"a{fold}", "test": f"b{fold}"}))
    assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
    titles = re.findall("(?m)^## MAWPS.*", (tmp_path / "page.md").read_text())
    assert titles == [f"## MAWPS, test accuracy on fold{fold}" for fold in range(2)]


@pytest.mark.parametrize(("student", "is_explained"), [(0.4, True), (0.5, False)])
def test_a_student_that_is_kept_with_a_lower_score_is_explained(
    make_run, tmp_path, student, is_explained
):
    result = json.loads((make_run(tmp_path / "run", 0.5, 0.6) / "result.json").read_text())
    result["teacher"]["valid"]["answer_accuracy"] = 0.5
    result["rounds"][0]["valid_answer_accuracy"] = student
    assert ("Round 1 was kept although" in verdict(result)) == is_explained


def test_a_report_counts_each_sources_labels_and_gives_its_gain(make_run, tmp_path):
    plain, mixed = (make_run(tmp_path / name, 0.5, 0.6) for name in ("plain", "mixed"))
    counts = json.loads((mixed / "result.json").read_text())["counts"]
    gains = {
        f"gain_from_{source}": {"mean": mean, "margin": 0.01, "size": 30}
        for source, mean in {"keys": 0.02, "proposals": 0.03, "added": 0.04}.items()
    }
    change(mixed, {}, counts=counts | {"labeled": 60, "answer_only": 20, "proposed": 7}, **gains)
    said = verdict(json.loads((mixed / "result.json").read_text()))
    for part in ("keys gave +2.0", "proposals gave +3.0", "data.added gave the teacher +4.0"):
        assert part in said
    assert usm_command("report", plain, mixed, "--out", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.md").read_text()
    assert "mixed learned from 40 equations and 20 answer keys and 7 model-labelled prop" in page
    assert "| answer keys | model-labelled proposals |" in page
