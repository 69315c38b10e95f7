"""Says how the data of runs in one table differs. Files are told apart by their contents."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from usm.config.dotted import Flat
from usm.config.loading import DATA_FILES, DATA_LISTS
from usm.hashing import fingerprint
from usm.report.entries import FOLD, Entry, short_name, without_fold

FILES = (*DATA_FILES, *DATA_LISTS)


class _Files(NamedTuple):
    """What one setting of a run names. `fold` is that of the run's training file."""

    paths: tuple[str, ...]
    contents: tuple[str, ...]
    fold: tuple[str, ...]


def data_differences(runs: Sequence[Entry]) -> list[Flat]:
    """Return, for each run, the `data.*` settings in which the runs are not all alike.

    Those that a run leaves as its preset has them go unsaid. Folds are alike.
    """
    differences: list[Flat] = [{} for _ in runs]
    keys = dict.fromkeys(key for run in runs for key in run.settings if key.startswith("data."))
    del keys["data.label_ratio"]  # it has columns of its own
    for key in keys:
        values = _names(runs, key) if key in FILES else [_setting(run, key) for run in runs]
        if all(value == values[0] for value in values):
            continue
        for own, run, value in zip(differences, runs, values, strict=True):
            if value != (None if key in FILES else run.preset.get(key)):
                own[key] = value
    return differences


def differences_by_table(entries: Sequence[Entry]) -> list[Flat]:
    """The same, among the runs of each data set."""
    tables = defaultdict(list)
    for entry in entries:
        tables[entry.dataset, entry.is_tested].append(entry)
    found = {table: iter(data_differences(runs)) for table, runs in tables.items()}
    return [next(found[entry.dataset, entry.is_tested]) for entry in entries]


def scored_files(entries: Sequence[Entry]) -> dict[str, str]:
    """By run: its fold, or else the file that it was scored on. A copy has the first one's name."""
    names: dict[str, str] = {}
    found = {}
    for run in entries:
        role = "test" if run.is_tested else "valid" if run.settings["data.valid"] else "train"
        path = short_name(run.settings[f"data.{role}"] or "the demo corpus")
        name = [path, *FOLD.findall(path)][-1]
        found[run.name] = names.setdefault(run.result["fingerprints"].get(role, name), name)
    return found


def _setting(run: Entry, key: str) -> object:
    return "searched" if key in run.searched else run.settings.get(key, run.preset.get(key))


def _names(runs: Sequence[Entry], key: str) -> list[object]:
    """Name each run's files, at no more length than it takes to tell their contents apart."""
    files = [_files(run, key) for run in runs]
    first_paths: dict[tuple[str, ...], tuple[str, ...]] = {}
    files = [  # a copy is the same file
        each._replace(paths=first_paths.setdefault(each.contents, each.paths)) for each in files
    ]
    names = [_listed(each, lambda path: without_fold(short_name(path))) for each in files]
    for lengthen in (_in_full, _with_contents):
        versions = defaultdict(set)
        for name, each in zip(names, files, strict=True):
            versions[name, each.fold].add(each.contents)
        in_doubt = {name for (name, _), contents in versions.items() if len(contents) > 1}
        names = [
            lengthen(each) if name in in_doubt else name
            for name, each in zip(names, files, strict=True)
        ]
    return [name or None for name in names]


def _files(run: Entry, key: str) -> _Files:
    role, named = key.removeprefix("data."), run.settings.get(key) or []
    contents = [
        each for name, each in run.result["fingerprints"].items() if name.split(".")[0] == role
    ]
    paths = [named] if isinstance(named, str) else named or ["demo"] * len(contents)
    fold = FOLD.findall(short_name(run.settings["data.train"] or ""))
    return _Files(tuple(paths), tuple(contents), tuple(fold))


def _listed(files: _Files, name: Callable[[str], str]) -> str:
    return " + ".join(map(name, files.paths))


def _in_full(files: _Files) -> str:
    return _listed(files, lambda path: without_fold(path.partition("?")[0]))


def _with_contents(files: _Files) -> str:
    """One file's hash is the one that `sha256sum` prints."""
    digest = files.contents[0] if len(files.contents) == 1 else fingerprint(files.contents)
    return f"{_listed(files, short_name)} (contents {digest[:8]})"
