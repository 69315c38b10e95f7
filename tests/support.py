"""Small data and shortcuts that several test files use."""

import contextlib
import io
import json
import random
import re
from pathlib import Path
from typing import NamedTuple

from usm.cli.main import main
from usm.config.loading import load_config
from usm.data.corpora.demo import generate_problem
from usm.data.rows.dataset import Dataset
from usm.data.splits.sources import Source
from usm.data.splits.split import Split
from usm.equations.tree import Operation, Slot
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.training.job import TrainingExample, TrainingJob

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
STORED = ROOT / "tests" / "stored"

TINY = {
    "rounds": 1,
    "calibration_folds": 0,
    "data.label_ratio": 0.3,
    "data.phrases": "neighbours",
    "solver.hidden_size": 16,
    "solver.embedding_size": 16,
    "solver.dropout": 0.1,
    "solver.max_length": 9,
    "solver.beam_size": 5,
    "solver.min_word_count": 3,
    "training.epochs": 6,
    "training.batch_size": 8,
    "training.learning_rate": 0.02,
    "training.unlabeled_batch_ratio": 1,
    "selection.share": 0.6,
    "selection.passes": 3,
    "paraphraser.epochs": 1,
    "compute.backend": "inline",
}
# Laid over those, a run has every stage of the paper's.
EVERY_STAGE = {
    "reward.alpha": 0.5,
    "reward.weighting": "teacher",
    "selection.strategy": "confidence",
    "training.fresh_student": False,
}
# And with these it gets many answers right.
LEARNING = {"data.label_ratio": 0.75, "solver.hidden_size": 32, "training.batch_size": 4}
CHINESE = {
    "小明有{a}个苹果，又买了{b}个，现在有多少个苹果？": "x={a}+{b}",
    "仓库有{a}吨货物，运走{b}吨，还剩多少吨？": "x={a}-{b}",
    "每盒有{a}支铅笔，{b}盒一共有多少支？": "x={a}*{b}",
    "一条路长{a}米，修了{b}%，还剩多少米？": "x={a}*(1-{b}%)",
}


class Outcome(NamedTuple):
    code: int
    out: str
    errors: str

    def json(self):
        return json.loads(self.out)


def usm_command(*arguments):
    """Run the command line in this process."""
    out, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Outcome(stop.code or 0, out.getvalue(), errors.getvalue())
    raise AssertionError("the command line always exits")


def overrides(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def generated(count, seed=1):
    generator = random.Random(seed)
    return [
        dict(zip(("text", "equation"), generate_problem(generator), strict=True))
        for _ in range(count)
    ]


def generated_in_chinese(count):
    stories = list(CHINESE.items()) * count
    return [
        {
            "text": text.format(a=40 + number, b=3 + number % 30),
            "equation": equation.format(a=40 + number, b=3 + number % 30),
        }
        for number, (text, equation) in enumerate(stories[:count])
    ]


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def dataset_of(rows):
    return Dataset(as_lines(rows).encode(errors="backslashreplace"), "rows")


def split_of(settings, seed=0, **files):
    sources = {
        name: Source(dataset_of(rows), name.partition(".")[0], settings.use_answers)
        for name, rows in files.items()
    }
    return Split(sources, settings, seed)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def small_job(dropout, epochs, solver=None):
    """A student's job: labeled examples, and selected ones with two weighted targets each."""
    sizes = {"solver.hidden_size": 16, "solver.embedding_size": 8, "training.batch_size": 5}
    config = load_config(
        sizes | (solver or {}) | {"rounds": 0, "solver.dropout": dropout, "training.epochs": epochs}
    )
    data = split_of(config.data, train=generated(48)).training
    spec = teacher_spec(data, config)
    labeled = training_examples(data.labeled, spec)
    beams = tuple(spec.kind.targets([Operation("+", Slot(0), Slot(1)), Slot(1)]))
    selected = [TrainingExample(each, beams, (0.6, 0.1), 2.5) for each in data.pool]
    return TrainingJob(spec.build, config.training, 0, labeled, labeled[:3], selected)


def shell_in(page):
    return "".join(re.findall(r"(?s)```sh\n(.*?)```", page))


def stage_times(folder):
    return {
        path.parent.name: path.stat().st_mtime_ns for path in folder.glob("stages/*/stage.json")
    }
