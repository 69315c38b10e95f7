"""What surrounds a problem in the wild leaves its quantities as they are."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import generated, generated_in_chinese
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions
from usm.errors import DataError

TEXTS = st.sampled_from([row["text"] for row in (*generated(60), *generated_in_chinese(12))])
NUMBERINGS = st.sampled_from(
    [
        "{}. ",
        "{}) ",
        "({}) ",
        "[{}] ",
        "Q{}. ",
        "Question {}: ",
        "#{} ",
        "{}、",
        "第{}题：",
        "（{}）",
    ]
)
MARKERS = st.sampled_from(["{}) ", "({}) ", "{}. ", "{} ) ", "{}：", "[{}] "])
OFFERS = st.lists(
    st.sampled_from(["7", "1,250", "2.5", "1/2", "-4", "$3", "40%"]), min_size=3, max_size=5
)
MARKUPS = st.sampled_from(
    [
        lambda text: text,
        lambda text: f'<div class="q"><p>{html.escape(text)}</p></div>',
        lambda text: re.sub("[0-9]+", r"<b>\g<0></b>", text).replace(" ", "&nbsp;"),
        lambda text: re.sub("[0-9]+%?", r"$\g<0>$", text.replace("$", r"\$")).replace("%", r"\%"),
        lambda text: re.sub("[0-9]+", r"\\(\\mathbf{\g<0>}\\)", text),
        lambda text: text.replace(". ", "._x000D_\n"),
    ]
)


def values(text, **reading):
    return [
        float(value) for value in Problem.from_text(text, reading=ReadingOptions(**reading)).values
    ]


@pytest.mark.slow
@given(TEXTS, NUMBERINGS, st.integers(1, 999), MARKUPS)
def test_a_number_and_markup_change_nothing(text, numbering, number, markup):
    problem = Problem.from_text(numbering.format(number) + markup(text))
    assert (problem.values, problem.words) == (
        (plain := Problem.from_text(text)).values,
        plain.words,
    )


@given(
    TEXTS, MARKERS, OFFERS, st.sampled_from(["ABCDE", "abcde"]), st.sampled_from([" ", "\n", ", "])
)
def test_options_are_kept_apart(text, marker, offers, letters, gap):
    listed = gap.join(
        marker.format(letter) + option for letter, option in zip(letters, offers, strict=False)
    )
    problem = Problem.from_text(f"12. {text} {listed}")
    assert problem == Problem.from_text(text)
    assert list(problem.options) == list(zip(letters, offers, strict=False))


@given(
    TEXTS, st.integers(1, 28), st.sampled_from(["2021-05-{:02}", "{}/11/2019", "March {}, 2020"])
)
def test_a_date_adds_no_quantity(text, day, date):
    assert values(f"On {date.format(day)}, {text}") == values(text)


@given(st.decimals("0.001", "9999999", places=3), MARKUPS)
def test_a_plain_text_needs_no_setting_to_be_read_again(amount, markup):
    written = f"{amount:,}".translate(str.maketrans(",.", ".,"))
    reading = ReadingOptions(decimal_mark="comma")
    problem = Problem.from_text(f"3. {markup('Bo has 4 cups of')} {written} kg.", reading=reading)
    assert problem.values == (4, amount)
    assert (
        Problem.from_plain(problem.text) == Problem.from_text(problem.text, "", reading) == problem
    )


@pytest.mark.parametrize(
    "options",
    [
        "A 3 B 4 C 5",
        "(i) 3 (ii) 4 (iii) 5",
        "Options: a) 3 b) 4",
        "A) 3 B) 4 C) 5. Show your work.",
    ],
)
def test_other_ways_to_list_options(options):
    assert values(f"Bo has 9 pens. How many? {options}") == [9]


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "1.5 kg cost $3. What do 4 kg cost?": [1.5, 3, 4],
        "12 boys share 24 pens.": [12, 24],
        "(5) times 3 is what?": [5, 3],
        "3、5、7的和是多少？": [3, 5, 7],
        "（3）班有35人": [3, 35],
        "Plan A: 5 dollars. Plan B: 7 dollars. What do both cost?": [5, 7],
        "Bo has 9 pens. a) How many are 2 boxes? b) How many are 3?": [9, 2, 3],
        "A pen is $5 and a cup is $3.": [5, 3],
        "If a<b and 4>c, add 2.": [4, 2],
    }.items(),
)
def test_what_only_looks_like_a_decoration_stays(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        r"Add $2\frac{1}{2}$, \(\dfrac34\) and $1\,000$.": [2.5, 0.75, 1000],
        r"It costs \$4{,}100, less 25\%, at $30^\circ$.": [4100, 0.25, 30],
        "<p>It is 5 m<sup>2</sup>.</p><p>Add <sup>1</sup>/<sub>4</sub> &amp; &#36;4.</p>": [
            5,
            0.25,
            4,
        ],
        "<table><tr><td>12</td><td>500</td></tr></table>": [12, 500],
    }.items(),
)
def test_markup_keeps_its_numbers_whole(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    {
        r"Add $0.\overline{3}$ and 2.": "repeating decimal",
        r"Add $\frac{1}{2$ and \frac{3": "braces",
        r"Add $\mystery{3} \times 2$.": "unknown command",
        'Count <img src="a.png"> and add 2.': "picture",
        "Add &" + "amp;" * 20 + " 2.": "layers",
    }.items(),
)
def test_markup_that_cannot_be_read_is_refused(text, reason):
    with pytest.raises(DataError, match=reason):
        Problem.from_text(text)
