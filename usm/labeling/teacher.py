"""A language model with its prompt, its replies so far, and its budget."""

from collections.abc import Iterable
from typing import Any

from usm.data.text.problem import Problem
from usm.errors import UsmError
from usm.labeling.budget import Budget
from usm.labeling.endpoint import Endpoint
from usm.labeling.journal import Journal
from usm.labeling.prompt import Prompt
from usm.labeling.usage import Usage
from usm.labeling.vote import Vote

_TOKENS_IN_AN_EQUATION, _USUAL_BYTES_PER_TOKEN = 16, 4


class Teacher:
    """Once the journal has a reply, its prompt is kept: a new prompt would mean paying again."""

    def __init__(self, endpoint: Endpoint, journal: Journal, prompt: Prompt) -> None:
        settings = endpoint.settings
        if journal.has_replies:
            model, prompt = journal.teacher()
            if model != settings.model:
                raise UsmError(
                    f"This --out was begun with --model {model}. Go on with that, "
                    f"or give {settings.model} another --out."
                )
        else:
            journal.set_teacher(settings.model, prompt)
        self.endpoint, self.journal, self.prompt = endpoint, journal, prompt
        self.settings = settings
        self.budget = Budget(journal, prompt, settings)

    def vote(self, problem: Problem | str) -> Vote:
        """Count the replies so far to a problem, or to its plain text."""
        problem = Problem.from_plain(problem) if isinstance(problem, str) else problem
        replies = self.journal.replies(problem.text, self.budget.highest_cap)
        return Vote(problem, replies, self.settings)

    def unfinished(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that need more samples."""
        return [
            text
            for text in texts
            if not self.journal.spent_on(text).requests or not self.vote(text).is_finished
        ]

    def estimate(self, texts: Iterable[str]) -> dict[str, Any]:
        """Estimate the cost of finishing these problems, without sending a request.

        `low` assumes that the first samples agree and hold only an equation. `high` assumes that
        none agree, and that every prompt and reply is as long as it can be.
        """
        unfinished, cap = self.unfinished(texts), self.budget.highest_cap
        low, high, affordable = Usage(), Usage(), 0
        for text in unfinished:
            vote = self.vote(text)
            usual_prompt = self.prompt.most_tokens(text) // _USUAL_BYTES_PER_TOKEN
            low += Usage(1, usual_prompt, min(_TOKENS_IN_AN_EQUATION, cap)) * vote.fewest_to_come
            high += self.budget.most_for(text, cap) * vote.most_to_come
            affordable += not self.budget.limit_passed_by(low)
        return {
            "problems": len(unfinished),
            "within_limits": affordable,
            "low": low.priced(self.settings),
            "high": high.priced(self.settings),
        }
