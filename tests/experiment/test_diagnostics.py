"""A pseudo-label accuracy comes with its sample's size, and only from a sample that bears it."""

import json
import re

import pytest

from tests.support import ROOT, as_lines, generated, overrides, read_lines, usm_command

pytestmark = pytest.mark.slow

UNREADABLE = [{"text": f"Add {each} to 2.", "equation": "1+", "answer": 0.1} for each in range(40)]


def shows(page, *cells):
    return re.search("<td[^>]*>".join(f"{each}</td>" for each in cells), page.read_text())


def run_with_texts(tiny, folder, ratio, extra=()):
    """Return the first round's entry, and the cells of its row on the console."""
    (folder / "train").write_text(as_lines([*read_lines(tiny["data.train"]), *extra]))
    texts = [{"id": "text", "text": row["text"]} for row in generated(60, seed=8)]
    (folder / "pool").write_text(as_lines(texts))
    files = {"data.train": folder / "train", "data.unlabeled": folder / "pool"}
    settings = tiny | files | {"data.label_ratio": ratio, "training.epochs": 1}
    outcome = usm_command("run", *overrides(settings), "--out", folder / "run")
    (row,) = (line.split() for line in outcome.out.splitlines() if line.split()[:1] == ["1"])
    return json.loads((folder / "run/result.json").read_text())["rounds"][0], row


@pytest.mark.parametrize(("ratio", "extra", "checked"), [(1, UNREADABLE, 0), (0.95, [], 10)])
def test_rejected_rows_or_a_handful_give_no_figure(tiny, tmp_path, ratio, extra, checked):
    first, row = run_with_texts(tiny, tmp_path, ratio, extra)
    assert (first["pseudo_label_accuracy"], first["pool_accuracy"]) == (None, None)
    assert (first["pool_checked"], first["precision_curve_data"]) == (checked, "valid")
    assert row[-3:-1] == [str(first["pseudo_labels_checked"]), "-"]


def test_a_figure_comes_with_its_sample_size(tiny, tmp_path):
    first, row = run_with_texts(tiny, tmp_path, 0.5, UNREADABLE)
    selected = [each for each in read_lines(tmp_path / "run/rounds/1.jsonl") if each["selected"]]
    checked = sum(each["id"] != "text" and int(each["id"]) <= 200 for each in selected)
    assert checked == first["pseudo_labels_checked"] < first["selected"]
    assert (first["pool_checked"], first["precision_curve_data"]) == (100, "pool")
    cells = [str(checked), f"{100 * first['pseudo_label_accuracy']:.1f}"]
    assert row[-3:-1] == cells
    assert shows(tmp_path / "run/report.html", *cells)


def test_a_stored_figure_without_a_sample_size_says_so(tmp_path):
    stored = ROOT / "tests/stored/format-1/run"
    assert usm_command("report", stored, "--out", tmp_path / "page.html").code == 0
    assert shows(tmp_path / "page.html", "unknown", "86.2")
    assert "| 86.2 | unknown | 72.2 | unknown |" in (tmp_path / "page.md").read_text()
