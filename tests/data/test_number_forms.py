"""Numbers as people write them, in English and in Chinese."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from usm.data.rows.dataset import Dataset
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions

REVISED = {
    "He walks for an hour and a half, then 2 miles and a quarter.": "3/2 9/4",
    "It costs $280k, $1.5M or 2bn, and has 10K fans.": "280000 1500000 2e9 10000",
    "It costs INR250.": "250",
    "Add 9 trillion and 1e100 and 3 × 10^5.": "9e12 1e100 3e5",
    "Take 3 / 4 of 2-1/2 feet.": "3/4 5/2",
    "About 450 000 people came.": "450000",
    "On 12/05/2021 he bought 5 pens at 3:30 pm.": "5 7/2",
    "On 5/12 he bought 5 pens.": "5",
    "有60米，用去三分之一，又用去一半，再用去百分之二十。": "60 1/3 1/2 1/5",
    "书价80元，打八折、七五折或9.5折，涨两成五。": "80 4/5 3/4 19/20 1/4",
    "有5万3千个、3萬張、1亿2000万人和二点五米。": "53000 30000 12e7 5/2",
    "他有14支笔，是我的两倍，用了一个半小时。": "14 2 3/2",
    "他有5个球，又买了两罐，每罐十二个。": "5 2 12",
}
AS_BEFORE = {
    "Tom ran 5k and then 3k.": "5 3",
    "A 5m rope, a 5k race and a gas at 300K.": "5 5 300",
    "What is 12 / 4?": "12 4",
    "The ratio is 3:20.": "3 20",
    "Kai gives April 5. He wins 17 of Jun's.": "5 17",
    "He was born on 2010-05-12. How old is he in 2020?": "2010 5 12 2020",
    "他1976年4月8日出生，55岁退休，在哪一年退休？": "1976 4 8 55",
    "投资60万元，节约5%，实际投资=？": "60 1/20",
    "In May 5 people came.": "5",
    "第三天一共走了3千米，每两棵树相距5米。": "3 5",
    "一个半导体厂的三年级有40人，十分高兴。": "40",
    "收入15万元，用去3万元，还剩多少万元？": "15 3",
}


@pytest.mark.parametrize(("text", "expected"), (REVISED | AS_BEFORE).items())
def test_each_number_is_one_quantity(text, expected):
    assert Problem.from_text(text).values == tuple(map(Fraction, expected.split()))


@pytest.mark.parametrize("text", AS_BEFORE)
def test_both_revisions_agree_on_the_other_texts(text):
    assert Problem.from_plain(text, revision=1) == Problem.from_plain(text)


def test_the_first_revision_reads_as_it_did():
    first = ReadingOptions(revision=1)
    assert Problem.from_text("$280k at 3:30 pm", reading=first).values == (280, 3, 30)
    assert Problem.from_text("5万3千的三分之一", reading=first).values == (5, 3)


@given(st.integers(11, 99_999_999))
def test_a_chinese_number_in_words_has_its_value(number):
    import cn2an

    assert Problem.from_text(f"有7箱，共{cn2an.an2cn(number)}个。").values == (7, number)


def rows_of(content, **reading):
    return Dataset(content.encode(), "f", reading=ReadingOptions(**reading)).rows


def test_a_label_in_ten_thousands_needs_no_conversion():
    (row,) = rows_of("text,equation\n房价28万元，每年付2万元，几年付清？,28/2")
    assert (row.problem.values, row.value) == ((280_000, 20_000), 14)
    assert row.equation == rows_of("text,equation\nShare 28 among 2.,28/2")[0].equation


def test_a_file_that_shows_its_decimal_commas_is_read_with_them():
    rows = rows_of("text;equation\nBuy 4 of 2,5 kg.;4*2,5\nAdd 1.250 and 1,125.;1.250+1,125")
    assert [row.value for row in rows] == [10, Fraction("1251.125")]
    (row,) = rows_of("A town of 1.250.000 people loses 2.000 of them.")
    assert row.problem.values == (1_250_000, 2000)


def test_a_file_that_does_not_show_its_mark_names_the_setting():
    content = "Bo buys 4 of 2,5 kg.\nBo has 1,250 pens and 0.5 kg."
    doubtful, plain = rows_of(content)
    assert "data.decimal_mark=comma" in doubtful.reason
    assert plain.problem.values == (1250, 0.5)
    assert rows_of(content, decimal_mark="comma")[0].problem.values == (4, 2.5)
    assert rows_of(content, decimal_mark="point")[0].problem.values == (4, 2, 5)
