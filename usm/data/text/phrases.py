"""The noun phrase that each quantity counts, for the paraphraser and Graph2Tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from importlib import metadata
from itertools import takewhile
from typing import Any

from usm.data.text.problem import Language, Problem, is_quantity
from usm.data.text.question import Words
from usm.data.text.scripts import is_word
from usm.errors import SettingsError, UsmError

Phrases = tuple[Words, ...]
"""One for each of a problem's quantities."""

NEIGHBOURS = "neighbouring words"
PIPELINES = {"en": "en_core_web_sm", "zh": "zh_core_web_sm"}

_NOUNS = ("NOUN", "PROPN", "SYM")


@dataclass(frozen=True)
class ParsedProblem(Problem):
    """A problem that brings its phrases along, so that a solver need not parse it again."""

    phrases: Phrases

    @classmethod
    def of(cls, problem: Problem, phrases: Phrases) -> "ParsedProblem":
        copied = {field.name: getattr(problem, field.name) for field in fields(Problem)}
        return cls(**copied, phrases=phrases)


def phrase_source(choice: str, language: Language) -> str:
    """Return the name and version of the spaCy pipeline to use, or `NEIGHBOURS`."""
    pipeline = PIPELINES[language]
    try:
        return NEIGHBOURS if choice == "neighbours" else f"{pipeline} {metadata.version(pipeline)}"
    except metadata.PackageNotFoundError:
        if choice == "auto":
            return NEIGHBOURS
        raise SettingsError(
            f"data.phrases=spacy needs {pipeline}. Run: python -m spacy download {pipeline}"
        ) from None


def find_phrases(problems: Sequence[Problem], source: str) -> Iterator[Phrases]:
    if source == NEIGHBOURS:
        yield from map(_neighbours, problems)
        return
    texts = (problem.text for problem in problems)
    documents = _parser(source.split()[0]).pipe(texts, batch_size=64)
    for problem, document in zip(problems, documents, strict=True):
        spans = (
            document.char_span(quantity.start, quantity.end, alignment_mode="expand")
            for quantity in problem.quantities
        )
        parsed = (problem.split(_noun_phrase(span)) for span in spans)
        yield tuple(
            tuple(words) or near for words, near in zip(parsed, _neighbours(problem), strict=True)
        )


@lru_cache
def _parser(pipeline: str) -> Any:
    import spacy

    try:
        return spacy.load(pipeline, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise UsmError(
            f"This needs spaCy's {pipeline}. Run: python -m spacy download {pipeline}"
        ) from error


def _neighbours(problem: Problem) -> Phrases:
    """Up to two words after each quantity, within its clause."""
    return tuple(
        tuple(takewhile(_is_word, problem.words[position + 1 : position + 3]))
        for position in problem.quantity_positions
    )


def _is_word(word: str) -> bool:
    return not is_quantity(word) and (word.isalnum() or is_word(word) or word == "%")


def _noun_phrase(number: Any) -> str:
    """The number's head noun with its compounds, measure word, and "of" or "per" phrase."""
    if not number:
        return ""
    root = number.root
    is_counted = root.dep_ in ("nummod", "compound", "nmod", "amod") and root.head.pos_ in _NOUNS
    tokens = {child for child in root.children if child.dep_ == "mark:clf" or child.is_currency}
    noun = root.head if is_counted else root
    tokens |= _with_compounds(noun)
    for link in noun.children:
        if link.dep_ == "prep" and link.lower_ in ("of", "per"):
            tokens.add(link)
            objects = [child for child in link.children if child.dep_ == "pobj"]
            tokens.update(*map(_with_compounds, objects))
    kept = [
        token for token in tokens if not (number.start <= token.i < number.end or token.like_num)
    ]
    return " ".join(token.text for token in sorted(kept))


def _with_compounds(noun: Any) -> set[Any]:
    return {noun, *(child for child in noun.children if child.dep_.startswith("compound"))}
