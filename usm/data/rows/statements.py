"""Reads what an equation cell says: a sum, a proportion, a program, worked steps or a system."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from usm.data.text.problem import Problem
from usm.equations.functions import InexpressibleError, nested
from usm.equations.lexer import CLOCK_TIME, check_length, with_unknown_e_apart
from usm.equations.notation import to_text
from usm.equations.numerals import DECIMAL, decimal_value, in_ascii
from usm.equations.solving import answer_of
from usm.equations.steps import join_steps
from usm.equations.tree import (
    Number,
    Operation,
    Unknown,
    chain_of,
    evaluate,
    system_parts,
    unknowns_in,
)
from usm.equations.written import WrittenEquation, parse_equation
from usm.errors import EquationError

UNGIVEN_TERMS = "it is a proportion whose terms the text does not give"

_BETWEEN_STEPS = re.compile(
    r"[;；\n]|→|=>|[.,] (?=[Ff]ind |[Ss]olve for )"
    r"|(?<==)([^=,，]+)(?:,? and |, (?:then |so )?|，|,(?![0-9]{3}\b)(?=[0-9]*[a-z]))(?=[^=]+=)"
)
# A legend such as "x: the larger number" is no step, and nor is a check of the result.
_LEGEND = re.compile(r"\s*(?:[A-Za-z] ?: ?[A-Za-z][^=]{2,}|(?i:check|verify|检验|验算) ?[:：].*)")
_STEP_NAME = re.compile(
    r"(?im)(?:^|(?<=[;；])) *(?!check|verify)(?:step [0-9]+|[a-z]{3,}): (?=[0-9(])"
)
_PROPORTION = re.compile(
    " ?[:：∶] ?".join([f"({DECIMAL})", f"({DECIMAL}) ?= ?({DECIMAL})", f"({DECIMAL})"])
)
_RATIO_OF_SUMS = re.compile("[-+*/0-9.() ]+[:：∶][-+*/0-9.() ]+")
_SPAN = re.compile(rf"{CLOCK_TIME} ?[-–] ?{CLOCK_TIME}|clock ?\(")
# What LaTeX's cases and arrays leave around a system, and a list that was saved as text.
_BRACED = re.compile(r"\s*(?:\{\[(.*)\]\.?|\{([^{}]*)\}?|\[(['\"].*['\"])\])\s*", re.S)
_ASKING = re.compile(r"(?:find|solve for) (.*)|(.*)= ?[?？]", re.I)
_RUN_TOGETHER = re.compile(r"=[^=]*[\w)] +[\w(][^=]*=")  # x+y=40 x=3y
_PROGRAM = re.compile(r"[a-z_]+\([^()]*\)\||[a-z_]+\([^()]*\bn[0-9]")
_HYPHENED = re.compile("[0-9]+-[0-9]+/[0-9]+")
_DERIVED = re.compile(r"[a-z]\([^()]*[,(]|[A-Z][(\[]|\bconst_| % |=[^=]*(?:[:：∶]|[0-9] ?r ?0)")
_UNKNOWN_LETTER = re.compile(
    r"(?<![A-Za-z(/])[a-fi-kn-qt-wyz](?![A-Za-z.)])|x(?! ?[0-9(])(?<![a-z]x)(?![a-z])"
)


def is_derived(text: str) -> bool:
    """Say whether the equation is built from steps, calls or ratios, and so may be misread."""
    return bool(_DERIVED.search(text) or _SPAN.search(text)) or len(_split(text)) > 1


def read_statements(text: str, problem: Problem) -> WrittenEquation:
    """Raises `InexpressibleError` for a sound equation that no solver could write.

    The proportion `2:3=12:18` gives `ratio(2, 3) = ratio(12, 18)`, which has no value yet.
    """
    check_length(text)
    text = with_unknown_e_apart(in_ascii(text))
    if ":" in text and _SPAN.search(text):
        return parse_equation(text, has_times=True)
    if ":" in text and _has_clock_times(text, problem):
        raise InexpressibleError("it adds to a time of day; write it as clock(9:30 + 45/60, 12)")
    if text.count("=") > 1 and (braced := _BRACED.fullmatch(text)):
        text = re.sub("['\"]", "", braced[1] or braced[2] or braced[3] or "")
    if _PROGRAM.match(text):
        text = nested(text, re.findall(DECIMAL, problem.text))
    if _HYPHENED.search(text):  # a mixed number of the text, such as "2-1/2", is no subtraction
        mixed = {problem.text[quantity.start : quantity.end] for quantity in problem.quantities}
        text = _HYPHENED.sub(lambda hit: hit[0].replace("-", " " if hit[0] in mixed else "-"), text)
    text = _STEP_NAME.sub("", text) if ": " in text else text  # its colon is no division
    steps = [step for step in _split(text) if not _LEGEND.fullmatch(step)] or [text]
    if len(steps) > 1:
        return _as_steps_or_system(_without_numbering(steps), problem)
    if proportion := _PROPORTION.fullmatch(steps[0]):
        terms = [Number(decimal_value(term)) for term in proportion.groups()]
        ratios = chain_of(terms[:2], "ratio"), chain_of(terms[2:], "ratio")
        return WrittenEquation(Operation("=", *ratios))
    if all(map(_RATIO_OF_SUMS.fullmatch, sides := steps[0].split("="))) and len(sides) == 2:
        raise InexpressibleError(UNGIVEN_TERMS)
    return _without_workings(parse_equation(steps[0]), steps)


def as_system(lines: Sequence[str]) -> WrittenEquation:
    lines = [line.replace("&", "").rstrip(".。") for line in lines]
    if asking := _ASKING.fullmatch(lines[-1]):
        lines[-1] = asking[1] or asking[2]
    return _without_workings(parse_equation("; ".join(lines)), lines)


def _has_clock_times(text: str, problem: Problem) -> bool:
    """The colons of `10:50 + 1:30` are no divisions, nor is that of a time which the text gives."""
    given = {problem.text[quantity.start : quantity.end] for quantity in problem.quantities}
    is_sum = re.search(rf"{CLOCK_TIME} ?\+ ?{CLOCK_TIME}", text)
    return bool(is_sum or given.intersection(time[0] for time in re.finditer(CLOCK_TIME, text)))


def _split(text: str) -> list[str]:
    if text.count("=") < 2 and not re.search("[;；\n]", text):
        return [text]
    lines = _BETWEEN_STEPS.sub(lambda gap: f"{gap[1] or ''}\n", text)
    return list(filter(None, map(str.strip, lines.split("\n"))))


def _without_numbering(steps: list[str]) -> list[str]:
    """Take off the (1) and (2) of a textbook's equations, which would be read as factors."""

    def bare(place: int, step: str) -> str:
        number = rf"(?:\({place}\)|{chr(ord('①') + place - 1)})"
        return re.sub(rf"^(?:{number}|{place}[.)] ) *|[ .…&]*{number}$", "", step)

    stripped = [bare(place, step) for place, step in enumerate(steps, start=1)]
    return stripped if stripped[0] != steps[0] and stripped[1] != steps[1] else steps


def _as_steps_or_system(lines: list[str], problem: Problem) -> WrittenEquation:
    """They are worked steps if each can be worked out in its turn."""
    if not re.match("(?i)find|solve for", lines[-1]):
        try:
            return _as_steps(lines, problem)
        except EquationError:
            if not any(re.search("[A-Za-z].*=|=.*[A-Za-z]", line) for line in lines):
                raise
    return as_system(lines)


def _as_steps(lines: list[str], problem: Problem) -> WrittenEquation:
    steps: list[WrittenEquation] = []
    named: dict[str, str] = {}
    for place, line in enumerate(lines, start=1):
        name, _, definition = line.partition("=")
        is_named = re.fullmatch(r"[A-Za-z]\w*\s*", name)
        body = definition if is_named else line
        body = re.sub(r"(?<![\w.])[A-Za-z]\w*", lambda word: named.get(word[0], word[0]), body)
        if _UNKNOWN_LETTER.search(body):
            raise EquationError("a step has an unknown")
        if re.search("[0-9] ?: ?[0-9].*=.*:|hh:mm", body):
            raise InexpressibleError("a step is a proportion or a time of day, not a sum")
        if unknowns_in((parsed := parse_equation(body)).expression):
            raise EquationError("a step has an unknown")
        steps += parsed.readings() if place < len(lines) else [parsed]
        if is_named and not parsed.remainder:
            named[name.strip()] = f"({evaluate(parsed.expression)})"
    return replace(steps[-1], expression=join_steps(steps, problem.values), steps=tuple(lines))


def _without_workings(parsed: WrittenEquation, lines: list[str]) -> WrittenEquation:
    """Leave out the lines that only solve the system: all but the first of `x+3x=40; x=10`."""
    equations, asked = system_parts(parsed.expression)
    if not equations:
        return parsed
    if any(map(_RUN_TOGETHER.search, lines)):
        raise EquationError("its equations run together; part them with semicolons")
    if not all(map(unknowns_in, equations)) or (asked and not any(map(unknowns_in, asked))):
        raise InexpressibleError("it mixes equations with steps; give the equations alone")
    if len(equations) <= (count := len(unknowns_in(parsed.expression))):
        return parsed
    answer_of(parsed.expression)  # the later lines must hold too
    is_solved = [{type(line.left), type(line.right)} == {Unknown, Number} for line in equations]
    if any(is_solved[count:]) and not is_solved[-1]:
        raise InexpressibleError("it goes on after it is solved; end it with 'find' and the sum")
    with suppress(EquationError):  # the first lines may say one thing twice
        answer_of(system := chain_of([*equations[:count], *asked], ";"))
        return parse_equation(to_text(system))
    return parsed
