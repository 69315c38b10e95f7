"""A model with its prompt, what it has said so far, and what may still be spent on it."""

from collections.abc import Iterable

from usm.data.text.problem import Problem
from usm.errors import UsmError
from usm.labeling.budget import Budget
from usm.labeling.journal import Journal
from usm.labeling.prompt import Prompt
from usm.labeling.settings import LabelSettings
from usm.labeling.vote import Vote


class Teacher:
    """Once a reply is in the journal, its prompt stands: another would mean paying again."""

    def __init__(self, journal: Journal, prompt: Prompt, settings: LabelSettings) -> None:
        if journal.has_replies:
            model, prompt = journal.teacher()
            if model != settings.model:
                raise UsmError(
                    f"This --out was begun with --model {model}. Go on with that, "
                    f"or give {settings.model} another --out."
                )
        else:
            journal.set_teacher(settings.model, prompt)
        self.journal, self.prompt, self.settings = journal, prompt, settings
        self.budget = Budget(journal, prompt, settings)

    def vote(self, problem: Problem | str) -> Vote:
        """Count the replies so far to a problem, or to its plain text."""
        problem = Problem.from_plain(problem) if isinstance(problem, str) else problem
        replies = self.journal.replies(problem.text, self.budget.highest_cap)
        return Vote(problem, replies, self.settings)

    def unfinished(self, texts: Iterable[str]) -> list[str]:
        """Keep their order, but put last those that failed, so that they hold up no other."""

        def is_open(text: str) -> bool:
            return not self.journal.spent_on(text).requests or not self.vote(text).is_finished

        return sorted(filter(is_open, texts), key=lambda text: bool(self.journal.failure(text)))
