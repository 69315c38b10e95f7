"""Divides the rows that were read into labeled, pool, validation and test problems."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow
from pyarrow import compute

from usm.config.settings import DataSettings
from usm.data.files.formats.records import RawRow
from usm.data.rows.proposals import Proposal, Votes, count_votes
from usm.data.rows.row import Row, scored_rows
from usm.data.splits import labels
from usm.data.splits.pool import Pool, exact_keys, is_copy, keys_in, pack, without
from usm.data.splits.sources import Source, Sources, in_role, rows_in
from usm.data.splits.streams import barred_rows, gather_streams
from usm.data.splits.training_data import TrainingData
from usm.data.text.languages import main_language
from usm.data.text.problem import Problem
from usm.errors import DataError

NEARLY_ALL = 0.9  # such a share of some problems stands for all of them, however it was picked

_MOST_STAND_INS = 2000
_STAND_IN_SHARE = 1 / 3  # the others are then judged by a teacher that has not seen them


class Split:
    """A run's problems, divided. The method sees `training` alone.

    `hidden` holds the pool's answers as text, in its order, for diagnostics. It is null where the
    answer is unknown, and where counting it would bias the sample.
    """

    def __init__(
        self,
        sources: Sources,
        settings: DataSettings,
        seed: int,
        is_learned: labels.IsLearned = lambda problem: False,
    ) -> None:
        self.notes: list[str] = []
        self.test: list[Row] = []
        self.withheld: list[Row] = []  # the rows whose labels `data.label_ratio` hides
        self.copies: list[Row] = []  # of training rows, and so kept out of validation
        self.added = 0  # how many of the training rows, the last ones, come from `data.added`
        self.standing_in = 0  # how many are proposals, for want of any gold label
        self._sources, self._settings, self._seed = sources, settings, seed
        self._train: list[Row] = []
        self._valid: list[Row] = []
        self._unusable: list[Row] = []  # in the pool, but fit to validate a fold on

        self._take_labels(is_learned)
        added = self._correct_labels()
        packed = without(self._pool_rows(), exact_keys(added))
        added = self._not_held_out(added)
        self._train, self.added = self._train + added, len(added)
        # Those that have since been given a label, or that validate, have left the pool.
        in_pool = is_copy(pack(self._unusable), keys_in(packed))
        unusable = [row for row, is_in in zip(self._unusable, in_pool, strict=True) if is_in]
        crossed = [row for row in self._train + unusable if not is_learned(row.problem)]
        votes = _gather_votes(in_role(sources, "proposed"))
        packed = self._take_votes(votes, packed)
        self.hidden = self._fair_sample(packed["answer"], packed["drawn"])

        held_out = self._valid + self.test
        language = main_language([row.problem for row in self._train if row.problem])
        barred = barred_rows(held_out, self.withheld, crossed)
        streams, notes = gather_streams(sources, self._train, barred, language, settings, seed)
        self.notes += notes
        self.training = TrainingData(
            rows=self._train,
            pool=Pool(packed.select(["id", "text", "language", "masked", "exact"])),
            valid=self._valid,
            language=language,
            held_out=exact_keys(held_out),
            streams=streams,
            votes=votes,
            cross_validation_rows=crossed,
        )

    @property
    def counts(self) -> dict[str, int]:
        data = self.training
        counts = {
            "labeled": len(data.rows) - self.standing_in,
            "unlabeled": len(data.pool) + self.standing_in,
            "valid": len(data.valid),
            "test": len(self.test),
        }
        optional = {name: len(examples) for name, examples in data.streams.items()} | {
            "answer_only": len(data.keyed),
            "proposed": len(data.proposals) + self.standing_in,
            "learned": self._learned,
        }
        return counts | {name: count for name, count in optional.items() if count}

    def _take_labels(self, is_learned: labels.IsLearned) -> None:
        sources, settings = self._sources, self._settings
        if rows_in(sources, "train") or not in_role(sources, "proposed"):
            if "train" not in sources:
                raise DataError(
                    "Other data files are set, but data.train is not. Name a labeled file."
                )
            kept, self.withheld, unusable = labels.within_budget(
                sources["train"], settings, self._seed
            )
            if len(kept) < (1 if "valid" in sources else 2):
                raise labels.too_few_labels(sources["train"], settings, len(kept))
            self._train = self._after_validation(kept, is_learned)
            # Rows that cannot be learned from still validate, since a model will meet their like.
            self._unusable = self._after_validation(unusable, is_learned)
        self._valid += self._to_score("valid", is_learned)[0]
        self.test, self._learned = self._to_score("test", is_learned)
        more = labels.shuffled(self._not_held_out(rows_in(sources, "unlabeled")), self._seed)
        self._train += self._after_validation(more, is_learned)

    def _after_validation(self, rows: list[Row], is_learned: labels.IsLearned) -> list[Row]:
        """Move a share of the rows to validation, unless a file is given for it."""
        if "valid" in self._sources:
            return rows
        places = labels.validation_part(rows, self._settings.valid_share, is_learned)
        self._valid += [rows[place] for place in sorted(places)]
        return [row for place, row in enumerate(rows) if place not in places]

    def _to_score(self, role: str, is_learned: labels.IsLearned) -> tuple[list[Row], int]:
        """Return a file's rows to score on, and the count of learned ones, which are left out."""
        if not (source := self._sources.get(role)):
            return [], 0
        scored = scored_rows(source.name, source.rows)
        unseen = [row for row in scored if not is_learned(row.problem)]
        for cause, count in {
            "have no label": len(source.rows) - len(scored),
            "were learned by the model of training.start_from": len(scored) - len(unseen),
        }.items():
            if count:
                self.notes.append(f"{count:,} rows of data.{role} {cause}, and are not scored.")
        return unseen, len(scored) - len(unseen)

    def _correct_labels(self) -> list[Row]:
        """Apply `data.added`, and return its new problems. Keep copies out of validation."""
        added, before = rows_in(self._sources, "added"), self._train + self._valid
        after, count = labels.corrected(before, added), len(self._train)
        if changed := sum(now is not was for now, was in zip(after, before, strict=True)):
            self.notes.append(f"data.added corrects {changed:,} labels.")
        self._train, trained = after[:count], exact_keys(after[:count])
        self._valid = [row for row in after[count:] if row.twin_keys.exact not in trained]
        self.copies = [row for row in after[count:] if row.twin_keys.exact in trained]
        if copies := len(self.copies):
            self.notes.append(f"{copies:,} copies of labeled problems were kept out of validation.")
        known = exact_keys(before)
        return [row for row in added if row.twin_keys.exact not in known]

    def _not_held_out(self, rows: list[Row]) -> list[Row]:
        held_out = exact_keys(self._valid + self.test)
        self._note_copies([row.id for row in rows if row.twin_keys.exact in held_out], "training")
        return [row for row in rows if row.twin_keys.exact not in held_out]

    def _note_copies(self, ids: Sequence[str], place: str) -> None:
        if ids:
            shown = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
            self.notes.append(
                f"{len(ids):,} copies of validation or test problems were kept out of {place} "
                f"(ids {shown})."
            )

    def _pool_rows(self) -> pyarrow.Table:
        """Return the rows whose labels are hidden, which are `drawn`, and then the unlabeled."""
        sources, held_out = self._sources, exact_keys(self._valid + self.test)
        brought = _unlabeled_rows(sources, self._train + self._valid + self.withheld)
        if "train" in sources and "valid" not in sources:  # those that validate need no note
            validating = exact_keys(sources["train"].unusable) & exact_keys(self._valid)
            brought = without(brought, validating)
        self._note_copies(brought["id"].filter(is_copy(brought, held_out)).to_pylist(), "the pool")
        packed = pyarrow.concat_tables([pack(self.withheld), without(brought, held_out)])
        for source in in_role(sources, "proposed"):
            first_of_each = np.sort(np.unique(keys_in(source.packed), return_index=True)[1])
            new = without(source.packed.take(first_of_each), held_out | exact_keys(self._train))
            packed = pyarrow.concat_tables([packed, without(new, keys_in(packed))])
        is_drawn = np.arange(len(packed)) < len(self.withheld)
        return packed.append_column("drawn", pyarrow.array(is_drawn))

    def _take_votes(self, votes: Mapping[int, list[Votes]], packed: pyarrow.Table) -> pyarrow.Table:
        """Without a gold label, the best proposals leave the pool to stand in for labels."""
        if unused := len(votes.keys() - set(keys_in(packed).tolist())) if votes else 0:
            self.notes.append(
                f"The proposals for {unused:,} problems are not used: those have a label of their "
                "own, or are validation or test problems."
            )
        if self._train:
            return packed
        self._train = _stand_ins(packed, votes)
        self.standing_in = len(self._train)
        self.notes.append(
            "There are no gold labels to learn from, so the teacher learns the "
            f"{self.standing_in:,} model-labelled problems whose proposals agree best."
        )
        return without(packed, exact_keys(self._train))

    def _fair_sample(
        self, answers: pyarrow.ChunkedArray, is_drawn: pyarrow.ChunkedArray
    ) -> pyarrow.ChunkedArray:
        """Keep the answers of nearly the whole pool, or else those that were drawn at random.

        Other rows have an answer for a reason, such as an equation too odd to read, that also
        makes them harder or easier than the rest.
        """
        if len(answers) - answers.null_count >= NEARLY_ALL * len(answers):
            return answers
        fair = compute.if_else(is_drawn, answers, None)
        if left_out := fair.null_count - answers.null_count:
            self.notes.append(
                f"The answers of {left_out:,} of the pool's {len(answers):,} problems are not used "
                "to check pseudo-labels: they are no random sample of it."
            )
        return fair


def unlabeled_corpus(sources: Sources) -> list[Problem]:
    """Return the texts to pretrain on where no training file has a label."""
    texts = [pack(rows_in(sources, "unlabeled", "added")), _unlabeled_rows(sources, [])]
    held_out = exact_keys(rows_in(sources, "valid", "test"))
    return list(Pool(without(pyarrow.concat_tables(texts), held_out)))


def _unlabeled_rows(sources: Sources, labeled: Sequence[Row]) -> pyarrow.Table:
    """An added sheet repeats rows of the other files. One that gained an answer replaces them."""
    files = in_role(sources, "train", "unlabeled")
    brought = pyarrow.concat_tables([pack([]), *(source.packed for source in files)])
    for sheet in in_role(sources, "added"):
        answered = sheet.packed.filter(sheet.packed["answer"].is_valid())
        brought = without(brought, {*keys_in(answered), *exact_keys(sheet.rows)})
        new = without(without(sheet.packed, keys_in(brought)), exact_keys(labeled))
        brought = pyarrow.concat_tables([brought, new])
    return brought


def _gather_votes(sources: Sequence[Source]) -> dict[int, list[Votes]]:
    proposals: dict[int, list[Proposal]] = defaultdict(list)
    for source in sources:
        if not source.proposals:
            raise DataError(
                f"data.proposed: {source.name} proposes nothing. It needs a column named "
                "proposals, equation or answer."
            )
        for key, listed in source.proposals.items():
            proposals[key] += listed
    return {key: count_votes(listed) for key, listed in proposals.items()}


def _stand_ins(packed: pyarrow.Table, votes: Mapping[int, list[Votes]]) -> list[Row]:
    """Return the problems whose proposals agree best, as labeled rows for the first teacher."""
    keys = enumerate(keys_in(packed).tolist())
    places = {key: place for place, key in keys if key in votes and votes[key][0].equation}
    if not places:
        raise DataError(
            "There are no gold labels, and data.proposed has answers but no equation. "
            "Name some problems with equations or answer keys as data.train."
        )

    def lead(key: int) -> tuple[int, int]:
        first, *others = votes[key]
        return first.size - sum(rival.size for rival in others), key  # a hash breaks ties at random

    count = min(_MOST_STAND_INS, math.ceil(_STAND_IN_SHARE * len(places)))
    rows = []
    for key in sorted(places, key=lead, reverse=True)[:count]:
        (problem,), (_, answer, equation) = Pool(packed).take([places[key]]), votes[key][0]
        rows.append(Row(RawRow(0, {}), problem.id, problem.text, problem, equation, answer, answer))
    return rows
