"""Chinese numbers in words, or in digits and words: 三分之一, 两个半, 八折, 5万3千."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

from usm.data.text.quantity import Quantity
from usm.equations.numerals import DECIMAL, decimal_value
from usm.errors import DataError

# Each character maps to one character, so offsets do not change.
_TRADITIONAL = "兩萬億點個歲張隻塊條輛週鐘噸幾這級後時顆種〇雙對"
_SIMPLIFIED = str.maketrans(_TRADITIONAL, "两万亿点个岁张只块条辆周钟吨几这级后时颗种零双对")
_HAS_TRADITIONAL = re.compile(f"[{_TRADITIONAL}]")
_DIGIT = "[一二三四五六七八九]"
# 千米 and 千克 are units, so their 千 is no part of the number.
_SCALE = "(?:[十万亿]|百(?!分|货|科)|千(?![米克瓦卡焦帕]))"
_WORDS = rf"[一二两三四五六七八九十](?:[一二两三四五六七八九]|零(?={_DIGIT})|{_SCALE}){{0,23}}"
_DIGITS = rf"(?<![0-9./])(?=[0-9]){DECIMAL}"
_POINT = rf"(?:{_WORDS}|零)点(?:{_DIGIT}|零){{1,12}}(?![十刻分])"
_NUMBER = rf"(?:{_POINT}|{_WORDS}|{_DIGITS})"
_LARGE = "(?:[十百千]?[万亿]|百(?!分|货|科)|千(?![米克瓦卡焦帕]))"
_SPANS = "小时|钟头|分钟|星期|公斤|千克|千米|公里|[天年月周岁米吨斤升圈倍]"
_MEASURES = (
    rf"{_SPANS}|厘米|分米|毫[米升]|平方|立方|英[里尺寸]|加仑|盎司|美[元分]"
    "|[个只本张支枝条根块件台辆棵颗朵名位次份包袋盒箱瓶杯罐桶筐篮双套页道间层场头匹片粒把座排行组首封克磅元秒]"
)
_PHRASE = re.compile(
    rf"(?P<no_number>(?:第|星期|礼拜|(?<![一两每])周(?![二两三四五六七八九]{{2}}|.[个只本次天]))(?:{_WORDS})"
    r"|四舍五入|十分(?![钟之])|万一|一点一点|三明治|一五一十)"
    rf"|(?:(?P<whole>{_NUMBER})又)?(?P<under>[百千万]|{_NUMBER}) ?分之 ?(?P<over>{_NUMBER})"
    rf"|(?P<discount>{_POINT}|{_DIGIT}{{1,2}}|{_DIGITS}) ?折(?![叠扇断成纸])"
    rf"|(?P<tenths>{_DIGIT}|[两十]|(?<![0-9.])[1-9])成(?![人年员本绩品功为群套])(?P<hundredths>{_DIGIT}|半)?"
    rf"|(?P<halved>{_NUMBER}) ?(?:个|{_SPANS})半(?![径圆导岛球成])"
    r"|(?P<double>双(?=倍))|"
    rf"(?P<half>一半|半(?=价)|(?<=打)对(?=折)|(?<![上下前后])半(?=个?(?:{_SPANS}|[杯瓶桶袋箱盒碗打个])))"
    rf"|(?P<scaled>(?P<count>{_DIGITS}) ?(?P<scale>{_LARGE})"
    rf"(?P<rest>(?:零?(?:[0-9]{{1,4}}|{_DIGIT}){_LARGE}){{0,4}}(?:零?[0-9]{{1,4}}(?![0-9./%])|{_DIGIT})?))"
    rf"|(?P<decimal>{_POINT}){_LARGE}?|(?P<words>{_WORDS})"
)
_MAY_HAVE_PHRASE = re.compile(
    "[二两三四五六七八九十半万亿折成双]|分之|[0-9一] ?[百千](?![米克])|一点"
)
_NAMES_SOMETHING = re.compile("年级|月|角形|边形|季度|等奖|[班号楼]")
_IDIOM_OF_ONE = re.compile("[共起些样定直般半]")
_SPAN = re.compile(rf"个?(?:{_SPANS})(?!共|一共|的|后)")
_ACQUIRES = re.compile("(?:[了买要出掉走去来入给]|[^有]有)$")
_COUNTED = re.compile(_MEASURES)
# "这三天" and "甲乙两个" point back at things that the text has already counted.
_POINTS_BACK = re.compile(r"(?:[这那前后另乙丙丁哪几]|[A-Za-z]|、.{1,3}|[和与].{1,3})$")
_ASKS_IN_LARGE_UNITS = re.compile(r"(?:多少|几|[(（]\s*[)）])[万亿]")
_ASKS_FOR_NO_UNIT = re.compile("分之几|率|几倍|多少倍|几成|几折|百分比|(?:多少|=)[?？．。]?$")
_ORDINARY_NUMBER = re.compile(r"(?<![0-9./(])[0-9.]{3,}(?![0-9./%年]| ?[万亿])")
_ONE_DIGIT = "[1-9一二两三四五六七八九]"
# A last digit without a unit must end the amount: in 5元3个 it begins something else.
_AMOUNT_ENDS = rf"(?=[，。；！？]|[,.．](?![0-9])|$|[的钱长高宽深重每了]|一(?:{_MEASURES}))"
_CENTS = rf"{_ONE_DIGIT}(?:分(?![钟之给成])|{_AMOUNT_ENDS})"
_AMOUNT = re.compile(
    rf"(?<![第0-9.])(?P<whole>{_WORDS}|[0-9]+)(?P<rest>"
    rf"[块元](?:{_ONE_DIGIT}[毛角](?![形板尺巾线衣])(?:{_CENTS})?|零{_CENTS}|{_ONE_DIGIT}分(?![钟之给成]))"
    rf"|斤{_ONE_DIGIT}两|[毛角]{_ONE_DIGIT}分"
    rf"|(?:[块元米](?:[零0]?{_ONE_DIGIT}|{_DIGIT}{{2}}|[0-9]{{2}})|[斤毛角]{_ONE_DIGIT}){_AMOUNT_ENDS})"
    rf"|(?P<mixed>{_WORDS}(?<=[百千万亿])(?:零?[0-9]{{1,4}}{_LARGE})*(?:零?[0-9]{{1,4}}(?![0-9./%:]))?"
    r"(?<![一二两三四五六七八九十][百千万亿]))"
    r"|(?P<half>(?<![0-9./])1半(?![径圆导岛球成])|对(?=折(?:[出销]售|优惠)))"
    r"|(?<![0-9] )(?P<grouped>[1-9][0-9]{0,2}(?: [0-9]{3})+)(?=(?![万亿])[\u4e00-\u9fff])"
    rf"|(?<![0-9.])(?P<rate>0\.[0-9]+)(?=折)"
    rf"|(?:(?<=零下)|(?<=零上)|(?<=零下摄氏)|(?<=[^担欺背肩辜正抱][负負])|(?<=^[负負]))"
    rf"(?P<signed>{_POINT}|{_WORDS})(?![又分场局]|{_SCALE}|{_DIGIT})"
)
_MAY_HAVE_AMOUNT = re.compile(
    "[块元米斤毛角百千万亿零负負折](?:(?<=[0-9一二两三四五六七八九十百千万].)[0-9零一二两三四五六七八九]"
    r"|(?<=零)[上下]|(?<=[负負])|(?<=0\.[0-9]折)|(?<=0\.[0-9]{2}折)|(?<=对折))"
)
_CONVERTS = re.compile("(?:多少|几)[角毛分]|=|换算|改写|化[成为]")
_BETWEEN_WORDS = re.compile("(?<=[\u4e00-\u9fff]) +| +(?=[\u4e00-\u9fff，。．？；！])")


def without_spaces(text: str) -> tuple[str, list[int]]:
    """Join a text that was cut into words. Also return where each character stood."""
    gaps = {place for gap in _BETWEEN_WORDS.finditer(text) for place in range(*gap.span())}
    places = [place for place in range(len(text)) if place not in gaps]
    return _BETWEEN_WORDS.sub("", text), places


def spoken_amounts(text: str) -> Iterator[Quantity]:
    """Yield 八块五毛, 一米七五, 六千7, 1 500元, the rate in 0.8折, and the number in 零下七度."""
    text = _simplified(text)
    may_have_amount = " " in text or "1半" in text or _MAY_HAVE_AMOUNT.search(text)
    for match in _AMOUNT.finditer(text) if may_have_amount else ():
        if match["whole"]:
            if match[0].endswith(("角", "毛", "分")) and _CONVERTS.search(text):
                continue  # 7元5角=多少元 asks for just this reading
            digits = re.findall(f"[零0]|{_ONE_DIGIT}", match["rest"].removesuffix("两"))
            if re.fullmatch("[块元].分", match["rest"]):
                digits.insert(0, "0")
            tail = (_value(digit) / 10**place for place, digit in enumerate(digits, start=1))
            whole = _value(match["whole"])
            yield Quantity(sum(tail, whole), *match.span(), in_words=not match["whole"].isascii())
        elif match["half"]:
            yield Quantity.from_words(Fraction(1, 2), *match.span())
        elif match["grouped"]:
            yield Quantity(decimal_value(match[0]), *match.span())
        elif match["mixed"]:
            yield Quantity(_value(_in_words(match[0])), *match.span(), in_words=True)
        else:
            yield Quantity(_value(match[0]), *match.span(), in_words=bool(match["signed"]))


def _in_words(numeral: str) -> str:
    import cn2an

    return re.sub("[0-9]+", lambda digits: cn2an.an2cn(digits[0]), numeral)


def _simplified(text: str) -> str:
    return text.translate(_SIMPLIFIED) if _HAS_TRADITIONAL.search(text) else text


def chinese_quantities(text: str) -> Iterator[Quantity]:
    has_digits = bool(re.search("[0-9\x00]", text))  # digits that were read already are \x00 by now
    text = _simplified(text)
    if has_digits and not _MAY_HAVE_PHRASE.search(text):
        return
    matches = [match for match in _PHRASE.finditer(text) if not match["no_number"]]
    for match in matches:
        if match["scaled"]:
            if not _is_unit(match, matches):
                yield _scaled(match)
        elif not match["words"] or _is_count(match, has_digits):
            yield _spelled(match)


def _is_unit(match: re.Match[str], matches: list[re.Match[str]]) -> bool:
    """In "15万元, 3万元, 还剩多少万元", the sum is done in 万: the quantities are 15 and 3."""
    text = match.string
    if match["scale"] not in "万亿" or any(phrase["rest"] for phrase in matches):
        return False
    if _ASKS_IN_LARGE_UNITS.search(text):
        return True
    is_only_unit = len({phrase["scale"] for phrase in matches if phrase["scaled"]}) == 1
    is_unstated = is_only_unit and _ASKS_FOR_NO_UNIT.search(text)
    return bool(is_unstated) and not _ORDINARY_NUMBER.search(text)


def _is_count(match: re.Match[str], has_digits: bool) -> bool:
    """Say whether a numeral is a quantity. Many are only articles or names: 一条路, 两地, 四川."""
    text, words, (start, end) = match.string, match[0], match.span()
    if _NAMES_SOMETHING.match(text, end) or (words == "一" and _IDIOM_OF_ONE.match(text, end)):
        return False
    if re.fullmatch("[一二两三四五六七八九]{2,}", words):
        return False  # 六一 is a holiday, and 三四个 a guess
    if not has_digits:
        return True
    if words == "一":
        return False  # a solver has 1 as a constant
    if text.startswith("倍", end):
        return True
    measure = _COUNTED.match(text, end)
    if len(words) > 1:
        return bool(measure or re.search("[百千万亿]", words) or text.startswith("人", end))
    if not measure or words == "二" or _POINTS_BACK.search(text[:start][-4:]):
        return False
    if words == "两":  # mostly "both" or "between two": 已知两个因数, 每两棵树
        is_amount = _SPAN.match(text, end) and text[start - 1 : start].isalnum()
        return bool(is_amount or _ACQUIRES.search(text[:start][-2:]))
    return True


def _scaled(match: re.Match[str]) -> Quantity:
    count, scale = decimal_value(match["count"]), _value(f"一{match['scale']}")
    if match["rest"]:
        return Quantity(_value(match[0].replace(" ", "")), *match.span())
    return Quantity(count, *match.span()).scaled(scale)


def _spelled(match: re.Match[str]) -> Quantity:
    start, end = match.span()
    if match["over"]:
        under = _value(match["under"])
        if not under:
            raise DataError(f"the fraction {match[0]!r} divides by zero")
        whole, over = _value(match["whole"] or "0"), _value(match["over"])
        scale = Fraction(1, 100) if match["under"] == "百" else None
        parts = (whole, over, under, 1 / under)
        return Quantity(whole + over / under, start, end, scale, parts, in_words=True)
    if match["discount"]:
        tenths = _value(match["discount"])
        value, end = tenths / (100 if tenths > 10 else 10), match.end("discount")
    elif match["tenths"]:
        hundredths = _value((match["hundredths"] or "0").replace("半", "5"))
        value = _value(match["tenths"]) / 10 + hundredths / 100
    elif match["halved"]:
        value, end = _value(match["halved"]) + Fraction(1, 2), match.end("halved")
    elif match["decimal"]:
        value = _value(match["decimal"]) * _value(f"一{match[0][len(match['decimal']) :]}")
    elif match["half"] or match["double"]:
        value = Fraction(1, 2) if match["half"] else Fraction(2)
    else:
        value = _value(match[0])
    return Quantity.from_words(value, start, end)


@lru_cache(maxsize=4096)
def _value(numeral: str) -> Fraction:
    if re.fullmatch(DECIMAL, numeral):
        return decimal_value(numeral)
    import cn2an

    try:
        spelled = f"一{numeral}" if numeral[0] in "百千万" else numeral
        return Fraction(cn2an.cn2an(spelled, "smart")).limit_denominator(10**12)
    except (ValueError, LookupError) as error:
        raise DataError(f"{numeral!r} is no well-formed number; write it in digits") from error
