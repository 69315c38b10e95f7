"""The situations of school arithmetic: change, combination, comparison, equal groups and rates.

Each has facts, of which any one can be asked for, but of a school schema only the last. A bar
separates wordings.
"""

from typing import NamedTuple

from usm.data.text.problem import Language


class Fact(NamedTuple):
    """`vague` tells that a step happened, where the question is how much."""

    told: str
    asked: str = ""
    vague: str = ""


class Schema(NamedTuple):
    """`equation` is prefix, and gives the last of the facts from the others."""

    equation: str
    facts: str
    in_any_order: bool = False


SCHEMAS = (
    Schema("+ N0 N1", "start gain end"),
    Schema("- N0 N1", "start loss end"),
    Schema("- + N0 N1 N2", "start gain loss end"),
    Schema("+ - N0 N1 N2", "start loss gain end"),
    Schema("- - N0 N1 N2", "start loss second_loss end"),
    Schema("+ N0 N1", "own friends together", in_any_order=True),
    Schema("+ N0 N1", "morning evening whole_day", in_any_order=True),
    Schema("- N0 N1", "morning evening more_in_morning", in_any_order=True),
    Schema("+ N0 N1", "red blue both_colours", in_any_order=True),
    Schema("- N0 N1", "own friends more", in_any_order=True),
    Schema("- N0 N1", "friends own fewer", in_any_order=True),
    Schema("* N0 N1", "friends times own", in_any_order=True),
    Schema("+ N0 + N0 N1", "friends more together", in_any_order=True),
    Schema("+ N0 * N0 N1", "friends times together", in_any_order=True),
    Schema("* N0 N1", "groups each in_groups", in_any_order=True),
    Schema("+ * N0 N1 N2", "groups each loose own", in_any_order=True),
    Schema("- * N0 N1 N2", "groups each loss end"),
    Schema("/ N0 N1", "start sharers share"),
    Schema("/ - N0 N1 N2", "start loss sharers share"),
    Schema("/ + N0 N1 N2", "start gain sharers share"),
    Schema("* N0 N1", "bought price cost", in_any_order=True),
    Schema("- N0 * N1 N2", "money bought price change"),
    Schema("* N0 N1", "daily days made", in_any_order=True),
    Schema("* N0 N1", "speed hours distance", in_any_order=True),
)
# Division with a remainder, common factors and multiples, comparison, and conversion of units.
SCHOOL_SCHEMAS = (
    Schema("ceil N0 N1", "to_pack each needed", in_any_order=True),
    Schema("ceil N0 N1", "pupils seats vehicles", in_any_order=True),
    Schema("floor N0 N1", "to_pack each full", in_any_order=True),
    Schema("floor N0 N1", "money price affordable", in_any_order=True),
    Schema("mod N0 N1", "to_pack each left_over", in_any_order=True),
    Schema("- N1 mod N0 N1", "to_pack each short"),
    Schema("gcd N0 N1", "red blue most_groups", in_any_order=True),
    Schema("lcm N0 N1", "own_period friends_period again", in_any_order=True),
    Schema("lcm N0 N1", "red_packs blue_packs fewest_alike", in_any_order=True),
    Schema("max N0 N1", "own friends larger", in_any_order=True),
    Schema("min N0 N1", "own friends smaller", in_any_order=True),
    Schema("- * N0 100 N1", "metres cut centimetres_left"),
    Schema("+ * N0 60 N1", "hours more_minutes minutes"),
    Schema("* * N0 N1 7", "daily weeks made", in_any_order=True),
    Schema("- * N0 1000 N1", "kilograms used grams_left"),
)

_ENGLISH = {
    "start": Fact(
        "{A} had {n} {things}.|{A} starts with {n} {things}.|At first {A} had {n} {things}.",
        "How many {things} did {A} have at first?|How many {things} did {A} start with?",
        "{A} had some {things}.",
    ),
    "gain": Fact(
        "{A} found {n} more {things}.|{B} gave {A} {n} {things}.|{A} bought {n} more."
        "|{A} received {n} {things} from {B}.",
        "How many {things} did {A} get?|How many new {things} did {A} receive?",
        "{A} got some more {things}.|{B} gave {A} some {things}.",
    ),
    "loss": Fact(
        "{A} gave {n} {things} to {B}.|{A} lost {n} {things}.|{A} used {n} of the {things}."
        "|{B} took {n} {things} from {A}.|{A} sold {n} {things}.",
        "How many {things} did {A} give away?|How many {things} did {A} give to {B}?",
        "{A} gave some {things} to {B}.",
    ),
    "second_loss": Fact(
        "Later {A} threw away {n} {things}.|The next day {A} threw out {n} {things}.",
        "How many {things} did {A} throw away?",
        "Later {A} threw some away.",
    ),
    "end": Fact(
        "Now {A} has {n} {things}.|{A} has {n} {things} left.|{A} ended up with {n} {things}.",
        "How many {things} does {A} have now?|How many {things} does {A} end with?",
    ),
    "own": Fact(
        "{A} has {n} {things}.|{A} owns {n} {things} in all.", "How many {things} does {A} have?"
    ),
    "friends": Fact(
        "{B} has {n} {things}.|{B} collected {n} {things}.", "How many {things} does {B} have?"
    ),
    "together": Fact(
        "Together {A} and {B} have {n} {things}.|{A} and {B} have {n} {things} altogether.",
        "How many {things} do {A} and {B} have together?|How many {things} do they have in total?",
    ),
    "more": Fact(
        "{A} has {n} more {things} than {B}.|{B} has {n} fewer {things} than {A}.",
        "How many more {things} does {A} have than {B}?|How many fewer does {B} have than {A}?",
    ),
    "fewer": Fact(
        "{A} has {n} fewer {things} than {B}.|{B} has {n} {things} more than {A}.",
        "How many fewer {things} does {A} have than {B}?|How many more does {B} have than {A}?",
    ),
    "times": Fact(
        "{A} has {n} times as many {things} as {B}.|{A} has {n} times the {things} that {B} has.",
        "How many times as many {things} does {A} have as {B}?",
    ),
    "morning": Fact(
        "{A} packed {n} {things} in the morning.|In the morning {A} packed {n} {things}.",
        "How many {things} did {A} pack in the morning?",
    ),
    "evening": Fact(
        "{A} packed {n} {things} in the evening.|In the evening {A} packed {n} {things}.",
        "How many {things} did {A} pack in the evening?",
    ),
    "whole_day": Fact(
        "{A} packed a total of {n} {things} in the morning and the evening.",
        "How many {things} did {A} pack in all?|What is the total number of {things} packed?",
    ),
    "more_in_morning": Fact(
        "{A} packed {n} more {things} in the morning than in the evening.",
        "How many more {things} did {A} pack in the morning than in the evening?",
    ),
    "red": Fact("There are {n} red {things}.|{n} {things} are red.", "How many {things} are red?"),
    "blue": Fact(
        "There are {n} blue {things}.|{n} {things} are blue.", "How many blue {things} are there?"
    ),
    "both_colours": Fact(
        "There are {n} red and blue {things} in all.", "How many {things} are there in all?"
    ),
    "groups": Fact(
        "{A} has {n} {boxes} of {things}.|{A} filled {n} {boxes} with {things}.",
        "How many {boxes} does {A} have?|How many {boxes} did {A} fill?",
    ),
    "each": Fact(
        "Each {box} has {n} {things}.|There are {n} {things} in every {box}."
        "|A {box} holds {n} {things}.",
        "How many {things} are in each {box}?|How many {things} are there per {box}?",
    ),
    "in_groups": Fact(
        "{A} put {n} {things} into equal {boxes}.|The {boxes} hold {n} {things} in total.",
        "How many {things} are in all the {boxes}?|How many {things} are there altogether?",
    ),
    "loose": Fact(
        "{A} also has {n} loose {things}.|{n} extra {things} did not fit in a {box}.",
        "How many loose {things} does {A} have?",
    ),
    "sharers": Fact(
        "{A} then shared the {things} equally among {n} friends."
        "|Then {A} divided the {things} evenly among {n} children.",
        "How many people got a share?",
        "{A} then shared the {things} equally among some people.",
    ),
    "share": Fact(
        "Each person got {n} {things}.",
        "How many {things} did each person get?|How many {things} will each receive?",
    ),
    "bought": Fact(
        "{A} bought {n} {boxes} of {things}.|{A} orders {n} {boxes} of {things}.",
        "How many {boxes} did {A} buy?",
        "{A} bought some {boxes} of {things}.",
    ),
    "price": Fact(
        "Each {box} costs ${n}.|The price is {n} dollars per {box}.|A {box} sells for ${n}.",
        "How much does each {box} cost?|What is the price of a {box}?",
    ),
    "cost": Fact(
        "{A} spent ${n} on {things}.|{A} paid {n} dollars in all.",
        "How much did {A} spend?|What was the total cost?",
    ),
    "money": Fact("{A} had ${n}.|{A} saved {n} dollars.", "How much money did {A} have at first?"),
    "change": Fact("{A} has ${n} left.", "How much money does {A} have left?"),
    "daily": Fact(
        "{A} makes {n} {things} a day.|Every day {A} makes {n} {things}.",
        "How many {things} does {A} make each day?",
    ),
    "days": Fact("{A} worked for {n} days.", "How many days did {A} work?"),
    "made": Fact("{A} made {n} {things} in all.", "How many {things} did {A} make?"),
    "speed": Fact(
        "{A} travels {n} miles per hour.|{A} covers {n} miles each hour.",
        "How many miles per hour did {A} travel?|What was the speed?",
    ),
    "hours": Fact(
        "The trip took {n} hours.|{A} rode for {n} hours.", "How many hours did it take?"
    ),
    "distance": Fact("{A} traveled {n} miles.", "How far did {A} go?|How many miles was the trip?"),
    "to_pack": Fact(
        "{A} has {n} {things} to put into {boxes}.|{A} is packing {n} {things}."
        "|A shop wants to ship {n} {things} in {boxes}."
    ),
    "needed": Fact(
        "",
        "How many {boxes} are needed to hold all the {things}?"
        "|How many {boxes} will {A} need?|What is the least number of {boxes} needed?",
    ),
    "full": Fact(
        "", "How many full {boxes} can be made?|How many {boxes} can be completely filled?"
    ),
    "left_over": Fact(
        "",
        "How many {things} will be left over?|How many {things} are in the {box} that isn't full?"
        "|How many extra {things} would remain?",
    ),
    "short": Fact("", "How many more {things} are needed to fill the last {box}?"),
    "pupils": Fact(
        "{n} pupils are going on a trip.|A school takes {n} students to the museum."
        "|There are {n} people who need a ride."
    ),
    "seats": Fact("Each bus holds {n} people.|A bus has room for {n}.|A bus can carry {n} pupils."),
    "vehicles": Fact("", "How many buses are needed?|How many buses do they need?"),
    "affordable": Fact(
        "", "How many whole {boxes} can {A} buy at most?|What is the most {boxes} {A} can afford?"
    ),
    "most_groups": Fact(
        "",
        "{A} sorts them into identical groups, with none left over. What is the greatest number "
        "of groups?|What is the largest number of equal sets that use them all?",
    ),
    "own_period": Fact("{A} goes swimming every {n} days.|{A} visits the library every {n} days."),
    "friends_period": Fact("{B} goes there every {n} days.|{B} comes every {n} days."),
    "again": Fact(
        "",
        "They met there today. In how many days will they meet again?"
        "|How many days pass until they are next there at the same time?",
    ),
    "red_packs": Fact("Red {things} come in packs of {n}.|Red {things} are sold in sets of {n}."),
    "blue_packs": Fact("Blue {things} come in packs of {n}.|Blue ones are sold in sets of {n}."),
    "fewest_alike": Fact(
        "", "{A} wants the same number of each. What is the smallest number of each that will do?"
    ),
    "larger": Fact(
        "",
        "What is the larger of their numbers of {things}?"
        "|How many {things} has the one with the most?",
    ),
    "smaller": Fact(
        "",
        "What is the smaller of their numbers of {things}?"
        "|How many {things} has the one with the fewest?",
    ),
    "metres": Fact("A rope is {n} metres long.|{A} has {n} meters of ribbon."),
    "cut": Fact("{A} cuts off {n} centimetres.|{A} uses {n} centimeters of it."),
    "centimetres_left": Fact("", "How many centimetres are left?|How many centimeters remain?"),
    "more_minutes": Fact("The way back took {n} minutes.|Then {A} walked for {n} minutes."),
    "minutes": Fact("", "How many minutes was that in all?|What is the total time in minutes?"),
    "weeks": Fact("{A} worked every day for {n} weeks.|{A} kept it up for {n} weeks."),
    "kilograms": Fact("{A} has {n} kilograms of flour.|A sack holds {n} kg of rice."),
    "used": Fact("{A} uses {n} grams.|{B} takes {n} grams of it."),
    "grams_left": Fact("", "How many grams are left?|How many grams remain?"),
}

_CHINESE = {
    "start": Fact(
        "{A}原来有{n}{unit}{things}|{A}有{n}{unit}{things}",
        "{A}原来有多少{unit}{things}",
        "{A}有一些{things}",
    ),
    "gain": Fact(
        "又买来{n}{unit}|{B}送给{A}{n}{unit}|又得到{n}{unit}", "又得到了多少{unit}", "又得到了一些"
    ),
    "loss": Fact("送给{B}{n}{unit}|用去{n}{unit}|卖出{n}{unit}", "送出了多少{unit}", "送给{B}一些"),
    "second_loss": Fact("后来又用掉{n}{unit}", "后来用掉了多少{unit}", "后来又用掉一些"),
    "end": Fact("现在有{n}{unit}|最后还剩{n}{unit}", "现在有多少{unit}{things}|最后有多少{unit}"),
    "own": Fact("{A}有{n}{unit}{things}", "{A}有多少{unit}{things}"),
    "friends": Fact("{B}有{n}{unit}{things}", "{B}有多少{unit}{things}"),
    "together": Fact("{A}和{B}共有{n}{unit}{things}", "{A}和{B}一共有多少{unit}"),
    "more": Fact("{A}比{B}多{n}{unit}|{B}比{A}少{n}{unit}", "{A}比{B}多多少{unit}"),
    "fewer": Fact("{A}比{B}少{n}{unit}|{B}比{A}多{n}{unit}", "{A}比{B}少多少{unit}"),
    "times": Fact("{A}的{things}是{B}的{n}倍", "{A}的{things}是{B}的多少倍"),
    "morning": Fact("商店上午卖出{n}{unit}{things}", "上午卖出多少{unit}"),
    "evening": Fact("商店下午卖出{n}{unit}{things}", "下午卖出多少{unit}"),
    "whole_day": Fact("上午和下午共卖出{n}{unit}", "全天共卖出多少{unit}"),
    "more_in_morning": Fact("上午比下午多卖{n}{unit}", "上午比下午多卖多少{unit}"),
    "red": Fact("红色的{things}有{n}{unit}", "红色的有多少{unit}"),
    "blue": Fact("蓝色的{things}有{n}{unit}", "蓝色的有多少{unit}"),
    "both_colours": Fact("红色和蓝色的{things}共{n}{unit}", "一共有多少{unit}"),
    "groups": Fact("{A}有{n}{box}{things}|{things}装了{n}{box}", "可以装多少{box}"),
    "each": Fact("每{box}有{n}{unit}|每{box}装{n}{unit}{things}", "平均每{box}有多少{unit}"),
    "in_groups": Fact("共有{n}{unit}{things}", "一共有多少{unit}{things}"),
    "loose": Fact("另外还有{n}{unit}散放着", "散放着的有多少{unit}"),
    "sharers": Fact("把这些{things}平均分给{n}个同学", "分给了多少个同学", "平均分给几个同学"),
    "share": Fact("每人分到{n}{unit}", "每人分到多少{unit}"),
    "bought": Fact("{A}买了{n}{box}{things}", "{A}买了多少{box}", "买了一些{things}"),
    "price": Fact("每{box}{n}元|每{box}{things}的价钱是{n}元", "每{box}多少元"),
    "cost": Fact("共用去{n}元|{A}共付了{n}元", "一共要付多少元"),
    "money": Fact("{A}带了{n}元", "{A}带了多少元"),
    "change": Fact("还剩{n}元|找回{n}元", "还剩多少元"),
    "daily": Fact("{A}每天做{n}{unit}{things}", "平均每天做多少{unit}"),
    "days": Fact("{A}做了{n}天", "需要做多少天"),
    "made": Fact("{A}共做了{n}{unit}{things}", "一共做了多少{unit}"),
    "speed": Fact("汽车每小时行{n}千米", "汽车平均每小时行多少千米"),
    "hours": Fact("汽车行驶了{n}小时", "需要行驶多少小时"),
    "distance": Fact("全程{n}千米|甲乙两地相距{n}千米", "全程有多少千米"),
    "to_pack": Fact("{A}要把{n}{unit}{things}装起来|有{n}{unit}{things}要装{box}"),
    "needed": Fact("", "全部装完至少需要多少{box}|至少要装几{box}"),
    "full": Fact("", "最多可以装满多少{box}|能装满几{box}"),
    "left_over": Fact("", "装满后还剩多少{unit}|还余下几{unit}"),
    "short": Fact("", "至少再添多少{unit}才能正好装满"),
    "pupils": Fact("有{n}名同学去春游|学校组织{n}人去参观"),
    "seats": Fact("每辆车限乘{n}人|每辆车最多坐{n}人"),
    "vehicles": Fact("", "至少需要多少辆车|至少要租几辆车"),
    "affordable": Fact("", "最多可以买多少{box}"),
    "most_groups": Fact("", "把它们分成相同的组且没有剩余，最多可以分成多少组"),
    "own_period": Fact("{A}每{n}天去图书馆"),
    "friends_period": Fact("{B}每{n}天去图书馆"),
    "again": Fact("", "他们今天相遇，至少再过多少天又会相遇"),
    "red_packs": Fact("红色的{things}每包{n}{unit}"),
    "blue_packs": Fact("蓝色的{things}每包{n}{unit}"),
    "fewest_alike": Fact("", "要买得同样多，每种至少买多少{unit}"),
    "larger": Fact("", "较多的人有多少{unit}{things}"),
    "smaller": Fact("", "较少的人有多少{unit}{things}"),
    "metres": Fact("绳子长{n}米|彩带长{n}米"),
    "cut": Fact("剪去{n}厘米|用去{n}厘米"),
    "centimetres_left": Fact("", "还剩多少厘米"),
    "more_minutes": Fact("又行驶了{n}分钟"),
    "minutes": Fact("", "共行驶了多少分钟"),
    "weeks": Fact("{A}连续做了{n}个星期"),
    "kilograms": Fact("有{n}千克面粉|买来{n}千克大米"),
    "used": Fact("用去{n}克"),
    "grams_left": Fact("", "还剩多少克"),
}

FACTS: dict[Language, dict[str, Fact]] = {"en": _ENGLISH, "zh": _CHINESE}
