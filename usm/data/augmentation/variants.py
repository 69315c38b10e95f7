"""Variants of a labeled problem, made by rule. Each keeps the equation, or knowingly changes it.

A rule passes over any problem that it cannot safely change.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain, cycle, islice, pairwise

from usm.data.augmentation.wordings import DISTRACTIONS, NAMES
from usm.data.rows.alignment import align
from usm.data.text.problem import Example, Language, Problem
from usm.equations.numerals import format_number
from usm.equations.rearrange import inverted
from usm.equations.solving import answer_of
from usm.equations.tree import Expression, Number, Slot, fill, walk
from usm.errors import DataError
from usm.hashing import derive_seed

_TRIES = 3  # for each variant that is wanted
_ASKS = re.compile(r"\b(how|what|which|find|calculate)\b|[?？求几]|多少", re.I)
# A sentence with one of these words refers back to an earlier one.
_REFERS_BACK = re.compile(
    r"\b(he|she|it|they|his|her|its|their|them|him|this|that|these|those|then|now|later|after"
    r"|next|more|another|other|also|but|rest|remaining|left|still|if|when|the same)\b"
    r"|[又再还这那其他她它余剩后也现共比才就占全第]|如果|照|结果",
    re.I,
)
_ENDS = {
    "en": re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\b[A-Z])[.?!](?= |$)", re.I),
    "zh": re.compile("[，。．；？！,;?]"),
}
_COUNTED = re.compile(r" ?(?!times)[^\W\d]")
_ASKING_WORDS = {"en": ("some", "how many", ".", "?"), "zh": ("若干", "多少", "，", "？")}
_SUBJECT = r"(?:he|she|they|it|we|i|you|(?:the|his|her|their|each) \w+|(?!(?:the|a|be) )\w+)"
_HOW_MANY = re.compile(
    r"how many (?P<things>(?:(?!than\b)[a-z]+ ){1,3}?)"
    rf"(?:(?P<verb>does|do|did|will|can) (?P<subject>{_SUBJECT}) "
    r"|(?=(?:are|were) (?:left|in|on)\b))"
    r"(?P<rest>[a-z][a-z' ]*?) ?\?",
    re.I,
)


def variants(
    examples: Sequence[Example], count: int, kinds: Sequence[str], seed: int
) -> list[Example]:
    """Return up to `count` variants of each example, taking the kinds in turn."""
    found: list[Example] = []
    for example in examples if count else ():
        generator = random.Random(derive_seed(seed, example.problem.text))
        by_text = {example.problem.text: example}
        for kind in islice(cycle(generator.sample(list(kinds), len(kinds))), _TRIES * count):
            if len(by_text) <= count and (variant := KINDS[kind](example, generator)):
                by_text.setdefault(variant.problem.text, variant)
        found += list(by_text.values())[1:]
    return found


def other_names(example: Example, generator: random.Random) -> Example | None:
    problem = example.problem
    exchanged: dict[str, str] = {}
    edge = r"\b" if problem.language == "en" else ""
    for group in NAMES[problem.language]:
        used = [name for name in group if re.search(edge + name + edge, problem.text)]
        free = [name for name in group if name not in used]
        exchanged |= dict(zip(used, generator.sample(free, len(free)), strict=False))
    if not exchanged:
        return None
    pattern = f"{edge}(?:{'|'.join(exchanged)}){edge}"
    return _same_equation(example, [re.sub(pattern, lambda name: exchanged[name[0]], problem.text)])


def other_order(example: Example, generator: random.Random) -> Example | None:
    """Exchange two neighbouring facts, neither of which refers back to earlier text."""
    sentences = _sentences(example)
    spans = _sentence_spans(example.problem)
    starts = [quantity.start for quantity in example.problem.quantities]
    is_free = [
        any(start <= place < end for place in starts)
        and not (_REFERS_BACK.search(text) or _ASKS.search(text))
        for text, (start, end) in zip(sentences, spans, strict=True)
    ]
    if not (pairs := [at for at in range(len(sentences) - 2) if is_free[at] and is_free[at + 1]]):
        return None
    at = generator.choice(pairs)
    sentences[at : at + 2] = sentences[at + 1], sentences[at]
    return _same_equation(example, sentences)


def with_distraction(example: Example, generator: random.Random) -> Example | None:
    problem, sentences = example.problem, _sentences(example)
    wording, related = generator.choice(list(DISTRACTIONS[problem.language].items()))
    name, number = generator.choice([*chain(*NAMES[problem.language])]), generator.randint(2, 60)
    taken = {*map(Number, problem.values), *walk(example.equation)}
    if re.search(f"{related}|{name}", problem.text, re.I) or Number(Fraction(number)) in taken:
        return None
    # Do not insert it before a "he" or "it" that could then be taken to mean the new name.
    places = [at for at, text in enumerate(sentences) if not (at and _REFERS_BACK.search(text))]
    sentences.insert(generator.choice(places), wording.format(name=name, n=number))
    return _same_equation(example, sentences, Fraction(number))


def other_question(example: Example, generator: random.Random) -> Example | None:
    """State the answer, and ask for one of the quantities instead."""
    problem, values = example.problem, list(example.problem.values)
    answer, slot = answer_of(example.equation, values), generator.randrange(len(values) or 1)
    if not isinstance(answer, Fraction):
        return None
    is_plain = answer > 0 and 100 % answer.denominator == 0
    equation = inverted(example.equation, Slot(slot), Number(answer))
    if not (equation and is_plain and len({answer, *values}) > len(values)):
        return None
    *facts, last = spans = _sentence_spans(problem)
    hidden, text = problem.quantities[slot], problem.text
    start, end = next(span for span in spans if span[0] <= hidden.start < span[1])
    before, after = text[start : hidden.start], text[hidden.end : end].rstrip(" .,!，。．；！;")
    told = _as_statement(text[slice(*last)].strip(), format_number(answer))
    is_alone = sum(start <= quantity.start < end for quantity in problem.quantities) == 1
    is_count = hidden.kind == "whole" and not hidden.in_words and "$" not in before[-2:]
    if not (told and is_alone and is_count and _COUNTED.match(after) and (start, end) in facts):
        return None
    some, asking, stop, mark = _ASKING_WORDS[problem.language]
    sentences = [
        before + some + after + stop if span == (start, end) else text[slice(*span)]
        for span in facts
    ]
    stated = [*values[:slot], *values[slot + 1 :], answer]
    question = before + asking + after + mark
    return _retold([*sentences, told, question], problem.language, stated, fill(equation, values))


KINDS: dict[str, Callable[[Example, random.Random], Example | None]] = {
    "question": other_question,
    "order": other_order,
    "distraction": with_distraction,
    "names": other_names,
}


def _as_statement(question: str, answer: str) -> str | None:
    """Put the answer into its question."""
    if question.count("多少") == 1 and not re.search("分之|[%％求]", question):
        return question.replace("多少", answer).rstrip("？?。．") + "，"
    if not (asked := _HOW_MANY.fullmatch(question)):
        return None
    things, verb, subject, rest = (asked[part] for part in ("things", "verb", "subject", "rest"))
    if not subject:
        return f"{answer} {things}{rest}."
    action, _, tail = rest.partition(" ")
    if action in ("still", "now") or re.match(r"(to|with|up|out|for)\b", tail):
        return None  # the object would belong later in the sentence
    verbs = {"does have": "has", "do have": "have", "did have": "had"}
    action = verbs.get(f"{verb} {action}", f"{verb} {action}")
    return f"{subject} {action} {answer} {things}{tail}".rstrip() + "."


def _sentence_spans(problem: Problem) -> list[tuple[int, int]]:
    """Return where the sentences are. A Chinese problem is one sentence, so return its clauses."""
    cuts = {
        found.end()
        for found in _ENDS[problem.language].finditer(problem.text)
        if not any(number.start <= found.start() < number.end for number in problem.quantities)
    }
    return list(pairwise(sorted({0, len(problem.text), *cuts})))


def _retold(
    sentences: Iterable[str], language: Language, values: Sequence[Fraction], equation: Expression
) -> Example | None:
    """Join the sentences into an example, or return None unless it has exactly these values.

    `equation` has numbers, not slots.
    """
    text = (" " if language == "en" else "").join(sentence.strip() for sentence in sentences)
    try:
        problem = Problem.from_plain(text)
    except DataError:
        return None
    if (problem.language, Counter(problem.values)) != (language, Counter(values)):
        return None
    return Example(problem, align(equation, problem.quantities))


def _sentences(example: Example) -> list[str]:
    return [example.problem.text[slice(*span)] for span in _sentence_spans(example.problem)]


def _same_equation(example: Example, sentences: list[str], *added: Fraction) -> Example | None:
    language, values = example.problem.language, example.problem.values
    return _retold(sentences, language, [*values, *added], fill(example.equation, values))
