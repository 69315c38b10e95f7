"""The solver on a causal language model, against transformers' own numbers."""

import pytest
import torch

import usm
from benchmarks.gpu import tiny_model
from tests.support import generated, split_of
from usm.config.loading import load_config
from usm.data.text.problem import Problem
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.nn.pretrained.checkpoint import transformers
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train

pytestmark = pytest.mark.slow

SHORT, LONG = "Bo has 9 plums and sells 6.", "Lena has 41 plums. Lena sells 6 plums and 2 pears."


def spec_of(model, settings=()):
    config = load_config({"solver.name": "lm", "solver.pretrained": model} | dict(settings))
    data = split_of(config.data, train=generated(40)).training
    return teacher_spec(data, config), data, config.training


@pytest.mark.parametrize(
    ("architecture", "others"),
    [
        ("llama", {}),
        ("gpt2", {}),
        ("bloom", {}),
        ("qwen3", {"num_key_value_heads": 1, "head_dim": 8, "tie_word_embeddings": True}),
    ],
)
def test_log_prob_is_transformers_own_among_the_allowed_tokens(architecture, others, tmp_path):
    folder, library = (
        tiny_model(tmp_path, architecture, initializer_range=0.2, **others),
        transformers(),
    )
    model = library.AutoModelForCausalLM.from_pretrained(folder).eval()
    tokenizer = library.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer.convert_tokens_to_ids
    # This tokenizer has no line break, so its first token stands in.
    given = [*tokenizer("Bo has a plums and sells b .").input_ids, 0, *ids(["-", "a", "b"])]
    logits = model(torch.tensor([given])).logits[0, -4:-1]
    allowed = ids([*"+-*/^ab"])
    expected = logits[:, allowed].log_softmax(dim=1)[range(3), [1, 5, 6]].sum()  # the end is forced

    solver = spec_of(folder, {"solver.min_constant_count": 999})[0].build().eval()
    problems = [Problem.from_text(SHORT), Problem.from_text(LONG)]
    found = solver.log_prob(problems, [("-", "N0", "N1"), ("N2",)])
    assert found[0].item() == pytest.approx(expected.item(), abs=1e-4)
    for problem, beam in zip(problems, solver.search(problems, 4), strict=True):
        equations, scores = zip(*beam, strict=True)
        assert solver.log_prob([problem] * 4, equations).tolist() == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    ("rank", "rate", "moved"),
    [(4, 1e-2, {"lora"}), (0, 1e-2, {"pretrained"}), (0, 1e-12, set())],
)
def test_lora_leaves_the_models_weights_and_tuning_gives_them_their_rate(
    language_model, rank, rate, moved
):
    settings = {"solver.lora_rank": rank, "training.pretrained_learning_rate": rate}
    spec, data, training = spec_of(language_model, settings | {"training.epochs": 1})
    job = TrainingJob(spec.build, training, 0, training_examples(data.labeled, spec), [], [])
    trained = spec.trained(train(job, Worker(torch.device("cpu"), lambda progress: None)).weights)
    before, after = (version.build().decoder.model.state_dict() for version in (spec, trained))
    changed = [name for name in before if not torch.allclose(before[name], after[name], atol=1e-7)]
    assert {
        "lora" if "lora" in name else "pretrained" for name in changed if "lora_A" not in name
    } == moved


@pytest.mark.parametrize("architecture", ["bert", "mamba", "rwkv", "openai-gpt"])
def test_a_model_that_is_no_causal_transformer_is_refused(architecture, tmp_path):
    with pytest.raises(usm.UsmError, match="needs a causal transformer"):
        spec_of(tiny_model(tmp_path, architecture))
