"""What quiz tools export, and what people paste from them."""

from fractions import Fraction

import pytest

from tests.support import as_lines, dataset_of, usm_command
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.dataset import Dataset
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions, reading_for
from usm.equations.answer import same_answer
from usm.equations.tree import Number
from usm.errors import DataError
from usm.inference.decoding import Solution

FOUR = Number(Fraction(4)), Fraction(4)
FIGS = "Ada packs 24 figs in boxes of 6. How many boxes?"
JARS = "Bo has 17 jars and sells 5. How many remain?"


def read(content, **reading):
    dataset = Dataset(content.encode(), "f", reading=ReadingOptions(**reading))
    return [row.reason or (*row.problem.values, row.answer) for row in dataset]


def moodle(kind, text, *answers):
    listed = "".join(
        f'<answer fraction="{credit}"><text>{text}</text></answer>' for text, credit in answers
    )
    name, text = f"<name><text>{kind} 1</text></name>", f"<text><![CDATA[<p>{text}</p>]]></text>"
    return f'<question type="{kind}">{name}<questiontext>{text}</questiontext>{listed}</question>'


def test_moodle_xml_gives_the_answer_with_full_credit_and_names_what_it_skips():
    questions = [
        '<question type="category"><category><text>Week 3</text></category></question>',
        moodle("multichoice", FIGS, (2, 0), (4, "100.0000"), (3, 50)),
        moodle("shortanswer", JARS, ("12", 100), ("12 jars", 100)),
        moodle("truefalse", JARS, ("true", 100)),
        moodle("multichoice", FIGS, (4, 50), (6, 50)),
        moodle("multichoice", "Who has 5 jars?", ("Bo", 100), ("Ada", 0)),
    ]
    content = f'<?xml version="1.0"?><quiz>{"".join(questions)}</quiz>'
    assert read(content) == [
        (24, 6, 4),
        (17, 5, 12),
        "the question 'truefalse 1' is skipped: its type is truefalse",
        "the question 'multichoice 1' is skipped: it has no single right answer",
        "the question 'multichoice 1' is skipped: its answer is not a number",
    ]
    assert sum(row.is_scored for row in Dataset(content.encode(), "f")) == 2


@pytest.mark.parametrize(
    ("question", "expected"),
    {
        f"::Q 7::[html]{FIGS} {{\n~3#No, 2 more\n=4#Yes\n~%50%5\n####See page 9\n}}": (24, 6, 4),
        f"{FIGS} {{~%100%4 ~2}}": (24, 6, 4),
        f"{FIGS}\n// was 25\n{{#\n=%50%5:1\n=4:0#Good\n}}": (24, 6, 4),
        f"{FIGS} {{=4 =four}}": (24, 6, 4),
        "Of 24 figs in a ratio of 1\\:5, Ada gets {#4} figs.": (24, 1, 5, 4),
        f"{FIGS} {{#3..5}}": "range",
        f"{FIGS} {{T}}": "truefalse",
        f"{FIGS} {{}}": "essay",
        "Match 2 sums. {=1+1 -> 2 =2+2 -> 4}": "matching",
        "Read pages 3 and 4 first.": "description",
        f"{FIGS} {{=4": "never closed",
    }.items(),
)
def test_gift(question, expected):
    first, found = read(f"$CATEGORY: top/Grade 2\n\n{JARS} {{#12}}\n\n\n{question}\n")
    assert first == (17, 5, 12)
    assert expected in found if isinstance(expected, str) else found == expected


@pytest.mark.parametrize("forms", ["=1/2 =0.5", "=0.5 =1/2 =a half", "=0.5 =50%", "=1/2 =2/4"])
def test_forms_of_one_value_are_one_key(forms):
    assert read(f"{FIGS} {{{forms}}}") == [(24, 6, Fraction(1, 2))]
    assert "no single right answer" in read(f"{FIGS} {{{forms} =0.6}}")[0]


@pytest.mark.parametrize(
    "content",
    [
        f"{FIGS} {{#33:0.5}}",
        f"{FIGS} {{# =%50%30:9 =33:.5 }}",
        f"<quiz>{moodle('numerical', FIGS, (33, 100))}</quiz>".replace(
            "</answer>", "<tolerance>0.5</tolerance></answer>"
        ),
    ],
)
def test_a_stated_tolerance_is_kept(content):
    (row,) = Dataset(content.encode(), "f")
    assert answer_cell(row.answer) == "33 ± 0.5"
    assert same_answer(Fraction(100, 3), row.answer)  # so it also counts in scores
    assert row.accepts(Fraction(100, 3)) and row.accepts(Fraction("32.5"))
    assert not row.accepts(Fraction("33.6"))


def test_aiken_needs_no_blank_lines_and_loses_no_question():
    content = (
        f"{FIGS}\nA) 4\nB) 1\nANSWER: A\n{JARS}\nA. 2\nB. 12\n\n{JARS}\nA. 2\nB. 12\nANSWER: B"
    )
    assert read(content) == [(24, 6, 4), (17, 5, None), (17, 5, 12)]


def with_keys(*keys, options=(2, 3, 4, 18)):
    return as_lines({"text": FIGS, "choices": list(options), "answer": key} for key in keys)


@pytest.mark.parametrize(
    ("keys", "answers"),
    [
        ((0, 2), [2, 4]),
        ((1, 4), [2, 18]),
        ((18, 2), [18, 2]),
        (("Option 3", "C"), [4, 4]),
        ((*[1, 4] * 15, 25), [*[2, 18] * 15, 25]),
    ],
)
def test_a_file_shows_whether_its_keys_are_places(keys, answers):
    assert [row[-1] for row in read(with_keys(*keys))] == answers


@pytest.mark.parametrize("keys", [(2,), (1, 2, 3), (0, 4), (2, 4)])
def test_keys_that_the_file_cannot_settle_are_refused(keys):
    with pytest.raises(DataError, match=r"--keys-are .* data\.keys_are"):
        read(with_keys(*keys))


def test_the_setting_or_an_equation_settles_them(tmp_path):
    kinds = ("values", "places_from_0", "places_from_1")
    assert [read(with_keys(2), keys_are=kind)[0][-1] for kind in kinds] == [2, 4, 3]
    row = {"text": f"{FIGS} A) 2 B) 3 C) 4", "equation": "24/6", "answer": 3}
    assert read(as_lines([row])) == [(24, 6, 4)]
    (tmp_path / "in").write_text(with_keys(2))
    flags = ([], ["--keys-are", "places_from_0"])
    assert [usm_command("data", "check", tmp_path / "in", *flag).code for flag in flags] == [2, 0]


@pytest.mark.parametrize(
    "content",
    [
        f"Question #,Text,Choice 1,Choice 2,Choice 3,Correct\n1,{FIGS},4,,9,1\n2,{JARS},7,,12,3",
        f"Question (required),Answer 1,Answer 2,Correct answer(s)\n{FIGS},4,9,1\n{JARS},7,12,2",
        f"Question,Prompt,Answer\nQ1,{FIGS},4\nQ2,{JARS},12",
        f"#separator:Pipe\n#deck column:1\n#tags column:4\nSet 2|{FIGS}|4|a\nSet 2|{JARS}|12|b",
        f"{FIGS}\tShe needs 4 boxes in all.\n{JARS}\tThere are 12 jars left.",
        f"{FIGS},24 / 6 = 4 boxes\n{JARS},17 - 5 = 12 jars",
        as_lines(
            {"prompt": text, "meta": {"label": 9, "check": {"ground_truth": key}}}
            for text, key in ((FIGS, "4"), (JARS, "12"))
        ),
    ],
)
def test_templates_cards_and_nested_answers(content):
    assert read(content) == [(24, 6, 4), (17, 5, 12)]


@pytest.mark.parametrize("content", ["Question,Answer\n1,4\n2,12", f"{FIGS} - 4\n{JARS} - 12"])
def test_numbers_never_become_the_text_or_join_it(content):
    with pytest.raises(DataError, match="--column text=NAME"):
        read(content)


@pytest.mark.parametrize(
    "text",
    [
        "Ada packs **24** figs in _boxes_ of `6`. How many boxes?",
        f"## Unit 4: Sharing\n\n### Problem 12\n{FIGS}",
        f"**Question 3.** {FIGS}",
        "Ada packs ~~20~~ 24 [figs](https://example.org/7) in boxes of 6. How many boxes?",
        "# Ada packs 24 figs\nin boxes of 6. How many boxes?",
    ],
)
def test_markdown_leaves_the_quantities(text):
    assert Problem.from_text(text).values == (24, 6)


@pytest.mark.parametrize("text", ["What is 2*3*4?", "**Work out** 2*3*4.", "Is 2 * 3 * 4 big?"])
def test_a_product_is_no_emphasis(text):
    assert Problem.from_text(text).values == (2, 3, 4)


@pytest.mark.parametrize(
    ("options", "right"),
    {
        "\n- 3\n- 4\n- 18": "B",
        "\n* 3 boxes\n* 4 boxes\n* None of these": "B",
        " • 3 • 4 • 18": "B",
        "\n3\n4\n18": "B",
        "<ul><li>3</li><li>4</li></ul>": "B",
        "\nF. 3\nG. 9\nH. 18\nJ. 4": "J",
        " (w) 3 (x) 4 (y) 18": "x",
        "\nA) 3    C) 4\nB) 9    D) 18": "C",
        "\n**A.** 3\n**B.** 4": "B",
    }.items(),
)
def test_options_in_any_list(options, right):
    problem = Problem.from_text(FIGS + options)
    solution = Solution(exact=FOUR, options=problem.options)
    assert (problem.text, solution.option) == (FIGS, right)


@pytest.mark.parametrize(
    "text",
    [
        "With $9, what is left after these prices?\n- $4\n- $3",
        "Bo has $9. What is left?\n- a pen for $4\n- a cup for $3",
        "What is the sum?\n9\n4\n3",
        "What do they weigh together?\nX: 9\nY: 4\nZ: 3",
    ],
)
def test_a_list_of_the_problems_own_numbers_stays(text):
    assert Problem.from_text(text).values == (9, 4, 3)


def test_no_option_is_claimed_only_if_all_were_read():
    def told(options):
        problem = Problem.from_text(f"{FIGS} {options}")
        return "option" in Solution(exact=FOUR, options=problem.options).to_dict()

    assert told("A) 3 B) 5") and not told("A) 3 B) √16")


def test_a_model_that_may_have_learned_from_markdown_or_lists_still_gets_them():
    text = f"## Problem 3\n{FIGS}\n• 4\n• 8"
    readings = [reading_for(2, ["figs"]), reading_for(2, ["#", "•"]), reading_for(3, ["#", "•"])]
    found = [Problem.from_text(text, reading=reading).values for reading in readings]
    assert found == [(24, 6), (3, 24, 6, 4, 8), (24, 6)]


@pytest.mark.parametrize(
    "solution",
    [
        "<think>It is \\boxed{22}.</think>\nSo 17 - 5 = 12.",
        "I get \\boxed{22}. Wait, he sells them: 17 - 5 = 12",
        "The answer is 22. Let me check: 22 + 5 = 27. No. So it is \\boxed{12}.",
        "17 - 5 = 12. Let's verify: 12 + 5 = 17. And 17 - 12 = 5.",
        "It is \\boxed{12}. Check the answer: 12 + 5 = 17. The answer is correct.",
        "17-5=12（个）。检验：12+5=17",
    ],
)
def test_a_solution_that_corrects_or_checks_itself(solution):
    assert dataset_of([{"text": JARS, "solution": solution}]).rows[0].answer == 12


@pytest.mark.parametrize(
    ("answer", "equation", "value"),
    [
        *[(written, None, -1250) for written in ("($1,250)", "$(1250.00)", "(1,250)", "1250-")],
        ("(12)", None, None),
        ("(12)", "5-17", -12),
        ("(12)", "17-5", 12),
        ("(1/2)", None, 0.5),
    ],
)
def test_accountants_negatives(answer, equation, value):
    row = dataset_of([{"text": JARS, "answer": answer, "equation": equation}]).rows[0]
    assert (row.answer, row.disagrees) == (value, False)


def test_cards_that_were_saved_again_with_another_separator_keep_their_keys():
    cards = "#separator:tab\n" + "Bo has 42 plums and sells 17. How many are left?;25\n" * 2
    rows = Dataset(cards.encode(), "cards.txt").rows
    assert [(row.problem.values, row.answer) for row in rows] == [((42, 17), 25)] * 2
