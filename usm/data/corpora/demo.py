"""The built-in demo corpus: generated problems, told in many ways and with distracting numbers."""

import json
import random
from collections.abc import Callable

from usm.data.corpora import demo_stories
from usm.data.rows.dataset import Dataset
from usm.data.rows.writing import canonical, write_table
from usm.storage.output import Output

_SIZES = {"train": 1200, "valid": 200, "test": 300}
_LABELED_IN_SHEET = 300


def demo_datasets() -> dict[str, Dataset]:
    """Return the same corpus every time. No text occurs twice in it."""
    generator = random.Random(0)
    problems: dict[str, str] = {}
    while len(problems) < sum(_SIZES.values()):
        problems.setdefault(*generate_problem(generator))
    lines = (
        json.dumps({"id": f"demo-{number}", "text": text, "equation": equation})
        for number, (text, equation) in enumerate(problems.items(), start=1)
    )
    return {
        role: Dataset("\n".join(next(lines) for _ in range(size)).encode(), f"demo/{role}")
        for role, size in _SIZES.items()
    }


def write_demo_sheets(folder: Output) -> list[str]:
    """Write the corpus as a user would have it. Return the files' names."""
    datasets = demo_datasets()
    rows = {role: [row.record.fields for row in dataset] for role, dataset in datasets.items()}
    keys = [canonical(row) for row in datasets["train"]]
    sheets = {
        "bank.csv": [{name: row[name] for name in ("id", "text", "answer")} for row in keys],
        "labeled.xlsx": rows["train"][:_LABELED_IN_SHEET],
        "unlabeled.csv": [{"text": row["text"]} for row in rows["train"][_LABELED_IN_SHEET:]],
        "test.csv": rows["test"],
    }
    for name in sheets:
        (folder / name).check()
    for name, sheet in sheets.items():
        write_table(folder / name, sheet)
    return list(sheets)


def generate_problem(generator: random.Random) -> tuple[str, str]:
    """Return a text and its equation."""
    story = generator.choice(demo_stories.STORIES)
    facts = [generator.choice(wordings.split("|")) for wordings in story.facts]
    if story.in_any_order:
        generator.shuffle(facts)
    if generator.random() < 0.35:
        facts.insert(generator.randint(0, len(facts)), generator.choice(demo_stories.DISTRACTIONS))
    name, friend = generator.sample(demo_stories.NAMES, 2)
    things, others = generator.sample(demo_stories.THINGS, 2)
    box, boxes = generator.choice(demo_stories.CONTAINERS)
    fields = _numbers(story.numbers, generator) | {
        "name": name,
        "friend": friend,
        "things": things,
        "others": others,
        "box": box,
        "boxes": boxes,
    }
    text = " ".join([*facts, generator.choice(story.question.split("|"))])
    return text.format(**fields), story.equation.format(**fields)


def _numbers(
    arrange: Callable[[int, int, int], tuple[int, int, int]], generator: random.Random
) -> dict[str, object]:
    """Draw until the story's numbers and the distracting one all differ."""
    while True:
        numbers = (*arrange(*generator.sample(range(2, 20), 3)), generator.randint(2, 60))
        if len(set(numbers)) == len(numbers):
            return dict(zip("abcz", numbers, strict=True))
