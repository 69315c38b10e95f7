"""The built-in demo corpus: generated problems, told in many ways and with distracting numbers."""

import json
import random
from collections.abc import Callable
from typing import NamedTuple

from usm.data.rows.dataset import Dataset
from usm.data.rows.writing import canonical, write_table
from usm.storage.output import Output

_SIZES = {"train": 1200, "valid": 200, "test": 300}
_LABELED_IN_SHEET = 300


class Story(NamedTuple):
    """`numbers` turns three small numbers into a, b and c, such that the answer is whole.

    A bar separates the wordings of a fact or a question.
    """

    equation: str
    facts: tuple[str, ...]
    question: str
    numbers: Callable[[int, int, int], tuple[int, int, int]] = lambda a, b, c: (a, b, c)
    in_any_order: bool = False


_NAMES = ("Ada", "Bo", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena")
_THINGS = ("apples", "beads", "cards", "coins", "crayons", "marbles", "plums", "shells", "stamps")
_CONTAINERS = (("bag", "bags"), ("box", "boxes"), ("jar", "jars"), ("basket", "baskets"))
_DISTRACTIONS = (
    "{friend} is {z} years old.",
    "{name} also has {z} {others}.",
    "The shop is {z} minutes away.",
    "{friend} sold {z} {others} last week.",
    "There are {z} {others} on the shelf.",
)

_HAS = (
    "{name} has {a} {things}.|{name} starts with {a} {things}.|{name} owns {a} {things}."
    "|There are {a} {things} in {name}'s room.|On Monday {name} counted {a} {things}."
)
_GAINS = (
    "{name} finds {b} more.|{friend} gives {name} {b} {things}.|{name} buys {b} {things}."
    "|{name} gets {b} {things} from {friend}.|Then {name} wins {b} of {friend}'s."
    "|{b} more arrive by post.|{name} picks up another {b}."
)
_LOSES = (
    "{name} loses {c} of them.|{name} gives {friend} {c} {things}.|{name} sells {c} {things}."
    "|{friend} takes {c} {things} from {name}.|Then {friend} wins {c} of them."
    "|{c} go missing.|{name} throws away {c}."
)
_ENDS = "Now {name} has {a} {things}.|That leaves {name} with {a}.|In the end there are {a}."
_FULL = (
    "{name} has {a} {boxes} of {things}.|{name} fills {a} {boxes}.|{name} brings home {a} {boxes}."
)
_EACH = (
    "Each {box} holds {b} {things}.|There are {b} {things} per {box}.|{b} {things} fit in a {box}."
)
_SHARES = (
    "{name} splits them evenly among {b} friends.|They are shared equally by {b} children."
    "|{b} cousins each get the same number of them."
)
_PRICE = (
    "Each {box} costs ${b}.|The price of a {box} is {b} dollars.|The {boxes} sell for ${b} apiece."
)
_NOW = (
    "How many {things} does {name} have now?|How many {things} does {name} end up with?"
    "|What is the number of {things} that {name} has?"
)
_AT_FIRST = "How many {things} did {name} have at first?|How many were there to begin with?"
_SOME = "{name} had some {things}.|{name} kept a pile of {things}."
_PER_PERSON = "How many {things} does each get?|What is each person's share?"
_BOXES_NEEDED = "How many {boxes} does {name} need?|How many {boxes} can be filled?"
_FRIEND_HAS = "How many {things} does {friend} have?|Find the number of {friend}'s {things}."
_TOGETHER = "How many {things} do they have together?|How many {things} are there in all?"
_FRIEND_MORE = (
    "{friend} has {b} more {things} than {name}.|{name} has {b} fewer {things} than {friend}."
)
_FRIEND_FEWER = (
    "{friend} has {c} fewer {things} than {name}.|{name} has {c} more {things} than {friend}."
)
_FRIEND_TIMES = "{friend} has {b} times as many as {name}.|{friend} has {b} times {name}'s number."
_FRIEND_OWNS = "{friend} has {c} {things}.|{friend} collected {c} {things}."

_STORIES = (
    Story("{a}+{b}", (_HAS, _GAINS), _NOW),
    Story("{a}-{c}", (_HAS, _LOSES), _NOW, lambda a, b, c: (a + c, b, c)),
    Story("{a}+{b}-{c}", (_HAS, _GAINS, _LOSES), _NOW, lambda a, b, c: (a + c, b, c)),
    Story("{a}-{c}+{b}", (_HAS, _LOSES, _GAINS), _NOW, lambda a, b, c: (a + c, b, c)),
    Story("{a}-{b}", (_SOME, _GAINS, _ENDS), _AT_FIRST, lambda a, b, c: (a + b, b, c)),
    Story("{a}+{c}", (_SOME, _LOSES, _ENDS), _AT_FIRST),
    Story("{a}*{b}", (_FULL, _EACH), _NOW, in_any_order=True),
    Story("{a}*{b}-{c}", (_FULL, _EACH, _LOSES), _NOW, lambda a, b, c: (a + c, b, c)),
    Story("{a}/{b}", (_HAS, _SHARES), _PER_PERSON, lambda a, b, c: (a * b, b, c)),
    Story("{a}/{b}", (_HAS, _EACH), _BOXES_NEEDED, lambda a, b, c: (a * b, b, c), True),
    Story("({a}-{c})/{b}", (_HAS, _LOSES, _SHARES), _PER_PERSON, lambda a, b, c: (a * b + c, b, c)),
    Story("({a}-{c})/{b}", (_HAS, _LOSES, _EACH), _BOXES_NEEDED, lambda a, b, c: (a * b + c, b, c)),
    Story("{a}+{b}", (_HAS, _FRIEND_MORE), _FRIEND_HAS, in_any_order=True),
    Story("{a}-{c}", (_HAS, _FRIEND_FEWER), _FRIEND_HAS, lambda a, b, c: (a + c, b, c), True),
    Story("{a}*{b}", (_HAS, _FRIEND_TIMES), _FRIEND_HAS, in_any_order=True),
    Story("{a}+{c}", (_HAS, _FRIEND_OWNS), _TOGETHER, in_any_order=True),
    Story("{a}+{a}*{b}", (_HAS, _FRIEND_TIMES), _TOGETHER, in_any_order=True),
    Story(
        "{a}-{c}",
        (_HAS, _FRIEND_OWNS),
        "How many more {things} does {name} have than {friend}?|How many fewer does {friend} have?",
        lambda a, b, c: (a + c, b, c),
        in_any_order=True,
    ),
    Story(
        "{a}*{b}", (_FULL, _PRICE), "How much does {name} pay?|What is the cost?", in_any_order=True
    ),
    Story(
        "{c}-{a}*{b}",
        (_FULL, _PRICE, "{name} pays with ${c}.|{name} came with {c} dollars."),
        "How much change does {name} get?|How much money is left?",
        lambda a, b, c: (a, b, a * b + c),
        in_any_order=True,
    ),
)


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
    story = generator.choice(_STORIES)
    facts = [generator.choice(wordings.split("|")) for wordings in story.facts]
    if story.in_any_order:
        generator.shuffle(facts)
    if generator.random() < 0.35:
        facts.insert(generator.randint(0, len(facts)), generator.choice(_DISTRACTIONS))
    name, friend = generator.sample(_NAMES, 2)
    things, others = generator.sample(_THINGS, 2)
    box, boxes = generator.choice(_CONTAINERS)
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
