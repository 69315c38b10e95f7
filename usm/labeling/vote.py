"""The samples of one problem, and how far their answers agree."""

from collections import Counter
from collections.abc import Iterable

from usm.data.rows.answers import same_answer
from usm.data.text.problem import Problem
from usm.errors import DataError
from usm.labeling.replies import CUT_OFF, Proposal, Reply, read_reply
from usm.labeling.settings import LabelSettings

_MOST_CUT_OFF = 2  # such replies cost the most, and another would most likely be cut off too


class Vote:
    def __init__(self, problem: Problem, replies: Iterable[Reply], settings: LabelSettings) -> None:
        self.problem, self._most = problem, settings.samples
        self._agree = min(settings.agree, settings.samples)
        self.proposals: list[Proposal] = []
        self.faults: list[str] = []  # why each other sample is of no use
        self._by_answer: list[list[Proposal]] = []  # the largest group first
        for reply in replies:
            self.add(reply)

    def add(self, reply: Reply) -> None:
        try:
            proposal = read_reply(reply, self.problem)
        except DataError as error:
            self.faults.append(str(error))
            return
        self.proposals.append(proposal)
        for group in self._by_answer:
            if same_answer(group[0].value, proposal.value):
                group.append(proposal)
                break
        else:
            self._by_answer.append([proposal])
        self._by_answer.sort(key=len, reverse=True)

    @property
    def samples(self) -> int:
        return len(self.proposals) + len(self.faults)

    @property
    def votes(self) -> int:
        """How many samples give the commonest answer."""
        return len(self._by_answer[0]) if self._by_answer else 0

    @property
    def most_to_come(self) -> int:
        is_too_long = self.faults.count(CUT_OFF) >= _MOST_CUT_OFF
        return 0 if self.votes >= self._agree or is_too_long else max(0, self._most - self.samples)

    @property
    def fewest_to_come(self) -> int:
        return min(self.most_to_come, max(0, self._agree - self.votes))

    @property
    def is_finished(self) -> bool:
        return not self.most_to_come

    @property
    def winner(self) -> Proposal | None:
        """The commonest equation for the commonest answer. A tie between answers has none."""
        if sum(len(group) == self.votes for group in self._by_answer) != 1:
            return None
        return Counter(self._by_answer[0]).most_common(1)[0][0]

    @property
    def agreement(self) -> float | None:
        """The winner's share of the samples. One that a limit left alone is not unanimous."""
        return round(self.votes / max(self.samples, self._agree), 3) if self.winner else None

    @property
    def reason(self) -> str | None:
        """Why the samples, if there are any, give no label."""
        if self.winner or not self.samples:
            return None
        if self.proposals:
            return "the samples disagree, and no answer leads"
        return f"no reply could be used: {Counter(self.faults).most_common(1)[0][0]}"
