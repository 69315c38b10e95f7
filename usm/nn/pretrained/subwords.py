"""Problems as a pretrained encoder's token ids."""

from functools import lru_cache
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from usm.data.text.problem import Problem

# Every quantity is read as this one digit. The encoder already knows it as a number, so the
# checkpoint's vocabulary needs no new token.
NUMBER = "5"


class Subwords(NamedTuple):
    ids: list[int]
    quantity_positions: list[int]


@lru_cache(maxsize=4)
def tokenizer_from(description: str) -> Any:
    tokenizer = Tokenizer.from_str(description)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # a "[SEP]" in a user's text is text
    return tokenizer


def masked_text(problem: Problem) -> tuple[str, list[int]]:
    """Return the text with `NUMBER` for each quantity, and the offset of each `NUMBER`."""
    text, *pieces = problem.between_quantities()
    offsets = []
    for quantity, piece in zip(problem.quantities, pieces, strict=True):
        text = f"{text.rstrip()} {NUMBER}".lstrip()
        offsets.append(len(text) - 1)
        text += f"{' %' if quantity.is_percent else ''} {piece.lstrip()}"
    return text.rstrip(), offsets


def subwords(tokenizer: Any, problem: Problem) -> Subwords:
    text, offsets = masked_text(problem)
    encoded = tokenizer.encode(text)
    return Subwords(encoded.ids, [encoded.char_to_token(offset) for offset in offsets])
