"""A file as a run keeps it: read once, audited on the way, with the pool's rows packed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import pyarrow

from usm.config.settings import DataSettings
from usm.data.rows.audit import Audit, Tally, combine
from usm.data.rows.dataset import Dataset
from usm.data.rows.proposals import Proposal, require_gold, take_proposals
from usm.data.rows.row import Row
from usm.data.splits.pool import pack
from usm.data.text.twins import TwinKeys


@dataclass(frozen=True)
class Source:
    """`rows` are kept whole: those of `valid` and `test`, and a labeled file's with an equation.

    `without_equation` are in `packed` too: the rows with an answer key alone, and those of the
    training file with a label that could not be used.
    """

    name: str
    fingerprint: str
    rows: list[Row]
    packed: pyarrow.Table
    tally: Tally
    proposals: dict[int, list[Proposal]]  # by exact twin key
    without_equation: list[Row]

    @classmethod
    def read(
        cls, dataset: Dataset, role: str, advance: Callable[[int], None] = lambda done: None
    ) -> "Source":
        tally, whole = Tally(dataset), []
        proposals: dict[int, list[Proposal]] = {}
        others: list[Row] = []

        def for_the_pool() -> Iterator[tuple[Row, TwinKeys | None]]:
            for done, row in enumerate(dataset):
                is_proposed = role.startswith("proposed")
                row_proposals = take_proposals(row, dataset) if is_proposed else []
                keys = tally.add(row)
                if not (is_proposed or role.startswith("auxiliary")):
                    require_gold(dataset.source, row)
                if is_proposed:
                    if keys and row_proposals:
                        proposals.setdefault(keys.exact, []).extend(row_proposals)
                    yield Row(row.record, row.id, row.text, row.problem), keys
                elif role in ("valid", "test") or (role != "unlabeled" and row.equation):
                    whole.append(row)
                else:
                    if row.problem and (row.is_scored if role == "train" else row.is_key):
                        others.append(row)
                    yield row, keys
                if done % 1000 == 0:
                    advance(done)

        packed = pack(for_the_pool())
        return cls(dataset.source, dataset.fingerprint, whole, packed, tally, proposals, others)

    def keys(self, settings: DataSettings) -> list[Row]:
        """Return the rows whose answer key is learned."""
        return [row for row in self.without_equation if row.is_key and settings.use_answers]


Sources = Mapping[str, Source]
"""A run's files by role, such as `train`, `valid` and `added.1`."""


def in_role(sources: Sources, kind: str) -> list[Source]:
    return [source for role, source in sources.items() if role.startswith(kind)]


def fingerprints_of(sources: Sources) -> dict[str, str]:
    return {role: source.fingerprint for role, source in sources.items()}


def audit_of(sources: Sources) -> Audit:
    return combine([source.tally for source in sources.values()])
