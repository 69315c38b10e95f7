"""How a model has its texts read: as they were when it was trained, or in a way that helps it."""

from collections.abc import Callable

from usm.data.reading_options import Decoration, ReadingOptions
from usm.nn.subwords import tokenizer_from
from usm.nn.vocabulary import Vocabulary

# A vocabulary with any of these words may have been built from texts with that decoration.
_TRACES: dict[Decoration, set[str]] = {
    "html": {"<", "nbsp", "amp", "quot"},
    "latex": {"\\", "{"},
    "options": {"b", "ｂ", ")", "）", "ii", "②"},
}


def reading_for(revision: int, vocabulary: Vocabulary) -> ReadingOptions:
    """Revision 1 took no decoration off a text.

    Its models gain from plain texts, unless they learned from decorated ones: those lose most of
    their right answers without the decoration. So in doubt it stays.
    """
    if revision > 1:
        return ReadingOptions(revision)
    known = set(vocabulary.words)
    # A pretrained encoder's vocabulary says nothing of what the model learned from.
    kept = [kind for kind, traces in _TRACES.items() if traces & known or not known]
    # A model that learned from numbered questions expects the number, and shows no trace of it.
    return ReadingOptions(revision, kept=("numbering", *kept))


def word_knowledge(vocabulary: Vocabulary) -> Callable[[str], bool]:
    """Return a test of whether a word is known whole, to the solver or to its encoder."""
    if "tokenizer" not in vocabulary.extras:
        return set(vocabulary.words).__contains__
    tokenizer = tokenizer_from(vocabulary.extras["tokenizer"])

    def knows(word: str) -> bool:
        tokens = tokenizer.encode(f" {word}", add_special_tokens=False).tokens
        return len(tokens) == 1 and tokens[0] != vocabulary.extras["special"]["unk"]

    return knows
