"""The grammar checker of Eq. 7."""

from itertools import pairwise

from usm.equations.notation import Notation, Tokens, from_tokens, to_tokens
from usm.equations.tree import OPERATORS, Slot, leaves
from usm.errors import EquationError

_BANNED_NEXT = {
    "operator": {"operator", ")"},
    "number": {"number", "("},  # the paper prints an empty set here
    "(": {"(", ")", "operator"},
    ")": {"(", ")"},
}


def is_grammatical(tokens: Tokens, notation: Notation, quantity_count: int) -> bool:
    """Say whether the tokens parse, and use only slots that the problem has."""
    try:
        slots = leaves(from_tokens(tokens, notation), Slot)
    except EquationError:
        return False
    return all(slot.index < quantity_count for slot in slots)


def follows_paper_rules(tokens: Tokens, notation: Notation) -> bool:
    """Apply the paper's four rules on neighbouring infix tokens.

    They accept many broken equations (nothing checks that brackets balance) and reject some
    sound ones (`((` and `))`), so `is_grammatical` is the default.
    """
    if notation != "infix":
        try:
            tokens = to_tokens(from_tokens(tokens, notation), "infix")
        except EquationError:
            return False
    kinds = map(_kind, tokens)
    return all(following not in _BANNED_NEXT[kind] for kind, following in pairwise(kinds))


def _kind(token: str) -> str:
    if token in OPERATORS:
        return "operator"
    return token if token in ("(", ")") else "number"
