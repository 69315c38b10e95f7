"""CPU seconds of each command, Python call and server route, beside an earlier release.

python -m benchmarks.ways_in FILE.jsonl RELEASE FOLDER [--ways WORD ...] [--models NAME ...]
    [--sizes ROWS ...]

RELEASE is a folder that holds that release's `usm/`. It trains a small `gts` on the file's last
rows, which both versions then use on the first rows. FOLDER keeps that model for a later call.
`status`, `report` and `sync` work on what `run` left there.

Nothing is downloaded. `pretrain` and `starter` get a tiny BERT with random weights. `data fetch`
reads a mirror on disk, and is left out unless GSM8K's two published files are in FILE's folder.

A command's time is that of its whole process and its children. A call's or a route's is what it
adds to a process that has already answered once.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from tests.labeling.stand_in import stand_in
from tests.support import ROOT
from usm.data.corpora.fetch import SOURCES
from usm.data.rows.dataset import read_dataset

SIZES, LEARNED = (60, 600), 340
MODELS = {"release": "gts", "today": "gts", "exported": "exported", "starter": "starter"}
INLINE = "compute.backend=inline tracking.uri=sqlite:///{name}.db training.least_steps=0"
GTS = "solver.name=gts"
BRIEF = (
    "data.train={file} data.label_ratio=0.5 rounds=1 calibration_folds=0 training.epochs=1 "
    f"training.least_pool_passes=0 {INLINE} {{solver}}"
)
ALL, TRAINING, BOTH = tuple(MODELS), ("release", "today", "starter"), ("release", "today")
GRIDS = {
    "six.yaml": {"seed": [0, 1, 2], "data.label_ratio": [0.5, 1.0]},
    "two.yaml": {"seed": [0, 1]},
}
PRETRAIN = f"data.unlabeled={{texts}} solver.pretrained=encoder pretraining.epochs=1 {INLINE}"
STARTER = f"data.train={{file}} data.generated=0 training.epochs=1 {{vectors}} {INLINE}"
COMMANDS = {
    "solve": ("solve {model} {text}", ALL),
    "predict": ("predict {model} {file} --out {out}/solved.csv", ALL),
    "evaluate": ("evaluate {model} {file}", BOTH),
    "review": ("review {model} {file} --out {out}/review.html", BOTH),
    "compare": ("compare {model} {model} {file}", BOTH),
    "suggest": ("suggest {model} {file} -n 20 --out {out}/suggested.csv", BOTH),
    "calibrate": ("calibrate {model} {file} --out {out}/calibrated", BOTH),
    "doubts": ("doubts {model} {file} --out {out}/doubts.csv", BOTH),
    "export": ("export {model} --out {out}/exported", ("today",)),
    "data check": ("data check {file}", BOTH),
    "data convert": ("data convert {file} --out {out}/converted.jsonl", BOTH),
    "data demo": ("data demo --out {out}/demo", BOTH),
    "data fetch": ("data fetch gsm8k --mirror {mirror} --out {out}/fetched", BOTH),
    "label": ("label {texts} --endpoint {endpoint} --model any --out {out}/l.jsonl", BOTH),
    "run --dry-run": (f"run {BRIEF} --dry-run", TRAINING),
    "sweep --dry-run": ("sweep six.yaml data.train={file} {solver} --dry-run", BOTH),
    "run": (f"run {BRIEF} --out {{out}}/run", TRAINING),
    "sweep": (f"sweep two.yaml {BRIEF} sweep.concurrent=1 --out {{out}}/sweep", BOTH),
    "pretrain": (f"pretrain {PRETRAIN} --out {{out}}/pretrained", BOTH),
    "starter": (f"starter {STARTER} --out {{out}}/starter", BOTH),
    "status": ("status {run}", BOTH),
    "report": ("report {run} --out {out}/report.html", BOTH),
    "sync": ("sync {run}", BOTH),
}
CALLS = """
import json, sys, time
import usm
model, seconds = usm.load(sys.argv[1]), {}
rows = [json.loads(line) for line in open(sys.argv[2])]
model.solve("Bo has 9 plums and sells 6. How many are left?")
seconds["usm.load, to a first answer"] = time.process_time()
calls = {
    "solve_many": lambda: model.solve_many([row["text"] for row in rows]),
    "solve": lambda: [model.solve(row["text"]) for row in rows],
    "check": lambda: [model.check(row["text"], row["key"]) for row in rows],
}
for name in filter(lambda name: hasattr(model, name), calls):
    started = time.process_time()
    calls[name]()
    seconds[f"model.{name}"] = time.process_time() - started
print(json.dumps(seconds))
"""


class Version:
    """One of `MODELS`, with the code that opens it."""

    def __init__(self, name, release):
        self.name, self.model = name, MODELS[name]
        self.code = release if name == "release" else ROOT
        self.solver = "" if name == "starter" else GTS
        self.vectors = "" if name == "release" else "training.word_vectors=encoder"
        self.environment = os.environ | {
            "PYTHONPATH": str(self.code),
            "PYTHONDONTWRITEBYTECODE": "",
            "OMP_NUM_THREADS": "1",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "HF_HUB_OFFLINE": "1",
        }

    def python(self, *arguments):
        """Return the process's CPU seconds and its output."""
        before = _children_seconds()
        command = [sys.executable, *map(str, arguments)]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            process = psutil.Popen(command, env=self.environment, stdout=out, stderr=errors)
            sampled = _sampled_seconds(process)
            out.seek(0)
            errors.seek(0)
            if process.wait():
                sys.exit(f"{self.name}: {' '.join(command)}\n{errors.read()}")
            return max(sampled, _children_seconds() - before), out.read()

    def usm(self, line, **values):
        words = (word.format(**vars(self), **values) for word in line.split())
        return self.python("-m", "usm", *filter(None, words))[0]


def _sampled_seconds(process):
    """Follow it and its descendants to its end. Ray's workers are in no parent's total."""
    seconds = {}
    while True:
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                seconds[member.pid] = sum(member.cpu_times()[:2])
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
            return sum(seconds.values())


def _children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_inputs(file):
    """The sizes share no row, so that one cannot warm a cache for the other."""
    lines, start = file.read_text().splitlines(keepends=True), 0
    if len(lines) < sum(SIZES) + LEARNED:
        sys.exit(f"{file} needs {sum(SIZES) + LEARNED:,} lines.")
    Path("learned.jsonl").write_text("".join(lines[-LEARNED:]))
    for name, grid in GRIDS.items():
        Path(name).write_text(json.dumps({"sweep": {"grid": grid}}))
    published = SOURCES["gsm8k"].downloads
    if all(file.with_name(name).exists() for name in published):
        for name, download in published.items():
            Path("mirror", download.path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.with_name(name), Path("mirror", download.path))
    for size in SIZES:
        Path(f"{size}.jsonl").write_text("".join(lines[start : start + size]))
        rows = [{"text": row.text, "key": str(row.answer)} for row in read_dataset(f"{size}.jsonl")]
        Path(f"{size}.keyed").write_text("\n".join(map(json.dumps, rows)))
        texts = (json.dumps({"text": row["text"]}) for row in rows)
        Path(f"{size}.texts.jsonl").write_text("\n".join(texts))
        start += size


def write_encoder():
    from benchmarks.gpu import tiny_model

    texts = " ".join(row["text"] for size in SIZES for row in keyed_rows(size))
    words = re.findall("[a-z]+", texts.lower())
    tiny_model("encoder", signs=words, max_position_embeddings=512)


def keyed_rows(size):
    return list(map(json.loads, Path(f"{size}.keyed").read_text().splitlines()))


def time_command(way, endpoint, version, size):
    line, names = COMMANDS[way]
    is_sized = re.search("{file}|{texts}|{run}", line)
    if version.name not in names or (size != SIZES[0] and not is_sized):
        return {}
    if "{mirror}" in line and not Path("mirror").exists():
        return {}
    if way in ("pretrain", "starter") and not Path("encoder").exists():
        write_encoder()
    shutil.rmtree(out := Path("out", version.name, str(size), way), ignore_errors=True)
    out.mkdir(parents=True)
    files = {"file": f"{size}.jsonl", "texts": f"{size}.texts.jsonl", "out": out}
    files["mirror"] = Path("mirror").resolve().as_uri()
    text, run = keyed_rows(size)[0]["text"], out.parent / "run" / "run"
    return {f"usm {way}": version.usm(line, text=text, run=run, endpoint=endpoint, **files)}


def time_calls(version, size):
    return json.loads(version.python("-c", CALLS, version.model, f"{size}.keyed")[1])


def time_routes(version, size):
    texts, keys = zip(*(row.values() for row in keyed_rows(size)), strict=True)
    sheet = "\n".join(f"{number}. {text}" for number, text in enumerate(texts, start=1))
    bodies = {"solve": json.dumps({"texts": texts})}
    if version.name != "release":
        bodies |= {"check": json.dumps({"texts": texts, "answers": keys}), "worksheet": sheet}
    command = [sys.executable, "-m", "usm", "serve", version.model, "--port", "0", "--threads", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(command, env=version.environment, **pipes) as server:
        try:
            said = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            address = next(filter(None, said))[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def seconds_after(route, body):
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(f"{address}/{route}", body.encode(), headers)
                direct.open(request).read()
                return sum(server.cpu_times()[:4])

            spent = seconds_after("solve", json.dumps({"texts": ["Add 2 to 3."]}))
            seconds = {"usm serve, to a first answer": spent}
            for route, body in bodies.items():
                before, spent = spent, seconds_after(route, body)
                seconds[f"POST /{route}"] = spent - before
            return seconds
        finally:
            server.terminate()


def print_rows(timer, versions, sizes):
    columns = [timer(version, size) for version in versions for size in sizes]
    for way in dict.fromkeys(way for column in columns for way in column):
        cells = (f"{column[way]:.2f}" if way in column else "" for column in columns)
        print(f"| `{way}` | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("file", "release", "folder"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--ways", nargs="+", choices=[*COMMANDS, "python", "serve"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    options = parser.parse_args()
    os.environ.pop("RAY_ADDRESS", None)  # a cluster's time could not be counted
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    write_inputs(options.file)
    release, today = Version("release", options.release), Version("today", options.release)
    for version in (release, today):
        version.python("-m", "compileall", "-q", version.code / "usm")
    if not Path("exported").exists():
        training = "data.train=learned.jsonl rounds=0 calibration_folds=0 training.epochs=5"
        release.usm(f"run {training} {GTS} {INLINE} --out trained")
        shutil.copytree("trained/model", "gts", dirs_exist_ok=True)
        today.usm("export gts --out exported")
        shutil.copy("release.db", "today.db")  # so that no timed run creates MLflow's tables
        shutil.copy("release.db", "starter.db")
    versions = [Version(name, options.release) for name in options.models]
    print("| Way in |", *(f"{name}, {size} |" for name in options.models for size in options.sizes))
    with stand_in() as labeler:
        timers = {way: partial(time_command, way, labeler.address) for way in COMMANDS}
        timers |= {"python": time_calls, "serve": time_routes}
        for way in options.ways or timers:
            print_rows(timers[way], versions, options.sizes)


if __name__ == "__main__":
    main()
