"""Divides the rows that were read into labeled, pool, validation and test problems."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pyarrow
from pyarrow import compute

from usm.config.settings import DataSettings
from usm.data.rows.row import Row
from usm.data.splits.labels import IsLearned, Labels, divide_labels
from usm.data.splits.pool import Pool, copies_note, is_copy, pack_rows, without
from usm.data.splits.proposed_pool import gather_votes, stand_ins, votes_by_place
from usm.data.splits.sources import Sources, in_role
from usm.data.splits.streams import Barred, gather_streams
from usm.data.splits.training_data import Split, TrainingData, examples_of
from usm.data.text.languages import main_language
from usm.data.text.problem import Problem

NEARLY_ALL = 0.9  # such a share of some problems stands for all of them, however it was picked


def split(
    sources: Sources,
    settings: DataSettings,
    seed: int,
    is_learned: IsLearned = lambda problem: False,
) -> Split:
    labels, notes = divide_labels(sources, settings, seed, is_learned)
    held_out = pack_rows([*labels.valid, *labels.test])
    packed, kept_out = _pool_rows(sources, labels, held_out, settings)
    added = pack_rows(labels.added)
    rows = [*labels.train, *compress(labels.added, ~is_copy(added, held_out))]
    notes += kept_out + copies_note(added, held_out, "training")

    votes, gold = gather_votes(in_role(sources, "proposed")), rows
    if not gold:
        rows = stand_ins(packed, votes)
        packed = without(packed, pack_rows(rows))
    hidden, unfair = _fair_sample(packed["answer"], packed["drawn"])
    proposals = votes_by_place(packed, votes) if votes else {}
    used = {packed["exact"][place].as_py() for place in proposals}
    if unused := len(votes) - len(used) - len(rows) + len(gold):
        notes.append(
            f"The proposals for {unused:,} problems are not used: those have a label of their own, "
            "or are validation or test problems."
        )

    # Those that have since been given an equation, or that validate, have left the pool.
    others = compress(labels.without_equation, is_copy(pack_rows(labels.without_equation), packed))
    crossed = [row for row in (*gold, *others) if not is_learned(row.problem)]
    examples = examples_of(rows)
    language = main_language([row.problem for row in rows if row.problem])
    barred = _barred(held_out, labels.withheld, crossed)
    streams, told = gather_streams(sources, examples, barred, language, settings, seed)
    training = TrainingData(
        rows=rows,
        pool=Pool(packed.select(["id", "text", "language", "masked", "exact"])),
        valid=list(labels.valid),
        language=language,
        not_in_valid_or_test=~np.concatenate(
            [is_copy(table, held_out) for table in (pack_rows(rows), packed)]
        ),
        streams=streams,
        proposals=proposals,
        has_gold=bool(gold),
        cross_validation_rows=crossed,
    )
    return Split(
        training,
        hidden,
        test=list(labels.test),
        notes=[*notes, *unfair, *told],
        added=len(gold) - len(labels.train),
        withheld=list(labels.withheld),
        learned=labels.learned,
        copies=list(labels.copies),
    )


def unlabeled_corpus(sources: Sources) -> list[Problem]:
    """Return the texts to pretrain on where no row has a label."""
    held_out = pack_rows(row for source in sources.values() for row in source.rows)
    return list(Pool(without(_brought(sources), held_out)))


def _pool_rows(
    sources: Sources, labels: Labels, held_out: pyarrow.Table, settings: DataSettings
) -> tuple[pyarrow.Table, list[str]]:
    """Return the rows whose labels are hidden, which are `drawn`, and then the unlabeled ones."""
    brought = _brought(sources, [*labels.train, *labels.valid])
    if settings.use_answers:
        brought = brought.filter(compute.invert(brought["answer_only"]))
    if "valid" not in sources:  # validation rows that came from these files need no note
        brought = without(brought, pack_rows(row for row in labels.valid if not row.equation))
    packed = pyarrow.concat_tables([pack_rows(labels.withheld), without(brought, held_out)])
    if proposing := in_role(sources, "proposed"):
        new = pyarrow.concat_tables([source.packed for source in proposing])
        new = new.take(np.sort(np.unique(new["exact"].to_numpy(), return_index=True)[1]))
        known = pyarrow.concat_tables([packed, held_out, pack_rows(labels.train)])
        packed = pyarrow.concat_tables([packed, without(new, known)])
    is_drawn = np.arange(len(packed)) < len(labels.withheld)
    packed = packed.append_column("drawn", pyarrow.array(is_drawn))
    return without(packed, pack_rows(labels.added)), copies_note(brought, held_out, "the pool")


def _brought(sources: Sources, labeled: Sequence[Row] = ()) -> pyarrow.Table:
    """Return the rows without an equation, of the training, unlabeled and added files.

    An added sheet repeats rows of the others. One that gained an answer replaces its copy.
    """
    brought = pack_rows([])
    for role, source in sources.items():
        if role.startswith(("auxiliary", "proposed")):
            continue
        packed = source.packed
        if role.startswith("added"):
            brought = without(brought, packed.filter(packed["answer_only"]))
            packed = without(without(packed, brought), pack_rows(labeled))
        brought = pyarrow.concat_tables([brought, packed])
    return brought


def _fair_sample(
    answers: pyarrow.ChunkedArray, is_drawn: pyarrow.ChunkedArray
) -> tuple[pyarrow.ChunkedArray, list[str]]:
    """Keep the answers of nearly the whole pool, or else those that `label_ratio` drew at random.

    Other rows have an answer for a reason, such as an equation too odd to read, that also makes
    them harder or easier than the rest.
    """
    if len(answers) - answers.null_count >= NEARLY_ALL * len(answers):
        return answers, []
    fair = compute.if_else(is_drawn, answers, None)
    left_out = fair.null_count - answers.null_count
    note = (
        f"The answers of {left_out:,} of the pool's {len(answers):,} problems are not used to "
        "check pseudo-labels: they are no random sample of it."
    )
    return fair, [note] if left_out else []


def _barred(held_out: pyarrow.Table, withheld: Sequence[Row], crossed: Sequence[Row]) -> Barred:
    return Barred(
        set(held_out["masked"].to_pylist()),
        set(pack_rows(withheld)["masked"].to_pylist()),
        set(pack_rows(crossed)["exact"].to_pylist()),
    )
