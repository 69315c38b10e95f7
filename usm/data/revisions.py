"""Texts as they enter a stage's key, so that work on an earlier reading of one is not reused."""

from usm.data.languages import other_language
from usm.data.problem import MAX_CHARACTERS, is_chinese
from usm.data.quantities import find_quantities, may_have_later_forms
from usm.data.quantity import Quantity
from usm.data.reading_options import REVISION
from usm.errors import DataError


def keyed_text(text: str) -> str:
    """Return a plain text itself, unless the first revision of the reader made otherwise of it."""
    if len(text) > MAX_CHARACTERS:  # a rejected row's
        return text
    chinese = is_chinese(text)
    is_revised = other_language(text, "zh" if chinese else "en") or (
        may_have_later_forms(text, chinese=chinese)
        and _quantities(text, chinese, 1) != _quantities(text, chinese, REVISION)
    )
    return f"{text}\x00{REVISION}" if is_revised else text


def _quantities(text: str, chinese: bool, revision: int) -> tuple[Quantity, ...] | None:
    try:
        return find_quantities(text, chinese=chinese, revision=revision)
    except DataError:
        return None
