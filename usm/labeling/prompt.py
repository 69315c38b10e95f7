"""What the model is told. Only a problem's text and the examples ever go into it."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from usm.data.rows.row import Row
from usm.data.text.twins import twin_keys
from usm.equations.notation import to_text
from usm.equations.tree import Operation, fill, walk
from usm.hashing import derive_seed

INSTRUCTION = (
    "Solve the math word problem. End with one line, 'Equation: ' and a single expression for the "
    "answer, made of the problem's own numbers, + - * / ^ and brackets. Do not work it out. "
    "Only if that takes algebra, give equations in x, y and z and then what is asked for, as in "
    "'Equation: x + y = ...; x = ... * y; find x'."
)

# What a server's chat template may add.
_TOKENS_PER_MESSAGE, _TOKENS_PER_PROMPT = 8, 48


@dataclass(frozen=True)
class Prompt:
    """The examples are pairs of text and equation. Every problem gets the same ones, so that a
    server can cache all but the last message."""

    examples: tuple[tuple[str, str], ...] = ()
    instruction: str = INSTRUCTION

    def messages(self, text: str) -> list[dict[str, str]]:
        turns = [("system", self.instruction)]
        for example, equation in self.examples:
            turns += [("user", example), ("assistant", f"Equation: {equation}")]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", text)]]

    def most_tokens(self, text: str) -> int:
        """Bound the prompt's length for any tokenizer: a token has at least one byte."""
        sizes = [len(message["content"].encode()) for message in self.messages(text)]
        return sum(sizes) + _TOKENS_PER_MESSAGE * len(sizes) + _TOKENS_PER_PROMPT


def choose_examples(
    rows: Iterable[Row], count: int, pool: Container[int]
) -> tuple[tuple[str, str], ...]:
    """Take labeled rows, one for each pattern of operators in turn, the commonest first.

    `pool` holds the exact twin keys of the problems to label, whose labels the model must not see.
    """
    by_pattern: dict[str, dict[int, tuple[str, str]]] = {}
    for row in sorted(rows, key=lambda row: derive_seed("example", row.text)):
        if not row.problem or not isinstance(row.equation, Operation) or row.disagrees:
            continue
        if (keys := twin_keys(row.problem)).exact not in pool:
            operations = (node for node in walk(row.equation) if isinstance(node, Operation))
            pattern = "".join(operation.operator for operation in operations)
            equation = to_text(fill(row.equation, row.problem.values))
            by_pattern.setdefault(pattern, {}).setdefault(keys.masked, (row.text, equation))
    ranked = sorted(
        (turn, -len(examples), example)
        for examples in by_pattern.values()
        for turn, example in enumerate(examples.values())
    )
    return tuple(example for _, _, example in ranked[:count])
