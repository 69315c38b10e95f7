"""Each cure that the reader prints makes the file readable."""

import gzip
import re
import shlex

import pytest

from tests.data.test_layouts import zipped
from tests.data.test_reading import workbook
from tests.support import usm_command
from usm.config.dotted import parse_overrides
from usm.config.loading import load_config
from usm.data.rows.dataset import Dataset
from usm.errors import DataError
from usm.experiment.preparation import reader
from usm.observer import Observer

TEXT = "Bo has 17 jars and sells 5. How many remain?"
TABLE = f"text,answer\n{TEXT},12\n"
SHEET = workbook(first=[["text", "answer"], [TEXT, 12]])
# A file whose message names a flag and a setting, and what stands for NAME in them.
FLAGS = {
    "column": (f"Aufgabe,Wert,Note\n{TEXT},12,x\n".encode(), "Aufgabe"),
    "unused column": (f"text,teacher's answer\n{TEXT},12\n".encode(), ""),
    "encoding": (f"text,answer\n{TEXT},12\n".encode() + b"\x81\x8d\x8f\x90\xff\x81 ,1\n", ""),
    "decimal mark": (f'text\n"{TEXT.replace("17", "17,0")}"\n'.encode(), ""),
    "keys": (f"text,A,B,C,answer\n{TEXT},1,2,3,1\n{TEXT},2,1,3,2\n".encode(), ""),
}
# What the message says to do, a file that gets it, and that file once it is done.
EDITS = {
    "Put the problems in a spreadsheet": (b"%PDF-1.7", SHEET),
    "saved as XLSX or CSV": (zipped({"mimetype": "application/vnd.oasis"}), SHEET),
    "Save it as XLSX": (b"\xd0\xcf\x11\xe0", SHEET),
    "Save it again as XLSX": (zipped({"[Content_Types].xml": ""}), SHEET),
    "pack it as ZIP": (b"Rar!\x1a", zipped({"a.csv": TABLE})),
    "pack it with gzip": (b"\x28\xb5\x2f\xfd", gzip.compress(TABLE.encode())),
    "pack it again": (gzip.compress(TABLE.encode())[:-9], gzip.compress(TABLE.encode())),
    "Remove one": (
        zipped({"a.csv": TABLE, "a.csv.gz": gzip.compress(TABLE.encode())}),
        zipped({"a.csv": TABLE}),
    ),
    "Add such a header": (f"Aufgabe,Wert\n{TEXT},12\n", TABLE),
    "Mend it there": (f'[{{"text": "{TEXT}"}}', f'[{{"text": "{TEXT}"}}]'),
    "Write them out": (
        f"<!DOCTYPE a [<!ENTITY t '{TEXT}'>]><a><b><text>&t;</text></b></a>",
        f"<!DOCTYPE a><a><b><text>{TEXT}</text></b></a>",
    ),
    "close it": (f'text,answer\n"{TEXT},12\n', f'text,answer\n"{TEXT}",12\n'),
    "put quotes around": (f"id,text\n1,Now, {TEXT}\n", f'id,text\n1,"Now, {TEXT}"\n'),
    "keep one": (
        "text\nBo has {{c1::17}} jars and sells 5, so {{c2::12}} remain.\n",
        "text\nBo has 17 jars and sells 5, so {{c2::12}} remain.\n",
    ),
    "name that field 'text'": (
        f'{{"text": "{TEXT}", "options": [{{"en": 12, "de": 12}}, {{"en": 9, "de": 9}}]}}',
        f'{{"text": "{TEXT}", "options": [{{"text": 12, "de": 12}}, {{"text": 9, "de": 9}}]}}',
    ),
    "Give each a cell": (
        f'{{"text": ["{TEXT}", "{TEXT}"], "answer": [12]}}',
        f'{{"text": ["{TEXT}", "{TEXT}"], "answer": [12, null]}}',
    ),
    "a space after the comma": ("Bo has 17,5 jars. How many?", "Bo has 17, 5 jars. How many?"),
    "put a word": ("Bo has 17 500 jars. How many?", "Bo has 17 and 500 jars. How many?"),
    "write it as a fraction": (r"Add $0.\overline{3}$ to 5.", r"Add $\frac{1}{3}$ to 5."),
    "write out what it shows": ('Add <img src="a.png"> to 5.', "Add 17 to 5."),
    "write it in plain digits": ("What is 5‰ of the 17?", "What is 0.005 of the 17?"),
    "end it with '#### '": (
        f"text,solution\n{TEXT},The answer is 12. The answer is 11.",
        f'text,solution\n{TEXT},"The answer is 12. The answer is 11.\n#### 12"',
    ),
}


def complaints(content):
    try:
        dataset = Dataset(content if isinstance(content, bytes) else content.encode(), "f")
    except DataError as error:
        return str(error)
    return "".join([*dataset.notes, *(row.reason or row.warning or "" for row in dataset)])


@pytest.mark.parametrize("cure", EDITS)
def test_doing_as_told_leaves_nothing_to_complain_of(cure):
    faulty, mended = EDITS[cure]
    assert cure in complaints(faulty)
    assert not complaints(mended)


@pytest.mark.parametrize("name", FLAGS)
def test_the_printed_flag_and_setting_work_as_printed(name, tmp_path):
    content, column = FLAGS[name]
    (file := tmp_path / "bank.csv").write_bytes(content)
    said = complaints(content).replace("NAME", column)
    value = r"(?:[\w=-]|'[^']*'|\"[^\"]*\")+"
    flag = shlex.split(re.search(rf"--[a-z-]+ {value}", said)[0])
    checked = usm_command("data", "check", file, *flag, "--json").json()
    assert checked["usable"] and flag[1] not in str(checked["files"][0]["notes"])

    (setting,) = shlex.split(re.search(rf"data\.[a-z_.]+(?:={value})?", said)[0])
    setting = setting if "=" in setting else f"{setting}={flag[1]}"
    config = load_config({"data.train": file} | parse_overrides([setting]))
    source = reader(Observer())(str(file), config.data, "train")
    assert len(source.packed) == checked["usable"]
