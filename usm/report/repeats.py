"""Sorts runs into rows. Only seeds and folds of one experiment share a row, and none is lost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from usm.config.dotted import Flat
from usm.hashing import fingerprint
from usm.report.entries import Entry, spelled
from usm.report.provenance import FILES, differences_by_table, scored_files
from usm.report.summary import is_measured


class Heading(NamedTuple):
    """`settings` are how the method departs from its preset; `apart` is what else is its own.

    `problems` names the folds or files that it was scored on, where rows differ in those.
    """

    dataset: str
    scored_on: str
    model: str
    method: str
    settings: tuple[str, ...]
    apart: str
    ratio: float
    problems: str


def repeats(entries: Sequence[Entry]) -> Iterator[tuple[Heading, list[Entry]]]:
    """Yield each row with the runs to average. A model that several runs share counts once."""
    chosen = [entry for entry in entries if entry.chosen and is_measured(entry.result)]
    headings = list(map(_headings, chosen, differences_by_table(chosen)))
    # Rows on other problems go into other tables, or a setting would seem to make the gap.
    files, files_of_row = scored_files(chosen), defaultdict(set)
    for entry, own in zip(chosen, headings, strict=True):
        files_of_row[own[-1]].add(files[entry.name])
    groups: dict[Heading, list[Entry]] = defaultdict(list)
    for entry, own in zip(chosen, headings, strict=True):
        its = files_of_row[own[-1]]  # a teacher stands with its student
        is_alike = all(each == its for row, each in files_of_row.items() if row[:2] == own[-1][:2])
        for heading in own:
            groups[heading._replace(problems="" if is_alike else ", ".join(sorted(its)))].append(
                entry
            )
    for heading, group in groups.items():
        for cause, runs in _agreeing(group, heading.model).items():
            apart = ", ".join(filter(None, (heading.apart, cause)))
            # Of two equal runs, the one with a control has more to say.
            once = {_draw(run): run for run in sorted(runs, key=lambda run: len(run.models))}
            yield heading._replace(apart=apart), list(once.values())


def _headings(entry: Entry, data: Flat) -> list[Heading]:
    """Return one for each of its models."""
    scored_on, headings = "test" if entry.is_tested else "validation", []
    for model in entry.models:
        own = spelled({key: each for key, each in data.items() if _reads(entry, model, key)})
        headings.append(
            Heading(entry.dataset, scored_on, model, *entry.method(model), own, entry.ratio, "")
        )
    return headings


def _reads(entry: Entry, model: str, key: str) -> bool:
    """The pool's files count for every model, since they decide which problems are twin-free."""
    return key != "data.phrases" or model in ("student", "final") or entry.solver == "graph2tree"


def _draw(run: Entry) -> str:
    """What repeats differ in."""
    return fingerprint(run.settings["seed"], run.result["fingerprints"])


def _clashes(runs: Sequence[Entry], model: str) -> list[tuple[Entry, Entry]]:
    """Return the pairs that should be one model, and yet scored differently."""
    draws = defaultdict(list)
    for run in runs:
        draws[_draw(run)].append(run)
    pairs = (pair for same in draws.values() for pair in combinations(same, 2))
    return [(one, other) for one, other in pairs if _outcome(one, model) != _outcome(other, model)]


def _outcome(run: Entry, model: str) -> list[object]:
    return [run.scores(model)[f"{kind}_accuracy"] for kind in ("equation", "answer")]


def _agreeing(runs: Sequence[Entry], model: str) -> dict[str, list[Entry]]:
    """Part the runs by whatever the clashing ones differ in or, failing that, by their names."""
    causes = {
        key
        for one, other in _clashes(runs, model)
        for (key, _) in _circumstances(one).items() ^ _circumstances(other).items()
    }
    by_cause = defaultdict(list)
    for run in runs:
        own = _circumstances(run)
        by_cause[spelled({key: own.get(key) for key in sorted(causes)})].append(run)
    parts = defaultdict(list)
    for cause, alike in by_cause.items():
        clashing = {run.name for pair in _clashes(alike, model) for run in pair}
        for run in alike:
            name = f"run {run.name}" if run.name in clashing else ""
            parts[", ".join(filter(None, (cause, name)))].append(run)
    return parts


def _circumstances(run: Entry) -> Flat:
    settings = {
        key: str(value)
        for key, value in run.settings.items()
        if key not in FILES and not key.startswith("tracking.")
    }
    return settings | {"usm": run.result["usm_version"]}
