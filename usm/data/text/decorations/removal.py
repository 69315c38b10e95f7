"""Takes every decoration off a text, so that reading the result again changes nothing."""

import re
import unicodedata
from collections.abc import Collection

from usm.data.text.decorations.html import without_html
from usm.data.text.decorations.latex import without_latex
from usm.data.text.decorations.markdown import without_markdown
from usm.data.text.decorations.numbering import without_numbering
from usm.data.text.decorations.options import AnswerOptions, split_options
from usm.data.text.decorations.wrapping import unwrapped
from usm.data.text.reading_options import Decoration, ReadingOptions
from usm.errors import DataError

_MOST_LAYERS = 8
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
)
# A no-break space inside a number groups its thousands, so it stays.
_SPACE = re.compile(r"(?!(?<=[0-9])[\u00a0\u202f\u2009][0-9]{3}(?![0-9]))\s+")
_WORKBOOK_ESCAPE = re.compile("_x(00[0-9A-Fa-f]{2})_")


def tidy(text: str) -> str:
    """Remove what differs between two savings of one text: spacing and invisible characters."""
    return _single_spaced(_visible(text))


def without_markup(text: str, kept: Collection[Decoration] = ()) -> str:
    if "_x00" in text:
        text = _WORKBOOK_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    text = text if "html" in kept else without_html(text)
    text = text if "latex" in kept else without_latex(text)
    return text if "markdown" in kept else without_markdown(text)


def undecorated(text: str, reading: ReadingOptions) -> tuple[str, AnswerOptions]:
    """Return the tidy text and its options. Layers come off in turn: HTML may hide LaTeX."""
    kept, is_new = reading.kept, reading.revision >= 4
    options: AnswerOptions = ()
    for _ in range(_MOST_LAYERS):
        bare = without_markup(_visible(text), kept).strip()
        bare = unwrapped(bare) if is_new else bare
        if "options" not in kept:
            bare, found = split_options(bare, lists="lists" not in kept, bullets=is_new)
            options = options or found
        bare = bare if "numbering" in kept else without_numbering(bare)
        # Line breaks show where options begin, so they are removed last.
        if bare == text and (bare := _single_spaced(bare)) == text:
            return text, options
        text = bare
    raise DataError(f"the text has over {_MOST_LAYERS} layers of markup; save it as plain text")


def _single_spaced(text: str) -> str:
    return " ".join(text.split()) if text.isascii() else _SPACE.sub(" ", text).strip()


def _visible(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    return text if text.isprintable() else _INVISIBLE.sub("", text)
