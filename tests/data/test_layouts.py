"""Other programs' exports, archives, folders and encodings give the same rows."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pandas
import pyarrow
import pytest

from tests.data.test_reading import table, workbook
from tests.support import SHARED, as_lines
from usm.data.files.formats import archives
from usm.data.rows.dataset import Dataset, read_dataset
from usm.data.text.reading_options import ReadingOptions
from usm.equations.answer import as_number
from usm.errors import DataError, SettingsError

ROWS = [
    {"question": "Ada packs 24 figs in boxes of 6. How many boxes?", "answer": 4},
    {"question": "Bo has 17 jars and sells 5. How many remain?", "answer": 12},
]
EXPECTED = [((24, 6), 4), ((17, 5), 12)]
LINES, FRAME = as_lines(ROWS).encode(), pandas.DataFrame(ROWS)


def read(dataset):
    return [(row.problem.values, row.answer) for row in dataset]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def tarred():
    content, member = io.BytesIO(), tarfile.TarInfo("rows.jsonl")
    member.size = len(LINES)
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(LINES))
    return content.getvalue()


def as_arrow(writer):
    sink, table = pyarrow.BufferOutputStream(), pyarrow.Table.from_pylist(ROWS)
    with writer(sink, table.schema) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def as_chat(column, role, content, speakers):
    def messages(row):
        said = ("Be brief, in 2 lines.", row["question"], f"The answer is {row['answer']}.")
        return [{role: who, content: text} for who, text in zip(speakers, said, strict=True)]

    return as_lines({column: messages(row)} for row in ROWS).encode()


SAVED = {
    **{
        f"pandas {orient}": FRAME.to_json(orient=orient).encode()
        for orient in ("columns", "index", "split", "table", "values")
    },
    "hub": json.dumps({"rows": [{"row_idx": 0, "row": row} for row in ROWS]}).encode(),
    "chat": as_chat("messages", "role", "content", ("system", "user", "assistant")),
    "sharegpt": as_chat("conversations", "from", "value", ("system", "human", "gpt")),
    "feather": as_arrow(pyarrow.ipc.new_file),
    "arrow stream": as_arrow(pyarrow.ipc.new_stream),
    "no header": FRAME.to_csv(header=False, index=False).encode(),
    "no header, ids": FRAME.to_csv(header=False, sep="\t").encode(),
    "gz": gzip.compress(LINES),
    "bz2": bz2.compress(LINES),
    "xz": lzma.compress(LINES),
    "tar": tarred(),
    "zip": zipped({"a/rows.jsonl": LINES, "README.md": "Has 2 rows.", "__MACOSX/._a": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_layout_gives_the_same_rows(name):
    assert read(Dataset(SAVED[name], name)) == EXPECTED


GRID = [list(row.values()) for row in ROWS]
TABLE_SAVINGS = {
    "csv": lambda rows: Dataset(table(rows).encode(), "f", suffix=".csv"),
    "semicolons": lambda rows: Dataset(table(rows, delimiter=";").encode(), "f", suffix=".csv"),
    "tabs": lambda rows: Dataset(table(rows, delimiter="\t").encode(), "f", suffix=".txt"),
    "workbook": lambda rows: Dataset(workbook(Sheet=rows), "f"),
    "json": lambda rows: Dataset(json.dumps(rows).encode(), "f"),
}


@pytest.mark.parametrize("saving", TABLE_SAVINGS)
@pytest.mark.parametrize(
    "title", ["Homework", "Grade 3 word problems", "Fractions, week 2", "三年级"]
)
@pytest.mark.parametrize("has_ids", [False, True])
def test_a_table_without_a_header_reads_the_same_under_a_title(saving, title, has_ids):
    rows = [[f"q{place}", *row] for place, row in enumerate(GRID)] if has_ids else GRID
    dataset = TABLE_SAVINGS[saving]([[title], [], *rows])
    assert read(dataset) == EXPECTED
    assert [row.record.number for row in dataset] == [3, 4]
    assert any(f"{title!r} was taken for a title" in note for note in dataset.notes)


def test_a_title_that_is_a_columns_name_puts_no_label_into_the_text():
    assert read(TABLE_SAVINGS["csv"]([["Problems"], *GRID])) == EXPECTED


@pytest.mark.parametrize("saving", TABLE_SAVINGS)
@pytest.mark.parametrize("first", ["Add 3 to 4", "Find the half of 8", "Take 5 from a dozen."])
def test_a_first_problem_without_a_label_is_no_title(saving, first):
    assert TABLE_SAVINGS[saving]([[first], *GRID]).rows[0].text == first


@pytest.mark.parametrize("saving", TABLE_SAVINGS)
def test_an_unknown_header_under_a_title_is_still_refused(saving):
    with pytest.raises(DataError, match="no column named"):
        TABLE_SAVINGS[saving]([["Homework"], ["Aufgabe", "Note"], *GRID])


def test_a_folder_is_read_in_order_and_names_what_it_leaves_out(tmp_path):
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(FRAME[1:].to_csv(index=False).encode()))
    (tmp_path / "a.jsonl").write_text(as_lines(ROWS[:1]))
    (tmp_path / "plot.png").write_bytes(b"\x89PNG")
    dataset = read_dataset(tmp_path)
    assert read(dataset) == EXPECTED
    assert dataset.rows[1].place == "file 'b.csv', row 2"
    assert any("not read: 'plot.png'" in note for note in dataset.notes)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.txt": content})])
def test_an_archive_past_the_limit_is_refused(pack, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(DataError, match="limit of 1 MB"):
        Dataset(pack(b"Add 1 to 2.\n" * 100_000), "f")


def test_a_damaged_archive_is_refused_whole():
    with pytest.raises(DataError, match="damaged archive"):
        Dataset(gzip.compress(LINES)[:-12], "f")
    with pytest.raises(DataError, match=r"'b\.json'.*not valid JSON"):
        Dataset(zipped({"a.jsonl": LINES, "b.json": '[{"text": '}), "f")


@pytest.mark.parametrize("encoding", ["big5", "gb18030", "utf-8", "utf-16"])
def test_the_encoding_is_found_and_stated(encoding):
    text = "學校買了45本書，借給同學9本，還剩下多少本？"
    dataset = Dataset(f"text\n{text}\n".encode(encoding), "f")
    assert (dataset.rows[0].text, dataset.encoding) == (text, encoding)


@pytest.mark.parametrize("text", ["Zoë été açaí 5", "über niño é 3½", "Éloïse é été 5", "é à ü 2½"])
def test_valid_utf_8_is_read_as_utf_8_however_short(text):
    dataset = Dataset(f"text\n{text}\n".encode(), "f")
    assert (dataset.rows[0].text, dataset.encoding) == (text, "utf-8")


def test_a_product_in_cp1252_is_not_taken_for_utf_8():
    content = "text,answer\nBo has 7×½ and buys 5 more. How many has he now?,12\n".encode("cp1252")
    assert Dataset(content, "f").rows[0].problem.values == (7, 0.5, 5)


def test_a_named_encoding_is_used():
    text = "Łucja has 5 pens."
    reading = ReadingOptions(encoding="cp1250")
    assert Dataset(text.encode("cp1250"), "f", reading=reading).rows[0].text == text
    with pytest.raises(SettingsError, match="no known encoding"):
        ReadingOptions(encoding="big6")


@pytest.mark.parametrize("name", ["teacher_answer", "value"])
def test_an_unused_column_that_looks_like_labels_is_named(name):
    content = FRAME.rename(columns={"answer": name}).to_csv(index=False).encode()
    assert f"--column answer={name}" in Dataset(content, "f").notes[0]
    assert read(Dataset(content, "f", {"answer": name})) == EXPECTED


def test_the_columns_that_mark_a_models_labels_are_not_taken_for_labels():
    content = b"text,equation,label_source,label_model\nAdd 3 to 4.,3+4,model-labelled,small\n"
    assert not Dataset(content, "f").notes


def fault_in(sample, expected):
    """Describe the first difference. Texts are compared without their spacing."""
    try:
        rows = read_dataset(sample).rows
    except DataError as refusal:
        return str(refusal)
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    for row, wanted in zip(rows, expected, strict=True):
        if row.reason:
            return f"{row.place}: {row.reason}"
        if "text" in wanted and row.text.split() != wanted["text"].split():
            return f"{row.place}: the text is {row.text!r}"
        if (values := list(map(float, row.problem.values))) != wanted["quantities"]:
            return f"{row.place}: the quantities are {values}"
        answer = None if row.answer is None else float(as_number(row.answer))
        is_dropped = wanted.get("or_no_key") and answer is None and row.warning
        if answer != pytest.approx(wanted["answer"]) and not is_dropped:
            return f"{row.place}: the answer is {answer}"
    return None


def test_the_shared_samples_have_their_values():
    folder = SHARED.parent / "inputs"
    if not folder.exists():
        pytest.skip("the samples are not in ../shared/inputs")
    expected = json.loads((folder / "expected.json").read_text())
    faults = {name: fault_in(folder / name, rows) for name, rows in expected.items()}
    report = "\n".join(f"{name}: {fault}" for name, fault in faults.items() if fault)
    assert not report, report


@pytest.mark.slow
def test_gsm8k_has_every_answer_and_most_equations(public_data):
    rows = read_dataset(public_data / "gsm8k" / "train.jsonl").rows
    assert all(row.answer is not None for row in rows)
    assert sum(row.equation is not None and row.value == row.answer for row in rows) >= 5500
    assert not any(row.disagrees for row in rows)


@pytest.mark.parametrize("stray", [b"Bo\x92s", b"Ren\xe9e", b"5\xa0kg", b"\xff", b"\x81"])
@pytest.mark.parametrize("number", ["−4", "3½", "⅔", "５％", "2⅛", "£5"])
def test_a_stray_byte_changes_no_number_silently(number, stray):
    clean = f"text\nIt was {number} and then rose by 7. What is it now?\n".encode()
    try:
        row = Dataset(clean + b"Add 1 to 2 for " + stray + b".\n", "f").rows[0]
    except DataError as refusal:
        assert "--encoding" in str(refusal)
    else:
        assert row.reason or row.problem.values == Dataset(clean, "f").rows[0].problem.values


def test_the_rows_beside_a_stray_byte_read_as_in_a_clean_file():
    content = "text\nIt was −4 and rose by 3½. What is it?\n".encode() + b"Add Bo\x92s 1 to 2.\n"
    assert [row.problem.values for row in Dataset(content, "f")] == [(-4, 3.5), (1, 2)]


def test_sampled_rows_keep_their_places_and_are_read_once():
    rows = [{"question": f"Add {number} to 100.", "answer": number + 100} for number in range(9)]
    dataset = Dataset(as_lines(rows).encode(), "bank.jsonl", suffix=".jsonl")
    sample = dataset.sample(4)
    assert [row.answer for row in dataset] == list(range(100, 109))
    assert len({*map(id, sample)} & {*map(id, dataset.rows)}) == 4
