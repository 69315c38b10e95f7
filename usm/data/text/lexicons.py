"""The number words of languages other than English and Chinese.

ICU spells out the cardinals. The tables here add what it lacks: other spellings, and Bengali.
"""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product

from usm.data.text.scripts import LATIN, icu

_NEVER = "(?!)"
_SPELLED = [*range(101), *range(200, 1000, 100)]
_SCALES = [10**power for power in range(2, 10)]
# Writers differ in these: Hindi's nukta and nasal signs, Arabic's hamza and vowel signs, accents.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u064b-\u0655\u0640\u093c\u09bc\u200c\u200d\u00ad]")
_ALIKE = str.maketrans("ँةı", "ंهi")
_BENGALI = """শূন্য এক দুই তিন চার পাঁচ ছয় সাত আট নয়
    দশ এগারো বারো তেরো চৌদ্দ পনেরো ষোলো সতেরো আঠারো উনিশ
    বিশ একুশ বাইশ তেইশ চব্বিশ পঁচিশ ছাব্বিশ সাতাশ আটাশ ঊনত্রিশ
    ত্রিশ একত্রিশ বত্রিশ তেত্রিশ চৌত্রিশ পঁয়ত্রিশ ছত্রিশ সাঁইত্রিশ আটত্রিশ ঊনচল্লিশ
    চল্লিশ একচল্লিশ বিয়াল্লিশ তেতাল্লিশ চুয়াল্লিশ পঁয়তাল্লিশ ছেচল্লিশ সাতচল্লিশ আটচল্লিশ ঊনপঞ্চাশ
    পঞ্চাশ একান্ন বাহান্ন তিপ্পান্ন চুয়ান্ন পঞ্চান্ন ছাপ্পান্ন সাতান্ন আটান্ন ঊনষাট
    ষাট একষট্টি বাষট্টি তেষট্টি চৌষট্টি পঁয়ষট্টি ছেষট্টি সাতষট্টি আটষট্টি ঊনসত্তর
    সত্তর একাত্তর বাহাত্তর তিয়াত্তর চুয়াত্তর পঁচাত্তর ছিয়াত্তর সাতাত্তর আটাত্তর ঊনআশি
    আশি একাশি বিরাশি তিরাশি চুরাশি পঁচাশি ছিয়াশি সাতাশি আটাশি ঊননব্বই
    নব্বই একানব্বই বিরানব্বই তিরানব্বই চুরানব্বই পঁচানব্বই ছিয়ানব্বই সাতানব্বই আটানব্বই নিরানব্বই"""


@dataclass(frozen=True)
class Lexicon:
    """What a language needs beside its cardinals.

    A text in its `script` is in the language if it has a `telltale`. `others` are further words,
    each after its value. A `link` may stand between two number words, and a `suffix` may end one.
    `homonyms` look like number words where they are none. `unread` words get a warning.
    """

    code: str
    script: str
    telltale: str
    others: str
    unread: str
    dozen: str = ""
    percent_after: str = _NEVER
    percent_before: str = _NEVER
    homonyms: str = _NEVER
    link: str = _NEVER
    suffix: str = _NEVER
    rule_sets: tuple[str, ...] = ("%spellout-numbering",)
    least_scale: int = 100
    has_units_first: bool = False


LEXICONS = (
    Lexicon(
        "hi",
        "Devanagari",
        telltale="है|था|थे|थी|कितन|कीजि",
        others="""1/2 आधा आधे आधी 3/2 डेढ़ 5/2 ढाई 2 दुगुना दुगुनी दुगुने दोगुना दोगुनी दोगुने दुगना
            3 तिगुना तिगुनी तिगुने तीनों 4 चौगुना चारों 5 पाँचों 6 छः छ छे 15 पंद्रह
            78 अट्ठहत्तर""",
        dozen="दर्जन",
        unread="साढ़े|(?<!\\S)सवा |पौन[ेा]|तिहाई|चौथाई|दशमलव|बटा ",
        percent_after="प्रतिशत|फ़?ीसदी",
        homonyms="(?<!\\S)(?:दो(?= ?(?:[।.?!]|$)| तो )|एक(?=[- ](?:साथ|समान|दूसरे|जैस)))",
    ),
    Lexicon(
        "ar",
        "Arabic",
        telltale=r"\b(?:ف?كم|ف?ما|في|إلى|على|احسب|أوجد)\b",
        others="""1/2 نصف 1/3 ثلث 1/4 ربع 1 أحد إحدى 2 اثنين اثنتين اثنا اثني اثنتا اثنتي ضعف
            3 ثلاث 4 أربع 5 خمس 6 ست 7 سبع 8 ثمان ثماني 9 تسع 10 عشر
            20 عشرين 30 ثلاثين 40 أربعين 50 خمسين 60 ستين 70 سبعين 80 ثمانين 90 تسعين
            100 مئة 200 مئتان مئتين مائتين مئتا مئتي مائتا مائتي 1000 ألفا 2000 ألفان ألفين ألفي
            1000000 ملايين""",
        unread="ثلث(?:ان|ين|ي)|أرباع|أخماس|فاصلة",
        percent_after="(?:بال|في ال)ما?ئة",
        homonyms=r"\b(?:أحد|إحدى)\b(?! عشر)",
        link="[وب]",
        rule_sets=("%spellout-cardinal-masculine", "%spellout-cardinal-feminine"),
        has_units_first=True,
    ),
    Lexicon(
        "bn",
        "Bengali",
        telltale="",
        others=" ".join(f"{value} {word}" for value, word in enumerate(_BENGALI.split()))
        + """ 1/2 অর্ধেক 3/2 দেড় 5/2 আড়াই 2 দু দ্বিগুণ 20 কুড়ি 100 শ শো শত
            1000 হাজার 100000 লাখ লক্ষ 10000000 কোটি""",
        dozen="ডজন",
        unread="সাড়ে|সোয়া|পৌনে|তৃতীয়াংশ|চতুর্থাংশ|পঞ্চমাংশ|দশমিক",
        percent_after="শতাংশ",
        percent_before="শতকরা",
        homonyms="নয়(?= ?[।,?])|লক্ষ(?= কর)",
        suffix="টি|টা|টো|জন",
        rule_sets=(),
    ),
    Lexicon(
        "th",
        "Thai",
        telltale="",
        others="1 เอ็ด 2 ยี่",
        dozen="โหล",
        unread="ครึ่ง|เศษ.{1,12}ส่วน",
        percent_after="เปอร์เซ็นต์",
        percent_before="ร้อยละ",
        homonyms="(?<=รูป)(?:สาม|สี่|ห้า|หก)(?=เหลี่ยม)|ศูนย์(?=กลาง|การค้า)|ทั้งสอง|ร้อย(?=ลูกปัด|มาลัย)",
        suffix="บาท|คน|เท่า",
        least_scale=10,
    ),
    Lexicon(
        "tr",
        LATIN,
        telltale="[Kk]aç|kadardır|nedir",
        others="1/2 yarım yarısı yarısını",
        dozen="düzine",
        unread="buçuk|çeyre[kğ]|(?:üçte|dörtte|beşte|altıda|sekizde|onda|binde) [\\w]",
        percent_before="[Yy]üzde",
        homonyms=r"\byedi\b(?! (?!ve\b|ama\b|ise\b)\w)|\byüz(?= ölçüm)",  # "ate", and "area"
    ),
    Lexicon(
        "es",
        LATIN,
        telltale="¿|[Cc]u[aá]nt[oa]|[Cc]uál",
        others="1/2 mitad 2 doble 100 ciento",
        dozen="docena docenas",
        unread=r"medi[oa] (?:docena|mill[oó]n|kilo|hora|litro|metro)|y medi[oa]\b|tercios?\b"
        r"|(?:un|dos|tres|cuatro) (?:cuarto|quinto)s? de|(?:tercera|cuarta|quinta)s? parte",
        percent_after="por ?ciento",
        link="y",
        rule_sets=(
            "%spellout-numbering",
            "%spellout-cardinal-masculine",
            "%spellout-cardinal-feminine",
        ),
    ),
)


def lexicon_of(text: str, script: str) -> Lexicon | None:
    """Marathi shares a script with Hindi, and would be misread by the few words that it shares."""
    for lexicon in LEXICONS:
        if lexicon.script == script and re.search(lexicon.telltale, text):
            return lexicon
    return None


def folded(word: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word.lower())).translate(_ALIKE)


@cache
def word_values(lexicon: Lexicon) -> dict[str, Fraction]:
    """Return the value of each number word, by its folded spelling."""
    values: dict[str, Fraction] = {}
    for rule_set in lexicon.rule_sets:
        values |= cardinals(lexicon.code, rule_set)
    for word in f"{lexicon.others} 12 {lexicon.dozen}".split():
        if word.isascii() and word[0].isdigit():
            value = Fraction(word)
        else:
            values[folded(word)] = value
    return values


@cache
def cardinals(code: str, rule_set: str = "%spellout-numbering") -> dict[str, Fraction]:
    """Return ICU's numbers of one word, and its words of scale. It falls back on English."""
    speller = icu("messageformat").MessageFormat(f"{{n,spellout,{rule_set}}}", code)

    def words(number: int) -> list[str]:
        return re.split("[ \u200b]", folded(speller.format({"n": number})))

    values = {words(number)[0]: Fraction(number) for number in _SPELLED if len(words(number)) == 1}
    for scale, count in product(_SCALES, (1, 2, 3)):  # the word may change with its count
        *before, word = words(count * scale)
        values.setdefault(word, Fraction(scale if before else count * scale))
    return values
