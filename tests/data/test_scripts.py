"""Problems in other scripts and languages: their words, their numbers, and their models."""

import json
import random
from fractions import Fraction

import pytest
from icu4py.messageformat import MessageFormat

import usm
from tests.support import as_lines
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions
from usm.data.text.scripts import is_word

STORIES = {
    "hi": ("Devanagari", "सीमा के पास {} आम हैं। उसने {} आम और खरीदे। अब उसके पास कितने आम हैं?"),
    "ar": ("Arabic", "مع سلمى {} تفاحة، واشترت {} تفاحة أخرى. كم تفاحة معها الآن؟"),
    "bn": ("Bengali", "রিনার কাছে {} আম আছে। সে আরও {} আম কিনল। এখন তার কাছে কতগুলো আম আছে?"),
    "th": ("Thai", "มานีมีมะม่วง {} ผล ซื้อมาอีก {} ผล ตอนนี้มานีมีมะม่วงกี่ผล"),
    "tr": ("Latin", "İpek'in {} elması var. Pazardan {} elma daha aldı. Şimdi kaç elması var?"),
    "es": ("Latin", "Ana tiene {} manzanas y compra {} más. ¿Cuántas manzanas tiene ahora?"),
}
ENGLISH = "Ann has 5 apples and buys 3 more. How many apples does she have now?"
SPELLINGS = {
    "hi": {"5 हज़ार": 5000, "५ हजार": 5000, "2 लाख 50 हज़ार": 250000, "डेढ़ सौ": 150, "2 दर्जन": 24},
    "ar": {"٥ آلاف": 5000, "ثلاثمائة وخمسين": 350, "٢٠ بالمئة": "1/5", "٢٫٥": "5/2"},
    "bn": {"৫ হাজার": 5000, "পাঁচশ পঁচিশ": 525, "তিনটি": 3, "শতকরা ২০": "1/5", "নিরানব্বই": 99},
    "th": {"๕ พัน": 5000, "ร้อยละ 20": "1/5", "ยี่สิบเอ็ด": 21},
    "tr": {"5 bin": 5000, "yüzde yirmi": "1/5", "ALTI": 6, "onbeş": 15},
    "es": {"5 mil": 5000, "1.5 millones de": 1500000, "20 por ciento": "1/5", "dos docenas": 24},
}


def problem(language, first=41, **reading):
    text = STORIES[language][1].format(first, 7)
    return Problem.from_text(text, reading=ReadingOptions(**reading))


@pytest.mark.parametrize("language", ["hi", "ar", "th", "tr", "es"])
def test_a_number_in_words_reads_back(language):
    draw, speller = random.Random(0), MessageFormat("{n,spellout}", language)
    for number in [*range(2, 130), *(draw.randrange(10 ** draw.randint(3, 9)) for _ in range(150))]:
        spelled = speller.format({"n": number})
        assert problem(language, spelled).values == (number, 7), spelled


@pytest.mark.parametrize("language", SPELLINGS)
def test_scales_and_percents_in_words_join_their_number(language):
    for spelled, value in SPELLINGS[language].items():
        assert problem(language, spelled).values == (Fraction(value), 7), spelled


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Bir çocuk 9 elmanın 4 tanesini yedi. Kaç elma kaldı?", (9, 4)),
        ("एक डिब्बे में 9 आम हैं। 4 आम राम को दो। कितने बचे?", (9, 4)),
        ("¿Cuánto suman dos y tres, en una caja?", (2, 3)),
        ("เขาสามารถซื้อของที่ห้าง 9 ชิ้น ราคา 5 พันบาท", (9, 5000)),
        ("Once, on a bin, 9 sat. How many is that?", (9,)),
    ],
)
def test_a_word_that_only_looks_like_a_number_is_none(text, values):
    assert Problem.from_text(text).values == values


@pytest.mark.parametrize(
    ("language", "word"), [("hi", "कितने"), ("bn", "কিনল"), ("th", "มะม่วง"), ("tr", "ipek")]
)
def test_words_are_whole_only_since_the_fourth_revision(language, word):
    assert word in filter(is_word, problem(language).words)
    assert word not in problem(language, revision=3).words


@pytest.mark.slow
@pytest.mark.parametrize("language", STORIES)
def test_a_bank_trains_a_model_that_records_its_script_and_declines_others(language, tmp_path):
    script, story = STORIES[language]
    rows = [{"text": story.format(n, n + 9), "answer": 2 * n + 9} for n in range(20, 50)]
    (bank := tmp_path / "bank.jsonl").write_text(as_lines(rows))
    brief = {"training.epochs": 2, "training.least_steps": 20, "compute.backend": "inline"}
    usm.run(brief | {"data.train": bank}, out=tmp_path / "run")
    stored = json.loads((tmp_path / "run" / "model" / "model.json").read_text())
    assert (stored["language"], stored["script"]) == (language, script)
    others = [told.format(5, 3) for _, told in STORIES.values() if told != story]
    own, *declined = usm.load(tmp_path / "run").solve_many([story.format(5, 3), ENGLISH, *others])
    assert own.answer == 8
    assert all("not in that language" in solution.reason for solution in declined)
