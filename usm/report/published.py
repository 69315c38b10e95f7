"""Tables 1 to 4 of "Uncertainty-Based Joint Training for semi-supervised Math Word Problem".

Each row has equation and answer accuracy, in percent, at 25%, 50%, 75% and 100% of the labels.
The paper's MAWPS cells are each one fold, and its Math23K cells five-fold means.
"""

_RATIOS = (0.25, 0.5, 0.75, 1.0)
_FIGURES = {
    "Math23K": {
        "S_ALIGNED": (41.17, 47.32, 49.79, 55.21, 57.74, 61.93, 61.43, 65.8),
        "GROUP_ATT": (43.45, 48.67, 52.09, 57.15, 60.42, 65.58, 63.98, 69.2),
        "GRAPH2TREE": (50.41, 58.79, 57.21, 67.97, 62.68, 72.77, 63.82, 75.38),
        "DNS": (41.03, 43.83, 48.07, 54.74, 55.53, 61.32, 59.34, 66.15),
        "GTS": (49.22, 56.12, 57.32, 66.75, 59.69, 70.68, 64.59, 74.32),
        "BERT": (54.30, 62.15, 61.14, 72.37, 67.33, 78.71, 70.94, 81.80),
        "DNS-USM": (44.69, 48.91, 52.14, 56.90, 58.20, 63.65),
        "GTS-USM": (52.57, 59.75, 60.14, 70.91, 61.03, 72.58),
        "BERT-USM": (57.68, 66.29, 63.15, 74.27, 68.99, 80.04),
        "DNS-RSM": (37.68, 40.19, 46.29, 49.46),
        "DNS-CSM": (38.54, 41.37, 46.97, 51.03),
        "GTS-RSM": (45.81, 52.74, 53.64, 62.08),
        "GTS-CSM": (46.92, 54.85, 54.97, 64.02),
        "DNS-USM-w/o-QG": (42.15, 46.33, 50.07, 54.01),
        "DNS-USM-w/o-GC": (43.01, 47.92, 51.22, 55.81),
        "GTS-USM-w/o-QG": (50.04, 57.07, 58.92, 68.78),
        "GTS-USM-w/o-GC": (51.76, 58.90, 59.23, 69.00),
    },
    "MAWPS": {
        "S_ALIGNED": (41.17, 53.76, 65.45, 66.23, 69.10, 69.61, 72.73, 73.51),
        "GROUP_ATT": (53.24, 55.58, 67.71, 68.57, 72.99, 73.77, 76.10, 76.62),
        "GRAPH2TREE": (61.45, 62.76, 76.82, 77.08, 79.16, 80.21, 83.07, 83.33),
        "DNS": (52.73, 53.25, 66.94, 67.71, 72.21, 72.92, 76.62, 77.14),
        "GTS": (60.41, 61.97, 75.26, 76.04, 78.90, 79.17, 81.25, 82.29),
        "BERT": (66.41, 67.18, 77.14, 77.60, 81.18, 81.18, 83.63, 84.11),
        "DNS-USM": (57.14, 57.92, 69.61, 70.39, 74.29, 75.00),
        "GTS-USM": (64.84, 65.89, 77.34, 78.38, 81.25, 81.51),
        "BERT-USM": (69.87, 70.38, 78.70, 79.48, 82.81, 83.85),
    },
}


def published(dataset: str, method: str, ratio: float) -> tuple[float, float] | None:
    """Return the paper's equation and answer accuracy, as fractions, if it has that cell."""
    row = _FIGURES.get(dataset, {}).get(method, ())
    cells = dict(zip(_RATIOS, zip(row[::2], row[1::2], strict=True), strict=False))
    return (cells[ratio][0] / 100, cells[ratio][1] / 100) if ratio in cells else None
