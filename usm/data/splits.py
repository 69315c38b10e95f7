"""Divides the rows that were read into labeled, pool, validation and test problems."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import compute

from usm.config.settings import DataSettings
from usm.data.corrections import correct
from usm.data.pool import Pool, pack
from usm.data.problem import Example, Language, Problem
from usm.data.proposed_pool import Ballots, gather_votes, stand_ins, votes_by_place
from usm.data.reading import Row
from usm.data.revisions import keyed_text
from usm.data.sources import Source
from usm.data.streams import Barred, Streams, gather_streams
from usm.data.twins import twin_keys
from usm.errors import DataError
from usm.hashing import derive_seed, fingerprint

NEARLY_ALL = 0.9
"""The share of some problems that stands for them all, however it was picked."""


@dataclass(frozen=True)
class TrainingData:
    """All that the method may see: no test problem, and no hidden label of the pool.

    Without `has_gold`, the labeled problems are proposals that stand in for labels, and there may
    be no validation problems. Nor may there be if the starting model has learned every label.
    """

    labeled: list[Example]
    pool: Pool
    valid: list[Row]
    language: Language
    is_fresh: NDArray[np.bool_]  # of the labeled and then the pool: no copy of a held-out problem
    streams: Streams
    rows: list[Row]  # the labeled problems', as they were read
    proposals: Ballots  # by place in the pool
    has_gold: bool
    held_out_in_turn: list[Row]  # by the calibration folds, with or without an equation

    @cached_property
    def corpus(self) -> list[Problem]:
        """The texts to pretrain on."""
        return list(
            compress(chain((each.problem for each in self.labeled), self.pool), self.is_fresh)
        )

    @cached_property
    def valid_problems(self) -> list[Problem]:
        return [row.problem for row in self.valid if row.problem]

    @cached_property
    def valid_examples(self) -> list[Example]:
        return _examples(self.valid)

    @property
    def outside(self) -> Streams:
        """The streams that owe nothing to the labels."""
        return {name: each for name, each in self.streams.items() if name != "variant"}

    @cached_property
    def labeled_fingerprint(self) -> str:
        """Covers the validation rows too."""
        labeled = [(keyed_text(each.problem.text), each.equation) for each in self.labeled]
        valid = [(keyed_text(row.text), row.equation, row.answer) for row in self.valid]
        return fingerprint(labeled, valid)


@dataclass(frozen=True)
class Split:
    """`hidden` holds the pool's answers as text, in its order, for diagnostics alone.

    It is null where the answer is unknown, and where counting it would bias the sample.
    """

    training: TrainingData
    hidden: pyarrow.ChunkedArray
    test: list[Row]
    notes: list[str]
    added: int  # how many of the labeled problems, the last ones, come from `data.added`
    withheld: list[Row]  # the rows whose labels `data.label_ratio` hides, for the ceiling alone
    learned: int  # test problems that are left out, since the starting model has learned them

    @property
    def counts(self) -> dict[str, int]:
        data = self.training
        standing_in = 0 if data.has_gold else len(data.labeled)
        counts = {
            "labeled": len(data.labeled) - standing_in,
            "unlabeled": len(data.pool) + standing_in,
            "valid": len(data.valid),
            "test": len(self.test),
        } | {name: len(examples) for name, examples in data.streams.items()}
        proposed = len(data.proposals) + standing_in
        optional = {"proposed": proposed, "learned": self.learned}
        return counts | {name: count for name, count in optional.items() if count}


IsLearned = Callable[[Problem | None], bool]
"""Says whether the model that training starts from has learned a problem's label."""


def split(
    sources: Mapping[str, Source],
    settings: DataSettings,
    seed: int,
    is_learned: IsLearned = lambda problem: False,
) -> Split:
    """`sources` are by role, such as `train`, `valid` and `added.1`."""
    named = {role: sources[role] for role in ("valid", "test") if role in sources}
    scored = {role: scored_rows(each.name, each.rows) for role, each in named.items()}
    unseen = {
        role: [row for row in rows if not is_learned(row.problem)] for role, rows in scored.items()
    }
    proposing = _in_role(sources, "proposed")
    votes = gather_votes(proposing)
    has_labels = "train" in sources and sources["train"].rows
    labeled, carved, hiding, without_equation = (
        _divide(sources, settings, seed, is_learned)
        if has_labels or not votes
        else ([], [], [], [])
    )
    valid, test = unseen.get("valid", carved), unseen.get("test", [])
    added = [row for source in _in_role(sources, "added") for row in source.rows]
    corrected, added, changed = correct([*labeled, *valid], added)
    labeled, valid = corrected[: len(labeled)], corrected[len(labeled) :]
    own_keys, with_copies = set(_packed(labeled)["exact"].to_pylist()), len(valid)
    valid = [
        row for row in valid if not row.problem or twin_keys(row.problem).exact not in own_keys
    ]
    held_out = _packed([*valid, *test])
    brought = _brought(sources, corrected)
    # A carved row without an equation leaves the pool, and is no copy to tell of.
    brought = brought.filter(~_is_copy(brought, _packed(row for row in carved if not row.equation)))
    brought, notes = _without_copies(brought, held_out)
    notes += [f"data.added corrects {changed:,} labels."] * bool(changed)
    if copies := with_copies - len(valid):
        notes.append(f"{copies:,} copies of labeled problems were kept out of validation.")
    for role, source in named.items():
        left_out = {
            "have no label": len(source.rows) - len(scored[role]),
            "were learned by the model of training.start_from": len(scored[role])
            - len(unseen[role]),
        }
        notes += [
            f"{count:,} rows of data.{role} {cause}, and are not scored."
            for cause, count in left_out.items()
            if count
        ]
    drawn = _packed(hiding)
    packed = pyarrow.concat_tables([drawn, brought])
    if proposing:
        known = pyarrow.concat_tables([packed, held_out, _packed(labeled)])
        packed = pyarrow.concat_tables([packed, _new(proposing, known)])
    packed = packed.append_column("drawn", pyarrow.array(np.arange(len(packed)) < len(drawn)))
    own = len(labeled)
    if added:
        newly_labeled = _packed(added)
        is_held_out = _is_copy(newly_labeled, held_out)
        labeled = [*labeled, *compress(added, ~is_held_out)]
        packed = packed.filter(~_is_copy(packed, newly_labeled))
        notes += _without_copies(newly_labeled, held_out, "training")[1]
    has_gold, added_count = bool(labeled), len(labeled) - own
    if not has_gold:
        labeled = stand_ins(packed, votes)
        packed = packed.filter(~_is_copy(packed, _packed(labeled)))
    is_given = compute.and_(packed["answer_only"], settings.use_answers)
    packed = packed.append_column("given", compute.if_else(is_given, packed["answer"], None))
    pool = Pool(packed.select(["id", "text", "language", "masked", "exact", "given"]))
    proposals = votes_by_place(packed, votes) if votes else {}
    used = {packed["exact"][place].as_py() for place in proposals}
    if unused := len(votes) - len(used) - len(labeled) * (not has_gold):
        notes.append(
            f"The proposals for {unused:,} problems are not used: those have a label or an answer "
            "of their own, or are validation or test problems."
        )
    examples = _examples(labeled)
    language = main_language([each.problem for each in examples])
    is_fresh = ~np.concatenate([_is_copy(each, held_out) for each in (_packed(labeled), packed)])
    hidden, unfair = _fair_sample(
        compute.if_else(is_given, None, packed["answer"]), packed["drawn"]
    )
    twins, hidden_twins = (set(each["masked"].to_pylist()) for each in (held_out, drawn))
    # Those that have since been given an equation, or that validate, have left the pool.
    still_open = compress(without_equation, _is_copy(_packed(without_equation), packed))
    in_turn = [row for row in (*labeled, *still_open) if has_gold and not is_learned(row.problem)]
    barred = Barred(twins, hidden_twins, set(_packed(in_turn)["exact"].to_pylist()))
    streams, told = gather_streams(sources, examples, barred, language, settings, seed)
    training = TrainingData(
        examples, pool, valid, language, is_fresh, streams, labeled, proposals, has_gold, in_turn
    )
    learned = len(scored.get("test", ())) - len(test)
    return Split(training, hidden, test, [*notes, *unfair, *told], added_count, hiding, learned)


def _divide(
    sources: Mapping[str, Source], settings: DataSettings, seed: int, is_learned: IsLearned
) -> tuple[list[Row], list[Row], list[Row], list[Row]]:
    """Return the rows to learn from, those carved for validation, those whose labels are hidden,
    and the labeled rows without an equation.

    A model meets problems like the last ones too, so they validate at the same rate as the others.
    """
    if "train" not in sources:
        raise DataError("Other data files are set, but data.train is not. Name a labeled file.")
    solved, others = list(sources["train"].rows), list(sources["train"].without_equation)
    for rows in (solved, others):
        random.Random(derive_seed(seed, "labels")).shuffle(rows)
    # One order for every ratio, so that a smaller share lies within a larger one.
    budget = round(settings.label_ratio * len(solved))
    if budget < (1 if "valid" in sources else 2):
        raise DataError(
            f"{sources['train'].name} has {len(solved)} rows with a usable equation, of which "
            f"data.label_ratio={settings.label_ratio} keeps {budget}: too few to train and "
            "validate on. `usm data check` shows how the file is read."
        )
    labeled, others = solved[:budget], others[: round(settings.label_ratio * len(others))]
    if "valid" in sources:
        return labeled, [], solved[budget:], others
    labeled, valid = _carve(labeled, settings.valid_share, is_learned)
    others, more = _carve(others, settings.valid_share, is_learned)
    return labeled, [*valid, *more], solved[budget:], others


def main_language(problems: list[Problem]) -> Language:
    return Counter(problem.language for problem in problems).most_common(1)[0][0]


def unlabeled_corpus(sources: Mapping[str, Source]) -> list[Problem]:
    """Return the texts to pretrain on where no row has an equation."""
    held_out = _packed(row for source in sources.values() for row in source.rows)
    return list(Pool(_without_copies(_brought(sources), held_out)[0]))


def scored_rows(name: str, rows: Sequence[Row]) -> list[Row]:
    if all(row.answer is None for row in rows):
        raise DataError(f"{name} has no answer or equation to score against. Add either column.")
    return [row for row in rows if row.is_scored]


def _examples(rows: list[Row]) -> list[Example]:
    return [Example(row.problem, row.equation) for row in rows if row.problem and row.equation]


def _carve(rows: list[Row], share: float, is_learned: IsLearned) -> tuple[list[Row], list[Row]]:
    """Hold out evenly spaced rows, so that the validation sets are nested too."""
    unseen = [place for place, row in enumerate(rows) if not is_learned(row.problem)]
    turns = (1 + int(count / share) for count in range(len(unseen)))
    held = {unseen[turn] for turn in turns if turn < len(unseen)}
    return (
        [row for place, row in enumerate(rows) if place not in held],
        [row for place, row in enumerate(rows) if place in held],
    )


def _fair_sample(
    answers: pyarrow.ChunkedArray, is_drawn: pyarrow.ChunkedArray
) -> tuple[pyarrow.ChunkedArray, list[str]]:
    """Keep the answers of nearly the whole pool, or else those that `label_ratio` drew at random.

    Other rows have an answer for a reason, such as an equation too odd to read, that also makes
    them harder or easier than the rest.
    """
    known = len(answers) - answers.null_count
    if known >= NEARLY_ALL * len(answers):
        return answers, []
    fair = compute.if_else(is_drawn, answers, None)
    left_out = fair.null_count - answers.null_count
    note = (
        f"The answers of {left_out:,} of the pool's {len(answers):,} problems are not used to "
        "check pseudo-labels: they are no random sample of it."
    )
    return fair, [note] if left_out else []


def _packed(rows: Iterable[Row]) -> pyarrow.Table:
    return pack((row, twin_keys(row.problem)) for row in rows if row.problem)


def _brought(sources: Mapping[str, Source], labeled: Sequence[Row] = ()) -> pyarrow.Table:
    """An added sheet's rows came from the pool, or from among the labeled ones to be checked.

    One that gained an answer replaces its copy in the pool.
    """
    brought = pack([])
    for role, source in sources.items():
        if role.startswith(("auxiliary", "proposed")):
            continue
        packed = source.packed
        if role.startswith("added"):
            brought = brought.filter(~_is_copy(brought, packed.filter(packed["answer_only"])))
            packed = packed.filter(
                ~(_is_copy(packed, brought) | _is_copy(packed, _packed(labeled)))
            )
        brought = pyarrow.concat_tables([brought, packed])
    return brought


def _in_role(sources: Mapping[str, Source], kind: str) -> list[Source]:
    return [source for role, source in sources.items() if role.startswith(kind)]


def _new(sources: list[Source], known: pyarrow.Table) -> pyarrow.Table:
    """Return, once each, the problems that only these files have."""
    packed = pyarrow.concat_tables([source.packed for source in sources])
    packed = packed.take(np.sort(np.unique(packed["exact"].to_numpy(), return_index=True)[1]))
    return packed.filter(~_is_copy(packed, known))


def _is_copy(packed: pyarrow.Table, held_out: pyarrow.Table) -> NDArray[np.bool_]:
    return np.isin(packed["exact"].to_numpy(), held_out["exact"].to_numpy())


def _without_copies(
    packed: pyarrow.Table, held_out: pyarrow.Table, place: str = "the pool"
) -> tuple[pyarrow.Table, list[str]]:
    is_copy = _is_copy(packed, held_out)
    if not is_copy.any():
        return packed, []
    copies = packed["id"].filter(is_copy)
    ids = ", ".join(copies[:10].to_pylist()) + (", ..." if len(copies) > 10 else "")
    note = f"{len(copies):,} copies of validation or test problems were kept out of {place}"
    return packed.filter(~is_copy), [f"{note} (ids {ids})."]
