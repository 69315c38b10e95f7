"""A known number reads back the same in each of its spellings, and older readers do not change."""

import json
import random
import sys
import unicodedata
from fractions import Fraction

import cn2an
import pytest

from tests.support import dataset_of
from usm.data.rows.option_cells import read_options
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions
from usm.equations.numerals import with_ascii_digits

ZEROS = [code for code in range(0x20000) if unicodedata.decimal(chr(code), None) == 0]
STORY = "Lena has 41 plums and sells 6. How many are left?"
CHANGED = {
    "A quarter of a million, half a million or three quarters of a billion?": "250000 500000 75e7",
    "Take eleven twelfths or 2 and 3 fifths.": "11/12 13/5",
    "Take 1 third of it and 3 quarters of that.": "1/3 3/4",
    "Juice is mixed at 1:20 with water, at 3:30 pm.": "1 20 7/2",
    "按1:20配制药水，要30分钟。": "1 20 30",
    "书价90元，按0.8折出售。": "90 4/5",
    "苹果三块五一斤，他高一米七五，买2斤。": "7/2 7/4 2",
    "有五块零五分，用去2元3角4分。": "101/20 117/50",
    "有两万5千个、三千500个和一万零8个。": "25000 3500 10008",
    "Fiyat 80 lira, %25 indirim var.": "80 1/4",
    "Triple a number, doubled, is a third more than 8 and grows fivefold.": "3 2 1/3 8 5",
    "It doubles each day, and is double what 7 is.": "2 2 7",
    "She invested P25,000 in 40 m ^ 2.": "25000 40",
    "《 十万个 为什么 》 卖 了 1 500 元 ， 是 定价 的 1 半 。": "1500 1/2",
    "面积是7644米2，每2米^ 2以对折出售。": "7644 2 1/2",
}
UNCHANGED = [
    "What is 10 minus 6, or a number minus 6?",
    "It is 9 degrees minus 6 degrees.",
    "There are 24 fourth graders, 3 fifth-grade rooms and 3 quarters.",
    "Cut it into 5 fifths in 4 quarters of a game.",
    "In the first half a million people came.",
    "She starts mixing at 1:20 and bakes for 30 minutes.",
    "They split up at 3:30 and met at 4:15. How many minutes passed?",
    "What is 458 %5?",
    "A double-decker takes 18 double beds to a triple room, where 4 play doubles.",
    "一块三角形菜地，5元3个，10元2斤。",
    "7元5角=多少元？",
    "某队胜3场负2场，共得9分。",
    "(In 2011 there were 50 pupils) Add 3.",
    "(2000+15)×3",
    '"Add 3" and then "add 4"',
    "What do 2 of A and 3 of B cost?\nA - 13\nB - 40",
    "I think of 7. What do I get?\n1. Add 5\n2. Square it\n3. Subtract 3",
]


def values(text, **reading):
    return Problem.from_text(text, reading=ReadingOptions(**reading)).values


@pytest.mark.parametrize(("text", "expected"), CHANGED.items())
def test_a_spelling_has_its_value_only_since_the_fourth_revision(text, expected):
    assert values(text) == tuple(map(Fraction, expected.split())) != values(text, revision=3)


@pytest.mark.parametrize("text", UNCHANGED)
def test_what_only_looks_like_a_new_spelling_reads_as_it_did(text):
    assert Problem.from_text(text) == Problem.from_text(text, reading=ReadingOptions(revision=3))


def test_digits_of_every_script_have_their_value():
    draw = random.Random(0)
    for zero in ZEROS:
        whole, percent = draw.randrange(1000), draw.randrange(1, 100)
        digits = {ord("0") + digit: zero + digit for digit in range(10)}
        text = f"Of {whole}.5 kg, {percent}{draw.choice('%٪﹪％')} is sold.".translate(digits)
        assert values(text) == (whole + Fraction(1, 2), Fraction(percent, 100))


def test_every_percent_sign_is_known():
    names = ((chr(code), unicodedata.name(chr(code), "")) for code in range(sys.maxunicode // 17))
    signs = {sign for sign, name in names if name.endswith("PERCENT SIGN")}
    assert set(with_ascii_digits("".join(signs))) == {"%"}


def test_a_number_below_zero_is_negative():
    for number in random.Random(0).sample(range(1, 60), 8):
        english = ["minus {}", "minus {} degrees", "{} degrees below zero", "{}°C below 0"]
        for spelling in [*english, "{} below zero", "{} degrees Celsius below zero"]:
            assert values(f"It was {spelling.format(number)} and rose by 70.") == (-number, 70)
        for sign in ("零下", "负"):
            for written in (number, cn2an.an2cn(number)):
                assert values(f"气温是{sign}{written}度，上升70度。") == (-number, 70)


def test_a_spoken_amount_is_one_quantity():
    draw = random.Random(0)
    for spelling in ("{}块{}毛", "{}元{}角", "{}块{}", "{}米{}", "{}斤{}两", "{}塊{}"):
        whole, tenths = draw.randrange(1, 100), draw.randrange(1, 10)
        for spell in (str, cn2an.an2cn):
            text = f"每份{spelling.format(spell(whole), spell(tenths))}，买4份。"
            assert values(text) == (whole + Fraction(tenths, 10), 4)


@pytest.mark.parametrize(
    "pieces",
    [
        "每 小 时 行 60 千 米 ， 行 了 三 分 之 一 ， 第 三 天 运 25 千 克 。",
        "收 入 15 万 元 ， 用 去 3 万 元 ， 还 剩 多 少 万 元 ？",
        "有 5 万 3 千 个 ， 每 个 三 块 五 ， 打 八 折 ， 零 下 7 度 。",
    ],
)
def test_spaces_between_chinese_words_change_no_value(pieces):
    draw = random.Random(0)
    for _ in range(20):
        text = "".join(piece + draw.choice(["", " "]) for piece in pieces.split())
        assert values(text) == values(pieces.replace(" ", ""))


@pytest.mark.parametrize(
    "marker",
    [
        *("\n- {L}) ", "\n* {l}. ", "\n- ({L}) ", "\n- **{L})** ", "\n- [ ] {L}) ", " - {L}) "),
        *("\n{L} - ", "\n{l} – ", " {L} - ", "\n{L}-", "\n- {L} - ", "\n{n}. ", "\n- {n}) "),
    ],
)
def test_listed_options_are_no_quantities(marker):
    offered = list(map(str, random.Random(marker).sample(range(100), 4)))
    listed = (
        marker.format(L="ABCD"[place], l="abcd"[place], n=place + 1) + option
        for place, option in enumerate(offered)
    )
    problem = Problem.from_text(STORY + "".join(listed))
    assert (problem.text, [option.text for option in problem.options]) == (STORY, offered)


@pytest.mark.parametrize(
    "wrapping",
    [
        *('"3. {}"', "“Q3: {}”", "(2011 Spring Contest, Question 22) {}", "[AMC 8 2019 #3] {}"),
        *("{} (SASMO 2016, Grade 4)", "（2019秋•海淀区期末）{}"),
    ],
)
def test_quotes_and_tags_come_off(wrapping):
    assert Problem.from_text(wrapping.format(STORY)).text == STORY


@pytest.mark.parametrize(
    ("text", "unread"),
    {
        "What is 12² less the 5?": "12²",
        "What is the sum of √16 and 5?": "√16",
        "The town has 2 millions, and 5 leave. How many stay?": "2 millions",
        "She has12 pens and 5 cups. How many?": "has12",
        "The pen costs R50. How much do 5 cost?": "R50",
        "Take 7 thirtieths of the 60.": "7 thirtieths",
        "She has 60 and spends a third. How much is left?": "a third",
        "税率是5‰，2000元交税多少元？": "5‰",
        "甲数是12，乙数是五，和是多少？": "五",
        "产量是40吨，翻两番是多少吨？": "翻两番",
        "राम के पास साढ़े 3 किलो आम हैं। कितने हैं?": "साढ़े",
        "Ana tiene 2 kilos y medio. ¿Cuántos gramos son?": "y medio",
        "Eine Stadt hat 5 Millionen Einwohner. Wie viele bleiben, wenn 7 gehen?": "Millionen",
        "У Анны пять яблок, и она покупает ещё 3. Сколько яблок у неё теперь?": "пять",
    }.items(),
)
def test_a_number_that_is_not_read_gets_a_warning(text, unread):
    (row,) = dataset_of([{"text": text}])
    assert row.warning.startswith(repr(unread))


def test_an_inserted_token_gives_its_value_or_a_warning_or_is_known_to_be_none():
    numbers = {"7": 7, "७": 7, "seven": 7, "½": 0.5, "7%": 0.07, "triple": 3, "7 million": 7e6}
    doubtful = ["7²", "√7", "7‰", "7 millions", "R70", "fourty", "7 point 5", "±7", "፯"]
    others = ["7th", "MP3", "cm²", "m^2", "third", "red", "(", "—"]
    for token in [*numbers, *doubtful, *others]:
        for place in random.Random(token).sample([1, 4, 5, 7, 10], 3):
            words = STORY.split()
            words.insert(place, token)
            (row,) = dataset_of([{"text": " ".join(words)}])
            assert bool(row.warning) == (token in doubtful), row.text
            expected = [41, 6, numbers[token]] if token in numbers else [41, 6]
            assert row.warning or sorted(map(float, row.problem.values)) == sorted(expected)


def test_a_changed_marker_loses_no_option_in_silence():
    draw = random.Random(0)
    for _ in range(200):
        form, gap = draw.choice(["{}) ", "({}) ", "{}. ", "- {}) ", "{} - "]), draw.choice(" \n")
        labels, offered = list("ABCD"), draw.sample(range(50, 99), 4)
        labels[draw.randrange(4)] = draw.choice("ABCDEZb2")
        listed = gap.join(
            f"{form.format(label)}{n}" for label, n in zip(labels, offered, strict=True)
        )
        problem = Problem.from_text(STORY + gap + listed)
        kept = problem.text + str(problem.options)
        assert problem.values[:2] == (41, 6) and all(str(number) in kept for number in offered)


@pytest.mark.parametrize(
    "write", [str, json.dumps, "; ".join, "|".join, "\n".join, ", ".join, list]
)
def test_a_cell_of_options_reads_back(write):
    offered = ["1,250", "-4", "3 1/2", "$2.50", "40%"]
    for listed in (
        offered,
        [f"{label}) {text}" for label, text in zip("ABCDE", offered, strict=True)],
    ):
        options, _ = read_options(write(listed), None)
        assert list(options) == list(zip("ABCDE", offered, strict=True))
