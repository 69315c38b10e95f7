"""Generates labeled problems from the schemas, in English or Chinese."""

import random
from fractions import Fraction
from functools import lru_cache
from itertools import chain

from usm.data.augmentation.retelling import retold
from usm.data.augmentation.schemas import FACTS, SCHEMAS, SCHOOL_SCHEMAS
from usm.data.augmentation.wordings import CONTAINERS, NAMES, THINGS
from usm.data.text.problem import Example, Language
from usm.equations.notation import from_tokens
from usm.equations.rearrange import inverted
from usm.equations.tree import Number, Slot, evaluate, fill, walk

_DISTRACTED = 0.35  # the share with a fact about other things
_SCHOOL_SHARE = 0.15
_OF_OTHER_THINGS = ("own", "friends", "morning", "red", "daily")
_STOPS = {"en": ("", ""), "zh": ("，", "？")}  # English wordings have their own


@lru_cache(maxsize=2)
def generated_examples(count: int, language: Language) -> list[Example]:
    """Return the same problems every time."""
    generator = random.Random(0)
    found: dict[str, Example] = {}
    while len(found) < count:
        if example := _generate(language, generator):
            found.setdefault(example.problem.text, example)
    return list(found.values())


def _generate(language: Language, generator: random.Random) -> Example | None:
    """Return None where the draw makes no sound problem."""
    is_school = generator.random() < _SCHOOL_SHARE
    schema = generator.choice(SCHOOL_SCHEMAS if is_school else SCHEMAS)
    facts = [FACTS[language][name] for name in schema.facts.split()]
    equation = from_tokens(tuple(schema.equation.split()), "prefix")
    constants = [node.value for node in walk(equation) if isinstance(node, Number)]
    for _ in range(100):  # or schemas that divide would be rare
        values = [
            Fraction(generator.randint(2, generator.choice((9, 30, 99, 500)))) for _ in facts[1:]
        ]
        values.append(result := evaluate(equation, values))
        # The larger of two numbers is one of them.
        numbers = [*constants, *values[: -1 if schema.equation[:3] in ("max", "min") else None]]
        if 1 < result < 5000 and result.denominator == 1 and len(set(numbers)) == len(numbers):
            break
    else:
        return None
    last = len(facts) - 1
    asked = last if is_school else generator.choice([last, generator.randrange(len(facts))])
    solved = equation if asked == last else inverted(equation, Slot(asked), Slot(last))
    if solved is None:
        return None

    def worded(wordings: str, fields: dict[str, str], number: object = "") -> str:
        return generator.choice(wordings.split("|")).format(n=number, **fields)

    own, other = _fields(language, generator)
    told = [
        worded(fact.vague if place == asked else fact.told, own, value)
        for place, (fact, value) in enumerate(zip(facts, values, strict=True))
    ]
    if schema.in_any_order:
        generator.shuffle(told)
    stated = [value for place, value in enumerate(values) if place != asked]
    if (
        generator.random() < _DISTRACTED
        and (extra := Fraction(generator.randint(2, 99))) not in numbers
    ):
        aside = FACTS[language][generator.choice(_OF_OTHER_THINGS)].told
        told.insert(generator.randint(0, len(told)), worded(aside, other, extra))
        stated.append(extra)
    stop, mark = _STOPS[language]
    sentences = [*(each + stop for each in told if each), worded(facts[asked].asked, own) + mark]
    return retold(sentences, language, stated, fill(solved, values))


def _fields(language: Language, generator: random.Random) -> list[dict[str, str]]:
    """Return the words of a story, and those of the same people with other things."""
    first, second = generator.sample([*chain(*NAMES[language])], 2)
    box, boxes = generator.choice(CONTAINERS[language])
    own = generator.choice(THINGS[language])
    # Chinese leaves the thing out after its measure word, so that must differ too.
    others = [
        each for each in THINGS[language] if each != own and (not own[1] or each[1] != own[1])
    ]
    return [
        {"A": first, "B": second, "things": things, "unit": unit, "box": box, "boxes": boxes}
        for things, unit in (own, generator.choice(others))
    ]
