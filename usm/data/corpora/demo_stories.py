"""The wordings from which the demo corpus is generated. A bar separates alternatives."""

from collections.abc import Callable
from typing import NamedTuple


class Story(NamedTuple):
    """`numbers` turns three small numbers into a, b and c, such that the answer is whole."""

    equation: str
    facts: tuple[str, ...]
    question: str
    numbers: Callable[[int, int, int], tuple[int, int, int]] = lambda a, b, c: (a, b, c)
    in_any_order: bool = False


NAMES = ("Ada", "Bo", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena")
THINGS = ("apples", "beads", "cards", "coins", "crayons", "marbles", "plums", "shells", "stamps")
CONTAINERS = (("bag", "bags"), ("box", "boxes"), ("jar", "jars"), ("basket", "baskets"))
DISTRACTIONS = (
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

STORIES = (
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
