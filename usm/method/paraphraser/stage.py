"""The stage that trains the paraphraser, once for all rounds."""

import json
from dataclasses import dataclass, replace
from itertools import chain

from usm.config.settings import Config, TrainingSettings
from usm.data.text.phrases import Phrases
from usm.data.text.problem import Example
from usm.data.text.question import Words, split_question
from usm.equations.notation import slot_token, to_text, to_tokens
from usm.equations.numerals import format_number
from usm.equations.tree import fill
from usm.evaluation.metrics import share
from usm.hashing import derive_seed
from usm.method.paraphraser.network import ParaphraserSpec, paraphrase_pair
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import paraphraser_key
from usm.nn.vocabulary import Vocabulary
from usm.storage.location import Files
from usm.training.job import TrainingExample, TrainingJob

_OPPOSITE = {"+": "-", "-": "+", "*": "/", "/": "*"}
_MIN_WORD_COUNT = 2
_SAMPLES = 5


@dataclass(frozen=True)
class Paraphrasing:
    """`prefers_gold` is how often, on validation data, it rewards the labeled equation above the
    same with a wrong operator. At one half it ignores the equation. The report shows `samples`."""

    spec: ParaphraserSpec
    prefers_gold: float | None
    samples: list[dict[str, str]]


def prepare_paraphrasing(inputs: Inputs) -> Paraphrasing:
    """It learns from labels alone: pseudo-labels would teach it to accept wrong equations."""
    config, data, solver = inputs.config, inputs.data, inputs.config.solver
    examples, count = [*inputs.sample, *data.valid_examples], len(inputs.sample)
    problems = [example.problem for example in examples]
    parsed = list(zip(examples, inputs.phrases(problems), strict=True))
    pairs = [_pair(example, phrases) for example, phrases in parsed]
    vocabulary = Vocabulary().with_words(chain.from_iterable(pairs[:count]), _MIN_WORD_COUNT)
    hidden_size = config.paraphraser.hidden_size or solver.hidden_size
    start = ParaphraserSpec(vocabulary, solver.embedding_size, hidden_size, solver.dropout)

    def validate(weights: bytes) -> Files:
        paraphraser = replace(start, weights=weights).build().eval()
        wrong = [_pair(example, phrases, is_wrong=True) for example, phrases in parsed[count:]]
        rewards = zip(paraphraser.rewards(pairs[count:]), paraphraser.rewards(wrong), strict=True)
        preferred = share([gold > other for gold, other in rewards if gold != other])
        return {"prefers_gold.json": json.dumps(preferred).encode()}

    taught = [TrainingExample.labeled(*pair) for pair in pairs]
    train, valid = taught[:count], taught[count:]
    seed, stage = derive_seed(config.seed, "paraphraser"), paraphraser_key(config, data)
    job = TrainingJob(start.build, _training(config), seed, train, valid, [], keep_best_epoch=True)
    files = inputs.runner.train(stage, "paraphraser", job, validate, alone=True)
    trained = replace(start, weights=files["weights.safetensors"])
    paraphraser = trained.build().eval()
    samples = [
        _sample(example, paraphraser.write(source))
        for example, (source, _) in zip(examples[count:][:_SAMPLES], pairs[count:], strict=False)
    ]
    return Paraphrasing(trained, json.loads(files["prefers_gold.json"]), samples)


def _sample(example: Example, paraphrase: Words) -> dict[str, str]:
    problem = example.problem
    numbers = {slot_token(at): format_number(value) for at, value in enumerate(problem.values)}

    def spelled(words: Words) -> str:
        space = "" if problem.language == "zh" else " "
        return space.join(numbers.get(word, word) for word in words)

    content, question = split_question(problem)
    return {
        "context": spelled(content),
        "equation": to_text(fill(example.equation, problem.values)),
        "question": spelled(question),
        "paraphrase": spelled(paraphrase),
    }


def _training(config: Config) -> TrainingSettings:
    return TrainingSettings(
        epochs=config.paraphraser.epochs,
        batch_size=32,
        sorted_batches=8,
        learning_rate=4e-3,
        embedding_learning_rate=3e-2,
        weight_decay=1e-5,
        mixed_precision=config.training.mixed_precision,
    )


def _pair(example: Example, phrases: Phrases, *, is_wrong: bool = False) -> tuple[Words, Words]:
    """A wrong pair has the opposite of the equation's outermost operator."""
    first, *rest = to_tokens(example.equation, "prefix")
    prefix = (_OPPOSITE.get(first, first) if is_wrong else first, *rest)
    return paraphrase_pair(example.problem, phrases, prefix, "prefix")
