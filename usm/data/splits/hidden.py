"""The pool's hidden answers, by which pseudo-labels are checked. The method never sees them."""

import pyarrow
from pyarrow import compute

NEARLY_ALL = 0.9
"""The share of some problems that stands for them all, however it was picked."""


def fair_sample(
    answers: pyarrow.ChunkedArray, is_drawn: pyarrow.ChunkedArray
) -> tuple[pyarrow.ChunkedArray, list[str]]:
    """Keep the answers of nearly the whole pool, or else those that `label_ratio` drew at random.

    Other rows have an answer for a reason, such as an equation too odd to read, that also makes
    them harder or easier than the rest.
    """
    known = len(answers) - answers.null_count
    if known >= NEARLY_ALL * len(answers):
        return answers, []
    fair = compute.if_else(is_drawn, answers, None)
    left_out = fair.null_count - answers.null_count
    note = (
        f"The answers of {left_out:,} of the pool's {len(answers):,} problems are not used to "
        "check pseudo-labels: they are no random sample of it."
    )
    return fair, [note] if left_out else []
