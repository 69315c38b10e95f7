"""Checks a GPU against the CPU, and times both. It needs no Ray, MLflow, spaCy or download.

python benchmarks/gpu.py [--device cpu] [--quick]

Every solver's loss, gradients and beams are compared, in float32 and in mixed precision. Then comes
a whole run, and `speed.py` on either device. The exit status is 1 if any check fails.
"""

import argparse
import json
import random
import string
import subprocess
import sys
import tempfile
import traceback
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from usm.config.loading import load_config
from usm.config.registry import SOLVERS
from usm.data.corpora.demo import demo_datasets, generate_problem
from usm.experiment.experiment import Experiment, stage_runner
from usm.experiment.preparation import prepare, read_sources, reader
from usm.experiment.request import Request
from usm.experiment.run_folder import open_run
from usm.method.labels import training_examples
from usm.method.stages.store import StageStore
from usm.nn.precision import mixed_products
from usm.nn.pretrained.checkpoint import transformers
from usm.observer import Observer
from usm.storage.output import RESULTS, Output
from usm.storage.results import read_result
from usm.training.backend import InlineBackend
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing, why_no_cuda

CPU = torch.device("cpu")
SMALL = {"solver.hidden_size": 32, "solver.embedding_size": 32, "solver.max_length": 9}
SMALL |= {"data.phrases": "neighbours", "compute.backend": "inline"}
# Of the difference, relative to the CPU's value. A GPU trains pretrained models in bfloat16.
EXACT, ROUNDED = 2e-3, 5e-2


def tokenizer_for(signs):
    words = {word for row in demo_datasets()["train"].rows for word in row.problem.words}
    signs = {*string.ascii_lowercase, *string.digits, *string.punctuation, *signs}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | signs)]
    return transformers().BertTokenizer({token: index for index, token in enumerate(tokens)})


def tiny_model(folder, architecture="bert", signs="", **others):
    """Save one with random weights that knows the demo's words and these signs."""
    library, tokenizer = transformers(), tokenizer_for(signs)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 160}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(tokenizer)}
    config = library.AutoConfig.for_model(architecture, **sizes | others)
    is_masked = type(config) in library.MODEL_FOR_MASKED_LM_MAPPING
    kind = library.AutoModelForMaskedLM if is_masked else library.AutoModelForCausalLM
    torch.manual_seed(0)
    kind.from_config(config).save_pretrained(folder)
    return str(folder)


def prepared(settings):
    config = load_config(SMALL | settings)
    return prepare(config, read_sources(config.data, reader(Observer())))


def outputs(spec, examples, device, is_mixed):
    """Return the log-probabilities, their gradient, and each problem's best beam's score."""
    problems, equations = [each.source for each in examples], [each.targets[0] for each in examples]
    with computing(1, device), mixed_products() if is_mixed else nullcontext():
        solver = spec.build().to(device).eval()
        for module in solver.modules():
            if isinstance(module, torch.nn.RNNBase):
                module.train()  # cuDNN has no backward pass otherwise, and they have no dropout
        log_probs = solver.log_prob(problems, equations)
        log_probs.sum().backward()
        gradients = [each.grad.flatten() for each in solver.parameters() if each.grad is not None]
        beams = solver.search(problems, 5)
    return {
        "loss": log_probs.detach().cpu(),
        "gradients": torch.cat(gradients).cpu(),
        "beams": torch.tensor([beam[0].log_prob for beam in beams]),
    }


def check_solver(settings, device):
    run = prepared(settings | {"training.epochs": 1})
    examples = training_examples(run.split.training.labeled, run.untrained)[:48]
    job = TrainingJob(run.untrained.build, run.config.training, 0, examples, [], [])
    with computing(1, device):
        spec = run.untrained.trained(train(job, Worker(device, lambda progress: None)).weights)
    expected, worst = outputs(spec, examples[:8], CPU, False), {}
    for is_mixed in (False, True):
        most = ROUNDED if is_mixed or spec.kind.is_pretrained else EXACT
        for name, found in outputs(spec, examples[:8], device, is_mixed).items():
            error = float((found - expected[name]).norm() / expected[name].norm())
            assert error <= most, f"the {name} differ by {error:.1e}, mixed precision {is_mixed}"
            worst[is_mixed] = max(worst.get(is_mixed, 0), error)
    return f"within {worst[False]:.0e} of the CPU, and {worst[True]:.0e} in mixed precision"


def check_run(settings, folder, device):
    """Every stage of the paper's method, and a student that must have learned something."""
    settings |= {"rounds": 1, "calibration_folds": 0, "data.label_ratio": 0.5, "reward.alpha": 0.5}
    settings |= {"selection.strategy": "confidence", "selection.passes": 2, "paraphraser.epochs": 1}
    settings |= {"training.epochs": 8, "training.batch_size": 8, "training.learning_rate": 0.01}
    run = prepared(settings | {"compute.gpus_per_worker": int(device.type == "cuda")})
    out = Output.folder(folder, RESULTS)
    files, log = open_run(Request.of(run, []), run.sources, out, "run")
    backend, store = InlineBackend(run.config.compute), StageStore(out.unguarded / "stages")
    experiment = Experiment(run, files, log, stage_runner(backend, store, Observer(), log))
    list(experiment.rounds())
    experiment.finish()
    result = read_result(out)
    accuracy = result["final"]["valid"]["answer_accuracy"]
    assert set(result["devices"].values()) == {device.type}, result["devices"]
    assert accuracy > 0.25, f"its accuracy is {accuracy:.0%}"
    return f"validation accuracy {accuracy:.0%}"


def speeds(file, device, quick):
    command = [sys.executable, Path(__file__).with_name("speed.py"), file, "--json"]
    command += [
        "--device",
        device.type,
        *(["--width", "16", "--steps", "3"] if quick else ["--steps", "12"]),
    ]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    names = ("train", "beam", "mc_dropout", "scoring")
    return ", ".join(f"{name} {figures[name]:,.0f}" for name in names) + " problems a second"


def checks(folder, device, quick):
    generator, file = random.Random(0), folder / "problems.jsonl"
    rows = (
        dict(zip(("text", "equation"), generate_problem(generator), strict=True))
        for _ in range(280)
    )
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    data, encoder = {"data.train": str(file)}, tiny_model(folder / "bert")
    models = {"bert": encoder, "unilm": encoder, "lm": tiny_model(folder / "llama", "llama")}
    for name in SOLVERS.built_in:
        own = {"solver.name": name, "solver.pretrained": models.get(name)}
        yield name, partial(check_solver, data | own, device)
    yield "gts with features", partial(check_solver, data | {"solver.features": encoder}, device)
    yield "a whole run", partial(check_run, dict(data), folder / "run", device)
    for each in dict.fromkeys([device, CPU]):
        yield f"speed on {each.type}", partial(speeds, file, each, quick)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--quick", action="store_true", help="time a tiny solver")
    options, failed = parser.parse_args(), []
    if options.device == "cuda" and (cause := why_no_cuda()):
        parser.error(cause)
    with tempfile.TemporaryDirectory() as folder:
        for name, check in checks(Path(folder), torch.device(options.device), options.quick):
            try:
                print(f"{name}: {check()}", flush=True)
            except Exception:  # time on a GPU is scarce, so the other checks still run
                print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
