"""Each stage's outcome on a short seeded run, beside the revision that gives it.

If a change moves one on purpose, raise that stage's revision, or stored stages would be reused as
if nothing had changed. Then pin the new figures.
"""

import json

import numpy as np
import pytest

import usm
from usm.method.stages.keys import REVISIONS
from usm.method.stages.tables import StoredTable

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("revisions")]

# The losses by epoch, or what `outcome` gives of a stage that trains nothing.
PINNED = {
    "pretraining": (1, [5.9353, 6.0704]),
    "features": (3, [17507.0, 56093.0]),
    "search": (3, [87.3]),
    "teacher": (2, [1.8742, 1.7954]),
    "prior": (1, [26.118]),
    "paraphraser": (2, [4.8088, 4.7286]),
    "validation": (4, [5.755, 6.7307, 6.9301]),
    "scores": (4, [0.19265]),
    "valid_scores": (4, [0.19183]),
    "student": (4, [1.8466, 1.7669]),
    "control": (1, [1.8637, 1.7583]),
}
TOLERANCE = 2e-3  # other CPUs add in another order


@pytest.fixture(scope="module")
def stages(tiny, encoder, tmp_path_factory):
    """All else is left at its default, so that a change of one shows too."""
    folder = tmp_path_factory.mktemp("pinned")
    own = {name: tiny[name] for name in ("data.train", "data.valid", "compute.backend")}
    own |= {"data.label_ratio": 0.5, "data.phrases": "neighbours", "calibration_folds": 0}
    own |= {"solver.hidden_size": 16, "solver.embedding_size": 16, "solver.max_length": 5}
    own |= {"training.epochs": 2, "paraphraser.epochs": 2, "rounds": 1}
    every = {"reward.alpha": 0.5, "selection.strategy": "confidence", "selection.share": 1}
    every |= {"control": True}
    usm.run(own | every, out=folder / "solver")
    usm.run(own | {"solver.features": encoder, "rounds": 0}, out=folder / "features")
    keys = {"data.equation_ratio": 0, "rounds": 0, "training.epochs": 1}
    usm.run(own | keys, out=folder / "search")
    pretraining = {"solver.name": "unilm", "solver.pretrained": encoder, "pretraining.epochs": 2}
    usm.run(own | pretraining | {"rounds": 0, "training.epochs": 1}, out=folder / "pretraining")
    return folder


def outcome(folder):
    if (folder / "history.json").exists():
        return [epoch["loss"] for epoch in json.loads((folder / "history.json").read_text())]
    if (folder / "rows.parquet").exists():
        table = StoredTable((folder / "rows.parquet").read_bytes())
        if folder.name.startswith("search"):
            return [sum(sum(row["costs"]) for row in table.rows())]
        return [table.numbers("confidence").mean()]
    if (folder / "prior.json").exists():
        return [sum(map(abs, json.loads((folder / "prior.json").read_text()).values()))]
    if (folder / "valid.json").exists():
        return [sum(raw for raw, _ in json.loads((folder / "valid.json").read_text())[1])]
    return [abs(np.fromfile(folder / "vectors.float16", "<f2").astype(float)).sum()]


def outcomes(stages, kind):
    run = stages / (kind if kind in ("pretraining", "features", "search") else "solver")
    return [value for each in sorted(map(outcome, run.glob(f"stages/{kind}-*"))) for value in each]


@pytest.mark.parametrize("kind", PINNED)
def test_a_stage_gives_what_its_revision_gave(stages, kind):
    revision, expected = PINNED[kind]
    assert REVISIONS[kind] == revision
    assert outcomes(stages, kind) == pytest.approx(expected, rel=TOLERANCE)
