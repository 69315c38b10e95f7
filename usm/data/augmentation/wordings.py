"""The words from which variants are made."""

from usm.data.text.problem import Language

# Within a group, one name can stand for another and the pronouns stay right.
NAMES: dict[Language, tuple[list[str], ...]] = {
    "en": (
        """Alice Amy Anna Beth Carol Diane Ella Emily Emma Helen Jane Jessica Joan Julia
        Karen Kate Laura Lily Linda Lisa Lucy Maria Mary Maya Mia Nancy Nina Olivia
        Rachel Sally Sara Sarah Susan Zoe""".split(),
        """Adam Ben Carl Dan David Ed Fred George Greg Harry Henry Jack James Jason Jim
        Joe John Keith Kevin Leo Luke Mike Omar Paul Peter Raj Ryan Steve Tim Tom
        Victor""".split(),
    ),
    "zh": (
        "小红 小丽 小芳 小兰 小英 小玲 小梅 小燕".split(),
        "小明 小刚 小军 小强 小华 小亮 小东 小伟".split(),
        "王老师 李老师 张老师 刘老师".split(),
        "王师傅 李师傅 张师傅 刘师傅".split(),
    ),
}

# Sentences with an irrelevant number. Each is not used in a problem that matches its pattern.
DISTRACTIONS: dict[Language, dict[str, str]] = {
    "en": {
        "{name} is {n} years old.": r"year|old|age",
        "{name} lives {n} miles away.": r"mile|far|distance",
        "The trip there takes {n} minutes.": r"minute|hour|second|time|long",
        "It is {n} degrees outside.": r"degree|temperature",
        "{name} lives in house number {n}.": r"house|number",
        "A neighbor owns {n} goats.": r"goat|animal|pet|leg",
        "The wall nearby is {n} feet tall.": r"feet|foot|inch|tall|high|long",
    },
    "zh": {
        "{name}今年{n}岁，": "岁|年龄",
        "当天的气温是{n}度，": "度|温",
        "{name}家住在{n}楼，": "楼|层",
        "邻居家养了{n}只羊，": "羊|只|养",
        "附近有{n}路公交车经过，": "车|路",
    },
}
