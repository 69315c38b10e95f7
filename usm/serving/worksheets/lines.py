"""What a line of a worksheet is: a heading, a question, or an addition to the problem above."""

import re

from usm.data.text.problem import MAX_CHARACTERS, Problem
from usm.data.text.question import is_question
from usm.errors import DataError
from usm.serving.worksheets.keys import STATED_KEY, VALUE

_SENTENCE_END = re.compile(
    r"(?<=[.?!])(?<!\b[MD]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?=\s)|(?<=[。？！])(?![．。”）)])|(?<=[^0-9]．)"
)
_TASK = re.compile(
    r"(?i)\s*(?:add|subtract|multiply|divide|simplify|solve|compute|evaluate|determine|estimate"
    r"|convert|round(?= \$?[0-9])|计算)\D{0,40}[0-9]"
)
_ASKING_CLAUSE = re.compile(
    r"(?i)(?:^|, )\s*(?:find|calculate|determine|work out|what is|how (?:many|much)) "
    r"|多少(?!分[配红]|法)|=[．。]"
)
_SUM = re.compile(r"[-(0-9][-0-9.,()%/ ]*[-+*/×÷x−^] ?[(0-9][^a-wyzA-Z]*")
_BLANK = re.compile(r"__|[(（]\s*[)）]|□")
_FORM_FIELD = re.compile(r"(?i)(?:name|date|class|score|姓名|班级|日期|得分) ?[:：_]")
_INSTRUCTION = re.compile(
    r"(?i)(?:directions|instructions)\b[^?]*|(?:solve|read|show|answer|use|write)\b[^0-9?]*"
)
_TITLE_WORD = re.compile(
    r"(?i)\b(?:(?:grade|year|page|unit|lesson|week|part|section|chapter|test|quiz|exercise|set) "
    r"(?:[0-9]|[a-z]\b)|worksheet|homework|problems)|练习|单元|[用答算决]问?题|^[一二三四五六七八九十]、"
)
_MOST_TITLE_WORDS = 5  # a longer line may be the broken start of a problem
_ADDITION = re.compile(
    r"[-*•◦○☐] |[(（\[]?[A-Ha-h1-8][)）\].:、．](?<![1-8]\.(?=[0-9]))|[(（].*[)）]\.?$|[_\s]+$"
    r"|(?i:round (?:to|your|off|the answer|it)|(?:give|write|show|express|explain) (?:your|the|it)"
    r"|(?:use|take) (?:π|pi|3\.14)|assume|hint|note|select|choose|circle|options|choices|none of)\b"
)


def sentences(line: str) -> list[str]:
    """The pieces keep their spaces, and so add up to the line."""
    return list(filter(None, _SENTENCE_END.split(line)))


def asks(text: str) -> bool:
    """Say whether it sets a task: by a question, an order, a blank or a bare sum."""
    return any(
        is_question(sentence[:500].strip())
        or _TASK.match(sentence)
        or _ASKING_CLAUSE.search(sentence)
        or _SUM.fullmatch(sentence[:500].strip())
        or (_BLANK.search(sentence) and re.search("[0-9]", sentence))
        for line in text.split("\n")
        for sentence in sentences(line)
    )


def count_quantities(text: str) -> int:
    try:
        return len(Problem.from_plain(text[:MAX_CHARACTERS].strip()).quantities)
    except DataError:
        return len(re.findall("[0-9]+", text))


def is_heading(line: str) -> bool:
    line = line.strip("#* \t")
    if len(line) > 200 or not line:
        return False
    if _FORM_FIELD.match(line) or _INSTRUCTION.fullmatch(line):
        return True
    if re.search(r"[?!？！，=]|[.。．](?![0-9])", line) or _SUM.fullmatch(line):
        return False
    is_short = len(line.split()) <= _MOST_TITLE_WORDS and line[-1] not in ":："
    return bool(_TITLE_WORD.search(line)) or (
        is_short and not (count_quantities(line) or asks(line))
    )


def is_addition(text: str) -> bool:
    """Say whether it is a key, an option, advice, or a further question about the same numbers."""
    text = text.strip()
    if STATED_KEY.match(text) or VALUE.fullmatch(text) or _ADDITION.match(text):
        return True
    return len(sentences(text)) == 1 and asks(text) and not count_quantities(text)
