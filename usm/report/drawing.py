"""Draws a plot in the report's style, as SVG or PDF."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

MOST_NAMED_LINES = 18
_PAIRED = matplotlib.colormaps["tab20"]  # each strong colour is followed by its pale one
COLOURS = [_PAIRED(place) for place in (*range(0, 20, 2), *range(1, 20, 2))]
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts
    "pdf.fonttype": 42,  # publishers refuse the default
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


class Plot(NamedTuple):
    """`draw` takes matplotlib's axes."""

    title: str
    draw: Callable[[Any], None]


def as_svg(plot: Plot) -> bytes:
    with _drawn(plot) as figure:
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Title": plot.title})
    return svg.getvalue()


def as_pdf(plots: Sequence[Plot]) -> bytes:
    """Return a PDF with a page for each plot."""
    with PdfPages(pdf := io.BytesIO(), metadata={"CreationDate": None}) as pages:
        for plot in plots:
            with _drawn(plot) as figure:
                pages.savefig(figure)
    return pdf.getvalue()


@contextmanager
def _drawn(plot: Plot) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(5.2, 3.6), layout="constrained")
        axes = figure.subplots()
        plot.draw(axes)
        labels = axes.get_legend_handles_labels()[1]
        if 0 < len(labels) <= MOST_NAMED_LINES:
            columns = max(1, 70 // (max(map(len, labels)) + 8))
            figure.legend(loc="outside lower center", ncols=columns)
            lines = sum(len(label.splitlines()) for label in labels)
            figure.set_figheight(3.3 + 0.17 * math.ceil(lines / columns))  # for the legend
        yield figure
