"""The corpus that ships with usm: model-written stories, with model-labelled questions.

`stories/README.md` describes the files.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from usm.data.files.formats.records import RawRow
from usm.data.rows.alignment import align
from usm.data.rows.row import Row
from usm.data.text.problem import Example, Language, Problem
from usm.equations.answer import as_asked
from usm.equations.solving import answer_of
from usm.equations.tree import Expression
from usm.equations.written import parse_equation
from usm.hashing import derive_seed

FOLDER = Path(__file__).parent / "stories"

_STORY = "S:"
_HELD_OUT_ONE_IN = 25  # stories
_SAMPLED_PROBES = 280  # at least


class StoryQuestion(NamedTuple):
    """`text` is the whole problem. The questions on one story share its `story` number."""

    id: str
    story: int
    text: str
    equation: str

    @property
    def is_held_out(self) -> bool:
        """The starter is validated and calibrated on these, so nothing trains on them."""
        return self.story % _HELD_OUT_ONE_IN == 0

    @property
    def expression(self) -> Expression:
        return parse_equation(self.equation, has_times=True).expression

    def example(self) -> Example:
        problem = Problem.from_plain(self.text, self.id)
        return Example(problem, align(self.expression, problem.quantities))


@cache
def questions(language: Language) -> list[StoryQuestion]:
    """Return all questions, in a fixed random order of stories, so any prefix is a fair sample."""
    files = sorted((FOLDER / language).glob("*.txt"))
    found = (question for file in files for question in read_questions(file, language))
    return sorted(found, key=lambda question: question.story)


@lru_cache(maxsize=2)
def story_examples(count: int, language: Language) -> list[Example]:
    """Return the first `count` questions that are not held out, or all of them if fewer."""
    if not count:
        return []
    kept = [question for question in questions(language) if not question.is_held_out]
    return [question.example() for question in kept[:count]]


def probe_questions(language: Language) -> list[StoryQuestion]:
    files = sorted((FOLDER / "probes" / language).glob("*.txt"))
    return [question for file in files for question in read_questions(file, language)]


@cache
def probes(language: Language, *, sampled: bool = False) -> list[Row]:
    """Return hard problems and texts without an answer, which only train a model's confidence.

    Beside a user's sample of labels, a few of each kind calibrate as well as all do.
    """
    rows, every = [], probe_questions(language)
    step = len(every) // _SAMPLED_PROBES if sampled else 1
    for number, question in enumerate(every[::step], start=1):
        id, _, text, equation = question
        answer = None if equation == "none" else as_asked(answer_of(question.expression))
        rows.append(Row(RawRow(number, {}), id, text, Problem.from_plain(text), answer=answer))
    return rows


def read_questions(file: Path, language: Language) -> Iterator[StoryQuestion]:
    story, number = "", None
    for place, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if line.startswith(_STORY):
            story, number = line.removeprefix(_STORY).strip(), None
        elif line:
            question, equation = line.rsplit("|", 1)
            text = (" " if language == "en" else "").join([story, question.strip()]).strip()
            # The number is a hash of the story, so it stays held out when others are added.
            number = number or derive_seed(story or text)
            yield StoryQuestion(f"{file.stem}:{place}", number, text, equation.strip())
