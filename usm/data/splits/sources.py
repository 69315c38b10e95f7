"""A file as a run keeps it: read once, audited on the way, and sorted into labels and pool rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from usm.data.rows.audit import Audit, Tally, combine
from usm.data.rows.dataset import Dataset
from usm.data.rows.proposals import Proposal, require_gold, take_proposals
from usm.data.rows.row import Row
from usm.data.splits.pool import pack


class Source:
    """`role` is the `data.*` setting that names the file.

    `rows` are kept whole, to learn from or to score on, and all others are `packed` for the pool.
    `unusable` are those of the packed training rows whose label cannot be learned, and can still
    be scored on. `proposals` are by exact twin key.
    """

    def __init__(
        self,
        dataset: Dataset,
        role: str,
        use_answers: bool = True,
        advance: Callable[[int], None] = lambda done: None,
    ) -> None:
        self.name, self.fingerprint, self.role = dataset.source, dataset.fingerprint, role
        self.tally = Tally(dataset)
        self.rows: list[Row] = []
        self.unusable: list[Row] = []
        self.proposals: dict[int, list[Proposal]] = defaultdict(list)
        self.packed = pack(self._pool_rows(dataset, use_answers, advance))

    def _pool_rows(
        self, dataset: Dataset, use_answers: bool, advance: Callable[[int], None]
    ) -> Iterator[Row]:
        for done, row in enumerate(dataset):
            if done % 1000 == 0:
                advance(done)
            if self.role == "proposed":
                yield self._without_proposals(row, dataset)
                continue
            self.tally.add(row)
            if self.role != "auxiliary":
                require_gold(self.name, row)
            if self._keeps(row, use_answers):
                self.rows.append(row)
                continue
            if self.role == "train" and row.problem and row.is_scored:
                self.unusable.append(row)
            yield row

    def _keeps(self, row: Row, use_answers: bool) -> bool:
        """The one place that decides what counts as a label."""
        if self.role in ("valid", "test"):
            return True
        if row.equation:
            return self.role != "unlabeled"  # there it is hidden, to check pseudo-labels by
        return row.is_key and use_answers and self.role != "auxiliary"

    def _without_proposals(self, row: Row, dataset: Dataset) -> Row:
        if proposals := take_proposals(row, dataset):
            self.proposals[row.twin_keys.exact] += proposals
        self.tally.add(row)
        return Row(row.record, row.id, row.text, row.problem)


Sources = Mapping[str, Source]
"""A run's files by the names that results give them, such as `train`, `valid` and `added.1`."""


def in_role(sources: Sources, *roles: str) -> list[Source]:
    return [source for source in sources.values() if source.role in roles]


def rows_in(sources: Sources, *roles: str) -> list[Row]:
    return [row for source in in_role(sources, *roles) for row in source.rows]


def fingerprints_of(sources: Sources) -> dict[str, str]:
    return {name: source.fingerprint for name, source in sources.items()}


def audit_of(sources: Sources) -> Audit:
    return combine([source.tally for source in sources.values()])
