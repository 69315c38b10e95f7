"""Divides the rows that were read into labeled, pool, validation and test problems."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pyarrow
from pyarrow import compute

from usm.config.settings import DataSettings
from usm.data.rows.row import Row
from usm.data.splits.hidden import fair_sample
from usm.data.splits.labels import IsLearned, Labels, divide_labels
from usm.data.splits.pool import Pool, copies_note, is_copy, pack_rows, without
from usm.data.splits.proposed_pool import gather_votes, stand_ins, votes_by_place
from usm.data.splits.sources import Sources, in_role
from usm.data.splits.streams import Barred, gather_streams
from usm.data.splits.training_data import Split, TrainingData, examples_of
from usm.data.text.problem import Language, Problem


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
    hidden, unfair = fair_sample(packed["answer"], packed["drawn"])
    proposals = votes_by_place(packed, votes) if votes else {}
    used = {packed["exact"][place].as_py() for place in proposals}
    if unused := len(votes) - len(used) - len(rows) + len(gold):
        notes.append(
            f"The proposals for {unused:,} problems are not used: those have a label of their own, "
            "or are validation or test problems."
        )

    # Those that have since been given an equation, or that validate, have left the pool.
    others = compress(labels.without_equation, is_copy(pack_rows(labels.without_equation), packed))
    in_turn = [row for row in (*gold, *others) if not is_learned(row.problem)]
    examples = examples_of(rows)
    language = main_language([row.problem for row in rows if row.problem])
    barred = _barred(held_out, labels.withheld, in_turn)
    streams, told = gather_streams(sources, examples, barred, language, settings, seed)
    training = TrainingData(
        rows=rows,
        pool=Pool(packed.select(["id", "text", "language", "masked", "exact"])),
        valid=list(labels.valid),
        language=language,
        is_fresh=~np.concatenate([is_copy(each, held_out) for each in (pack_rows(rows), packed)]),
        streams=streams,
        proposals=proposals,
        has_gold=bool(gold),
        held_out_in_turn=in_turn,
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


def main_language(problems: list[Problem]) -> Language:
    return Counter(problem.language for problem in problems).most_common(1)[0][0]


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
    if "valid" not in sources:  # a row that was carved out of them is no copy to tell of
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
    """An added sheet's rows came from the pool, or from among the labeled ones to be checked.

    One that gained an answer replaces its copy in the pool.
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


def _barred(held_out: pyarrow.Table, withheld: Sequence[Row], in_turn: Sequence[Row]) -> Barred:
    return Barred(
        set(held_out["masked"].to_pylist()),
        set(pack_rows(withheld)["masked"].to_pylist()),
        set(pack_rows(in_turn)["exact"].to_pylist()),
    )
