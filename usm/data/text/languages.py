"""Tells when a text is in a language that a model does not read."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from usm.data.text.problem import Language, Problem, is_quantity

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


def language_obstacle(
    problem: Problem, language: Language, knows: Callable[[str], bool]
) -> str | None:
    """Say why a model of this language should abstain, or return None.

    `knows` says whether a word is in the model's vocabulary. A model that was trained on a third
    language is stored as English or Chinese, so a text whose words it knows is accepted.
    """
    if not problem.has_words:
        return None
    foreign = other_language(problem.text, problem.language)
    if problem.language == language and (foreign is None or _was_learned(problem, knows)):
        return None
    seeming = f" (it looks like {_NAMES[foreign]})" if foreign in _NAMES else ""
    return f"the model reads {_NAMES[language]}, and the text is not in that language{seeming}"


def other_language(text: str, script: Language) -> str | None:
    """Return the code of the text's language, if that is surely not the usual one of its script.

    The identifier takes a second to load, so plain English and Chinese never reach it.
    """
    if script == "zh":
        is_plain = len(_KANA_OR_HANGUL.findall(text)) < 3
    else:
        is_plain = len(set(_ENGLISH.findall(text.lower()))) > 1
    if is_plain or len("".join(filter(str.isalpha, text)).encode()) < _LEAST_BYTES:
        return None
    ranking = _identifier().rank(text)
    likeliest, probability = ranking[0]
    is_sure = probability > _LEAST_ODDS * dict(ranking)[script]
    return str(likeliest) if is_sure and likeliest not in _UNLIKELY else None


def _was_learned(problem: Problem, knows: Callable[[str], bool]) -> bool:
    words = {word for word in problem.words if word.isalpha() and not is_quantity(word)}
    known = [word for word in words if knows(word)]
    is_english_model = sum(map(knows, ("the", "how", "many", "what", "and"))) > 1
    if problem.language == "en" and not is_english_model:
        return bool(known)
    return len(known) > _LEAST_KNOWN * len(words)


@lru_cache(maxsize=1)
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
