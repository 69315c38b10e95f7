"""The corpus that ships with usm."""

from collections import Counter

import pytest

from usm.data.corpora.story_corpus import questions, read_questions, story_examples
from usm.equations.notation import to_text
from usm.equations.solving import answer_of
from usm.equations.tree import fill


def test_each_question_is_joined_to_its_story_and_held_out_with_it(tmp_path):
    lines = [
        "S: Bo has 9 plums.",
        "He eats 2. How many are left? | 9-2",
        "What is twice that? | 9*2",
    ]
    lines += ["", "S:", "What is 15% of 80? | 80*15%"]
    (file := tmp_path / "fruit.txt").write_text("\n".join(lines))
    first, second, third = read_questions(file, "en")
    assert (second.id, second.text) == ("fruit:3", "Bo has 9 plums. What is twice that?")
    assert first.story == second.story != third.story
    example = third.example()
    assert to_text(fill(example.equation, example.problem.values)) == "80 * 0.15"

    file.write_text("\n".join(["S: Al has 3 figs.", "What is 4 more? | 3+4", *lines]))
    assert list(read_questions(file, "en"))[1].story == first.story


@pytest.mark.parametrize(("language", "least"), [("en", 50_000), ("zh", 20_000)])
@pytest.mark.slow
def test_every_question_is_distinct_and_read_with_an_equation_that_has_a_value(language, least):
    corpus = questions(language)
    assert len({question.text for question in corpus}) == len(corpus) >= least
    for question in corpus:
        example = question.example()
        assert example.problem.language == language and example.problem.quantities, question
        answer_of(example.equation, example.problem.values)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_draw_is_from_every_file_and_never_from_the_held_out_stories(language):
    corpus = questions(language)
    drawn = {example.problem.id for example in story_examples(1000, language)}
    held_out = {question.id for question in corpus if question.is_held_out}
    assert len(drawn) == 1000 and not drawn & held_out
    assert 0.03 < len(held_out) / len(corpus) < 0.05
    files = Counter(id.partition(":")[0] for id in drawn)
    assert set(files) == {question.id.partition(":")[0] for question in corpus}
