from collections import Counter
from itertools import chain

import pytest
import torch

from tests.support import small_job
from usm.config.settings import TrainingSettings
from usm.data.text.problem import Problem
from usm.training.batches import epoch_steps, share_of
from usm.training.job import TrainingExample, TrainingJob
from usm.training.loop import Worker, train
from usm.training.optimizer import make_optimizer, set_rate


def examples(count):
    return [TrainingExample.labeled(index, ("a",)) for index in range(count)]


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_workers_get_every_problem_once_and_as_many_words_each(workers):
    lengths = [
        length for pair in zip(range(1, 13), range(24, 12, -1), strict=True) for length in pair
    ]
    problems = [Problem.from_text("plums " * length) for length in lengths]
    parts = [[TrainingExample.labeled(problem, ("a",)) for problem in problems]]
    shares = [
        [len(problem.words) for problem in share_of(parts, rank, workers).sources]
        for rank in range(workers)
    ]
    assert sorted(length for share in shares for length in share) == sorted(lengths)
    assert {sum(share) for share in shares} == {sum(lengths) // workers}


def test_sorted_batches_hold_the_same_problems_with_less_padding():
    problems = [Problem.from_text("plums " * (1 + 7 * place % 50)) for place in range(50)]
    labeled = [TrainingExample.labeled(problem, ("a",)) for problem in problems]

    def batches(count):
        settings = TrainingSettings(batch_size=5, unlabeled_batch_ratio=1, sorted_batches=count)
        steps = epoch_steps(TrainingJob(None, settings, 0, labeled, [], labeled), 0)
        return [[len(it.source.words) for it in part] for parts in steps for part in parts]

    plain, ordered = batches(1), batches(4)
    assert Counter(chain(*plain)) == Counter(chain(*ordered))
    assert list(map(len, plain)) == list(map(len, ordered))
    assert sum(map(max, ordered)) < 0.8 * sum(map(max, plain))


def test_a_large_pool_neither_lengthens_an_epoch_nor_goes_unread():
    job = TrainingJob(
        None,
        TrainingSettings(batch_size=4, unlabeled_batch_ratio=1),
        0,
        examples(10),
        [],
        examples(120),
    )
    epochs = [list(epoch_steps(job, epoch)) for epoch in range(10)]
    assert all(
        sorted(each.source for labeled, _ in steps for each in labeled) == list(range(10))
        for steps in epochs
    )
    drawn = Counter(each.source for steps in epochs for _, selected in steps for each in selected)
    assert drawn == Counter(range(120))


@pytest.mark.parametrize(
    ("settings", "factors"),
    [
        ({"schedule": "halving", "warmup": 0}, [1, 1, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125]),
        ({"schedule": "linear", "warmup": 0.25}, [0.5, 1, 1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]),
    ],
)
def test_schedules_scale_both_learning_rates(settings, factors):
    training = TrainingSettings(epochs=8, learning_rate=1, pretrained_learning_rate=0.1, **settings)
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), own := torch.nn.Linear(1, 1))
    own.learning_rates = lambda given: dict.fromkeys(
        own.parameters(), given.pretrained_learning_rate
    )
    optimizer = make_optimizer(model, training)
    for step, factor in enumerate(factors):
        set_rate(optimizer, TrainingJob(None, training, 0, examples(1), [], []), step)
        assert [group["lr"] for group in optimizer.param_groups] == pytest.approx(
            [factor, factor / 10]
        )


class Keeping(Worker):
    def __init__(self, start=None):
        super().__init__(torch.device("cpu"), lambda progress: None)
        self.start, self.saved = start, []

    def load(self):
        return self.start

    def save(self, pack):
        self.saved.append(pack())


@pytest.mark.parametrize("shape", [(12, 20), (20, 12)])
def test_muon_takes_the_steps_of_torchs_own_and_leaves_the_biases_to_adam(shape):
    ours, theirs = torch.nn.Linear(*shape), torch.nn.Linear(*shape)
    theirs.load_state_dict(ours.state_dict())
    optimizers = [
        make_optimizer(ours, TrainingSettings(optimizer="muon", weight_decay=0)),
        torch.optim.Muon([theirs.weight], adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([theirs.bias]),
    ]
    first = theirs.weight.detach().clone()
    for inputs in torch.randn(5, 40, shape[0]):
        (ours(inputs).square().sum() + theirs(inputs).square().sum()).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    assert (ours.weight - theirs.weight).norm() < 0.1 * (theirs.weight - first).norm()
    torch.testing.assert_close(ours.bias, theirs.bias, atol=1e-4, rtol=0)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_training_goes_on_from_a_checkpoint_exactly(optimizer):
    job, first = small_job(0.3, 4, {"training.optimizer": optimizer}), Keeping()
    whole, second = train(job, first), Keeping(first.saved[1])
    assert train(job, second) == whole
    assert len(second.saved) == 2
