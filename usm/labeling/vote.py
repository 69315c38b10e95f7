"""The samples of one problem, and how far their answers agree."""

from collections import Counter
from collections.abc import Iterable

from usm.data.rows.proposals import Proposal, Votes, count_votes
from usm.data.text.problem import Problem
from usm.errors import DataError
from usm.labeling.replies import CUT_OFF, Reply, read_reply
from usm.labeling.settings import LabelSettings

_MOST_CUT_OFF = 2  # cut-off replies cost the most, and the next would likely be cut off too


class Vote:
    def __init__(self, problem: Problem, replies: Iterable[Reply], settings: LabelSettings) -> None:
        self.problem, self._most_samples = problem, settings.samples
        self._agree = min(settings.agree, settings.samples)
        self.proposals: list[Proposal] = []
        self.faults: list[str] = []  # why each unusable sample was refused
        self._by_answer: list[Votes] = []  # the commonest answer first
        for reply in replies:
            self.add(reply)

    def add(self, reply: Reply) -> None:
        try:
            self.proposals.append(read_reply(reply, self.problem))
        except DataError as error:
            self.faults.append(str(error))
        self._by_answer = count_votes(self.proposals)

    @property
    def samples(self) -> int:
        return len(self.proposals) + len(self.faults)

    @property
    def votes(self) -> int:
        """How many samples give the commonest answer."""
        return self._by_answer[0].size if self._by_answer else 0

    @property
    def most_to_come(self) -> int:
        if self.votes >= self._agree or self.faults.count(CUT_OFF) >= _MOST_CUT_OFF:
            return 0
        return max(0, self._most_samples - self.samples)

    @property
    def fewest_to_come(self) -> int:
        return min(self.most_to_come, max(0, self._agree - self.votes))

    @property
    def is_finished(self) -> bool:
        return not self.most_to_come

    @property
    def winner(self) -> Proposal | None:
        """The commonest equation for the commonest answer. A tie between answers has none."""
        if sum(group.size == self.votes for group in self._by_answer) != 1:
            return None
        commonest = self._by_answer[0].equation
        return next(proposal for proposal in self.proposals if proposal.equation == commonest)

    @property
    def agreement(self) -> float | None:
        """The winner's share of at least `--agree` samples, so a lone sample is not unanimous."""
        return round(self.votes / max(self.samples, self._agree), 3) if self.winner else None

    @property
    def reason(self) -> str | None:
        """Why the samples, if there are any, give no label."""
        if self.winner or not self.samples:
            return None
        if self.proposals:
            return "the samples disagree, and no answer leads"
        return f"no reply could be used: {Counter(self.faults).most_common(1)[0][0]}"
