"""Tells when a text is in a language that a model does not read."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import mode
from typing import Any, NamedTuple

from usm.data.text.problem import Language, Problem
from usm.data.text.question import asks_for_no_number
from usm.data.text.scripts import HAN, LATIN, is_word

_NAMES = {
    "en": "English",
    "zh": "Chinese",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "ru": "Russian",
    "pt": "Portuguese",
    "it": "Italian",
    "nl": "Dutch",
    "ja": "Japanese",
    "ko": "Korean",
    "ar": "Arabic",
    "hi": "Hindi",
    "bn": "Bengali",
    "th": "Thai",
    "tr": "Turkish",
    "pl": "Polish",
}
# Common in English problems, and rare as words of other languages.
_ENGLISH = re.compile(
    r"\b(?:the|how|many|much|what|and|with|each|does|did|there|they|she|his|from|were|have|"
    r"which|that|left|find|more|than|altogether|gets|buys)\b"
)
_KANA_OR_HANGUL = re.compile("[\u3041-\u30fa\uac00-\ud7a3]")
_UNLIKELY = ("zxx", "la", "eo", "vo")  # codes that bare sums, such as "5 plus 2 minus 1", are given
_LEAST_BYTES = 12  # of letters: "12 + 5 = x" is in no language
_LEAST_KNOWN = 0.7  # an English encoder knows about half of a Spanish text's words whole
_LEAST_ODDS = 8  # against English: short texts and foreign names mislead the identifier
_ENOUGH_TO_TELL = 50  # problems


class Writing(NamedTuple):
    """A language, by its ISO 639 code, and its script."""

    language: str
    script: str

    @property
    def name(self) -> str:
        return _NAMES.get(self.language, f"{self.language!r} in {self.script} script")


USUAL_WRITINGS = {"en": Writing("en", LATIN), "zh": Writing("zh", HAN)}


def main_language(problems: Sequence[Problem]) -> Language:
    return mode(problem.language for problem in problems)


def third_language(problems: Sequence[Problem]) -> Writing | None:
    """Return how most of the problems are written, unless that is English or Chinese."""
    sample = problems[:: len(problems) // _ENOUGH_TO_TELL + 1]
    others = [
        Writing(code or "und", problem.script or LATIN)
        for problem in sample
        if (code := other_language(problem.text, problem.language))
        or problem.script not in (LATIN, HAN)
    ]
    return mode(others) if 2 * len(others) > len(sample) else None


def language_obstacle(
    problem: Problem, writing: Writing, knows: Callable[[str], bool]
) -> str | None:
    """Say why a model of this language should abstain, or return None.

    `knows` says whether a word is in the model's vocabulary. Before format 5, a model of a third
    language was stored as English or Chinese, so a text whose words it knows is accepted.
    """
    if not problem.has_words:
        return None
    # It is refused either way, so less evidence will do: "Was ist 3 + 4?" is no yes-or-no question.
    is_refused = not english_words(problem.text) and (
        not problem.quantities or (problem.language == "en" and asks_for_no_number(problem))
    )
    has_script = problem.script in (None, writing.script)
    is_usual = has_script and problem.language == writing.language
    if is_usual and _was_learned(problem, knows, is_refused):
        return None  # without waiting for the identifier
    foreign = other_language(problem.text, problem.language, 0 if is_refused else _LEAST_BYTES)
    if not has_script:
        is_read = False
    elif writing.language in USUAL_WRITINGS:
        is_read = is_usual and foreign is None
    else:
        # The identifier confuses close languages, such as Hindi and Marathi.
        seems = "en" if english_words(problem.text) > 1 else foreign or writing.language
        is_read = seems == writing.language or _known_share(problem, knows) > 0.5
    seeming = f" (it looks like {_NAMES[foreign]})" if foreign in _NAMES else ""
    reason = f"the model reads {writing.name}, and the text is not in that language{seeming}"
    return None if is_read else reason


def english_words(text: str) -> int:
    """Count the different words that show the text to be English."""
    return len(set(_ENGLISH.findall(text.lower())))


def other_language(text: str, script: Language, least_bytes: int = _LEAST_BYTES) -> str | None:
    """Return the code of the text's language, if that is surely not the usual one of its script.

    The identifier takes a second to load, so plain English and Chinese never reach it.
    """
    is_chinese = script == "zh" and len(_KANA_OR_HANGUL.findall(text)) < 3
    is_plain = is_chinese or (script == "en" and english_words(text) > 1)
    if is_plain or len("".join(filter(str.isalpha, text)).encode()) < least_bytes:
        return None
    ranking = _identifier().rank(text)
    likeliest, probability = ranking[0]
    is_sure = probability > _LEAST_ODDS * dict(ranking)[script]
    return str(likeliest) if is_sure and likeliest not in _UNLIKELY else None


def _was_learned(problem: Problem, knows: Callable[[str], bool], is_refused: bool) -> bool:
    is_english_model = sum(map(knows, ("the", "how", "many", "what", "and"))) > 1
    is_third = problem.language == "en" and not is_english_model
    if is_third:
        return _known_share(problem, knows) > 0
    return not is_refused and _known_share(problem, knows) > _LEAST_KNOWN


def _known_share(problem: Problem, knows: Callable[[str], bool]) -> float:
    words = set(filter(is_word, problem.words))
    return sum(map(knows, words)) / max(1, len(words))


@lru_cache(maxsize=1)
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
