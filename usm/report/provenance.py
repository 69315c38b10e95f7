"""Says how the data of runs in one table differs. Files are told apart by their contents."""

from pandas import DataFrame, Series

from usm.config.dotted import Flat
from usm.config.loading import DATA_FILES, DATA_LISTS
from usm.hashing import fingerprint
from usm.report.frame import Run
from usm.report.names import FOLD, file_name
from usm.storage.location import short_name

FILES = (*DATA_FILES, *DATA_LISTS)

_SPELLINGS = ["short", "in_full", "with_contents"]  # of a file's name, the shortest first


def data_differences(runs: DataFrame) -> list[Flat]:
    """Return, for each run, the `data.*` settings in which the runs are not all alike.

    A setting that a run leaves as its preset has it is left out. Folds count as alike.
    """
    rows: list[Run] = list(runs.itertuples())
    differences: list[Flat] = [{} for _ in rows]
    keys = dict.fromkeys(key for run in rows for key in run.settings if key.startswith("data."))
    del keys["data.label_ratio"]  # it has columns of its own
    for key in keys:
        values = _file_names(rows, key) if key in FILES else [_setting(run, key) for run in rows]
        if all(value == values[0] for value in values):
            continue
        for different, run, value in zip(differences, rows, values, strict=True):
            if value != ("" if key in FILES else run.implied.get(key)):
                different[key] = value
    return differences


def scored_files(runs: DataFrame) -> Series:
    """Name each run's fold, or else the file that it was scored on. Copies get the first name."""
    files = DataFrame(map(_scored_file, runs.itertuples()), index=runs.index)
    return files.groupby("contents")["name"].transform("first")


def _scored_file(run: Run) -> dict[str, str]:
    role = "test" if run.scored_on == "test" else "valid" if run.settings["data.valid"] else "train"
    path = short_name(run.settings[f"data.{role}"] or "the demo corpus")
    name = [path, *FOLD.findall(path)][-1]
    return {"name": name, "contents": run.result["fingerprints"].get(role, name)}


def _setting(run: Run, key: str) -> object:
    return "searched" if key in run.searched else run.settings.get(key, run.implied.get(key))


def _file_names(runs: list[Run], key: str) -> list[object]:
    """Name each run's files, at no more length than it takes to tell their contents apart."""
    files = DataFrame(_files(run, key) for run in runs)
    spellings = files.groupby("contents")[_SPELLINGS].transform("first")  # a copy is the same file
    names = spellings[_SPELLINGS[0]]
    for longer in _SPELLINGS[1:]:
        versions = files.groupby([names, "fold"])["contents"].transform("nunique")
        names = names.mask(names.isin(names[versions > 1]), spellings[longer])
    return list(names)


def _files(run: Run, key: str) -> dict[str, str]:
    """Describe the files that one setting names. `fold` is that of the run's training file."""
    role, named = key.removeprefix("data."), run.settings.get(key) or []
    fingerprints = run.result["fingerprints"]
    hashes = [digest for name, digest in fingerprints.items() if name.split(".")[0] == role]
    paths = [named] if isinstance(named, str) else named or ["demo"] * len(hashes)
    # A single file's hash is the one that `sha256sum` prints.
    contents = hashes[0] if len(hashes) == 1 else fingerprint(hashes)
    return {
        "contents": contents,
        "fold": " ".join(FOLD.findall(short_name(run.settings["data.train"] or ""))),
        "short": " + ".join(map(file_name, paths)),
        "in_full": " + ".join(FOLD.sub("fold*", path.partition("?")[0]) for path in paths),
        "with_contents": f"{' + '.join(map(short_name, paths))} (contents {contents[:8]})",
    }
