"""Downloads public data sets from their pinned sources. None of them ships with usm."""

import hashlib
import json
import urllib.request
from collections.abc import Callable, Mapping
from functools import partial
from http.client import HTTPException
from typing import NamedTuple

from usm.data.files.columns import Columns
from usm.data.files.formats.detection import read_records
from usm.errors import DataError
from usm.storage.location import Files
from usm.storage.output import Output

DEFAULT_MIRROR = "https://raw.githubusercontent.com"
MAX_BYTES = 100 * 2**20

_SVAMP = "arkilpatel/SVAMP/689d7ccac74b9983a2ac7cc3b264f441b99e7c53"
_MATH_EN = "SumbeeLei/Math_EN/78156d60a362c2530a912e4e5034caca926eee0b/data"
_GSM8K = "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data"
_APE210K = "Chenny0808/ape210k/52c52ebb517fdcd3dc69e908cc45f8bb0a121094/data"
_GIT_ID_LENGTH = 40
_MAWPS_SHA256 = {
    "fold0/train.csv": "0674253e6099813cefbb1d6eae3d2dc784ab6ebfdaf8755f6ebb4b99fc1f6ebe",
    "fold0/dev.csv": "bad59cff796b01a87363ea970f1fa80c15f56ff5f4388143aadbdc3feaf5f990",
    "fold1/train.csv": "ad8846861202060f2dfcb8423d23218cbf6a4a67010d4d4d939b9df61b2d34b0",
    "fold1/dev.csv": "31362cb8741f9fc11b470b224478902ae27ab762bdd82bcb08a9c945d5947422",
    "fold2/train.csv": "b137a07367e1b3cd9556fae7b9e17fb5e23836e1e6dc9357719049ebc8860c62",
    "fold2/dev.csv": "fae4f08a24a23123612ca5bb960e4f9aa7202c856344a59ab7adea424dfc670d",
    "fold3/train.csv": "fb1e286a94feed24a41c5560095e21a33d61888c7c27a355e6ccef725deaf084",
    "fold3/dev.csv": "5ac76e5559cdde0aa8bcac77eb9af46b9b0230f00661ad0257dbd58a1567a323",
    "fold4/train.csv": "9194364265a42e0f146cc73f514c806c5d322827cd025a474ded33af076837bb",
    "fold4/dev.csv": "1bb9164e6ba93fdc1bffddd8544c20cddc3c195a299b0b6c6893c2a760c3434b",
}
_GSM8K_SHA256 = {
    "train.jsonl": "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
    "test.jsonl": "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
}
_SVAMP_SHA256 = {"SVAMP.json": "5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e"}


class Download(NamedTuple):
    """`check` is the file's SHA-256 or, where that is not known, its id in git or its row count."""

    path: str
    check: str | int


class PublicDataset(NamedTuple):
    credit: str
    downloads: dict[str, Download]
    arrange: Callable[[Files], Files] = dict


def _in_folder(folder: str, checks: Mapping[str, str]) -> dict[str, Download]:
    """For files that keep their published names."""
    return {name: Download(f"{folder}/{name}", check) for name, check in checks.items()}


def _records(content: bytes) -> list[dict[str, object]]:
    return [row.fields for row in read_records(content, Columns(), ".json").rows if not row.fault]


def _math23k_split(files: Files) -> Files:
    """The published training file includes the validation problems, which another file names."""
    held_out = {record["id"] for record in _records(files["valid"])}
    published = _records(files["train"])
    valid = [record for record in published if record["id"] in held_out]
    texts = {record["original_text"] for record in valid}  # a few occur under two ids
    train = [record for record in published if record["original_text"] not in texts]
    parts = {"train": train, "valid": valid, "test": _records(files["test"])}
    line = partial(json.dumps, ensure_ascii=False)
    return {
        f"{name}.jsonl": "".join(f"{line(record)}\n" for record in records).encode()
        for name, records in parts.items()
    }


SOURCES = {
    "mawps": PublicDataset(
        "MAWPS: Koncel-Kedziorski et al. (2016), in the five folds of Patel et al. (2021), from "
        "github.com/arkilpatel/SVAMP. It states no licence. Each dev.csv is its fold's test part.",
        _in_folder(f"{_SVAMP}/data/cv_mawps", _MAWPS_SHA256),
    ),
    "math23k": PublicDataset(
        "Math23K: Wang et al. (2017), in the split of "
        "github.com/SumbeeLei/Math_EN. It states no licence.",
        {
            "train": Download(f"{_MATH_EN}/math23k_train.json", 22_162),
            "valid": Download(
                f"{_MATH_EN}/valid23k_processed.json",
                "3a960ace97051f933b513a5541070af8823d620eb90fbebfeb6f5e9fc68c54cc",
            ),
            "test": Download(
                f"{_MATH_EN}/math23k_test.json",
                "3145d8f3eb33f3befc85e1023886b6b2c10eb40279068e989cd6cd7e56e6b8d0",
            ),
        },
        _math23k_split,
    ),
    "gsm8k": PublicDataset(
        "GSM8K: Cobbe et al. (2021), from github.com/openai/grade-school-math, "
        "under the MIT licence.",
        _in_folder(_GSM8K, _GSM8K_SHA256),
    ),
    "ape210k": PublicDataset(
        "Ape210K: Zhao et al. (2020), from github.com/Chenny0808/ape210k. The data has no licence "
        "of its own. Many of Math23K's problems are in it.",
        {
            f"{part}.jsonl": Download(f"{_APE210K}/{part}.ape.json", blob)
            for part, blob in {
                "train": "6713c82ee3b593c92ce9f8420e38911253fdc3ea",
                "valid": "98baa7ba095f0bd0de5c6aa884d2836a1de2ca3a",
                "test": "43a02df470c702b41c1a98b86e78eb9c76258265",
            }.items()
        },
    ),
    "svamp": PublicDataset(
        "SVAMP: Patel et al. (2021), from github.com/arkilpatel/SVAMP, under the MIT licence.",
        _in_folder(_SVAMP, _SVAMP_SHA256),
    ),
}


def fetch(source: PublicDataset, out: Output, mirror: str = DEFAULT_MIRROR) -> list[str]:
    """Return the names written. Nothing is written until every download has passed its check."""
    files = source.arrange(
        {
            name: _download(f"{mirror.rstrip('/')}/{path}", check)
            for name, (path, check) in source.downloads.items()
        }
    )
    out.write_files(files)
    return list(files)


def _download(url: str, check: str | int) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content: bytes = response.read(MAX_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        raise DataError(
            f"Cannot download {url} ({error}). Try again, or name a --mirror."
        ) from error
    if fault := _fault(content, check):
        raise DataError(
            f"{url} is not the published file: {fault}. Nothing was written; try again."
        )
    return content


def _fault(content: bytes, check: str | int) -> str | None:
    if isinstance(check, int):
        count = len(_records(content))
        return None if count == check else f"it has {count:,} records, not {check:,}"
    is_git_id = len(check) == _GIT_ID_LENGTH
    digest = hashlib.sha1(b"blob %d\0" % len(content)) if is_git_id else hashlib.sha256()
    digest.update(content)
    return None if digest.hexdigest() == check else "its checksum is wrong"
