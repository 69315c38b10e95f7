"""Reads an equation cell. Steps, programs and systems need the problem or its answer."""

import re
from contextlib import suppress
from fractions import Fraction

from usm.data.text.asked import may_ask_for_several
from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_several
from usm.equations.answer import (
    Answer,
    Compound,
    Solved,
    as_number,
    kind_of,
    same_answer,
    values_of,
)
from usm.equations.functions import InexpressibleError, nested
from usm.equations.lexer import CLOCK_TIME, check_length
from usm.equations.notation import to_text
from usm.equations.numerals import DECIMAL, decimal_value, in_ascii
from usm.equations.rearrange import rearranged
from usm.equations.solving import answer_of
from usm.equations.steps import join_steps
from usm.equations.tree import (
    Expression,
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
_ROUNDED = Fraction(1, 200)  # a key may give an unknown to two decimals
_HYPHENED = re.compile("[0-9]+-[0-9]+/[0-9]+")
_DERIVED = re.compile(r"[a-z]\([^()]*[,(]|[A-Z][(\[]|\bconst_| % |=[^=]*(?:[:：∶]|[0-9] ?r ?0)")
_UNKNOWN_LETTER = re.compile(
    r"(?<![A-Za-z(/])[a-fi-kn-qt-wyz](?![A-Za-z.)])|x(?! ?[0-9(])(?<![a-z]x)(?![a-z])"
)


def is_derived(text: str) -> bool:
    """Say whether the equation is built from steps, calls or ratios, and so may be misread."""
    return bool(_DERIVED.search(text) or _SPAN.search(text)) or len(_split(text)) > 1


def read_equation(text: str, problem: Problem, answer: Answer | None) -> WrittenEquation:
    """Raises `InexpressibleError` for a sound equation that no solver could write."""
    check_length(text)
    text = in_ascii(text)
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
        return _from_statements(_without_numbering(steps), problem, answer)
    if proportion := _PROPORTION.fullmatch(steps[0]):
        number = None if answer is None else as_number(answer)
        return _from_proportion(list(map(decimal_value, proportion.groups())), problem, number)
    if all(map(_RATIO_OF_SUMS.fullmatch, sides := steps[0].split("="))) and len(sides) == 2:
        raise InexpressibleError("it is a proportion whose terms the text does not give")
    parsed = parse_equation(steps[0])
    equations, listed = system_parts(parsed.expression)
    if equations:
        return _as_system(steps, parsed)
    if len(listed) > 1 and not (_lists_several(answer) or may_ask_for_several(problem)):
        raise EquationError("it lists several sums, and the question asks for one number")
    return _as_asked(parsed, problem, answer)


def in_form_of(key: Answer, equation: Expression) -> Expression:
    """Make `50 / 8` give the key `6 r 2`, hours give a time, and a system the unknown meant."""
    operator = equation.operator if isinstance(equation, Operation) else None
    if isinstance(key, Compound) and key.kind == "clock" and operator != "clock":
        return Operation("clock", equation, Number(Fraction(24 if key.values[0] >= 13 else 12)))
    if not isinstance(equation, Operation):
        return equation
    if kind_of(key) == "remainder" and operator in ("/", "floor"):
        return Operation("divmod", equation.left, equation.right)
    if operator == ";" and not system_parts(equation)[1]:
        with suppress(EquationError):
            solved = answer_of(equation)
            assert isinstance(solved, Solved)
            wanted = values_of(key) if _lists_several(key) else (key,)
            for tolerance in (Fraction(0), _ROUNDED):  # 0.04 is no rounded 0.045 beside that
                asked = [
                    Unknown(name)
                    for name, value in zip(solved.names, solved.kept[0], strict=True)
                    if any(same_answer(value, number, tolerance) for number in wanted)
                ]
                if len(asked) >= len(wanted):
                    return chain_of([equation, *asked[: len(wanted)]], ";")
    return equation


def _lists_several(key: Answer | None) -> bool:
    return key is not None and kind_of(key) == "several"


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


def _from_statements(
    written: list[str], problem: Problem, answer: Answer | None
) -> WrittenEquation:
    """They are worked steps if each can be worked out in its turn, and otherwise a system."""
    if not (_lists_several(answer) or re.match("(?i)find|solve for", written[-1])):
        try:
            return _from_steps(written, problem, answer)
        except EquationError:
            if not any(re.search("[A-Za-z].*=|=.*[A-Za-z]", step) for step in written):
                raise
    written = [statement.replace("&", "").rstrip(".。") for statement in written]
    if asking := _ASKING.fullmatch(written[-1]):
        written[-1] = asking[1] or asking[2]
    return _as_system(written, parse_equation("; ".join(written)))


def _without_numbering(steps: list[str]) -> list[str]:
    """Take off the (1) and (2) of a textbook's equations, which would be read as factors."""

    def bare(place: int, step: str) -> str:
        number = rf"(?:\({place}\)|{chr(ord('①') + place - 1)})"
        return re.sub(rf"^(?:{number}|{place}[.)] ) *|[ .…&]*{number}$", "", step)

    stripped = [bare(place, step) for place, step in enumerate(steps, start=1)]
    return stripped if stripped[0] != steps[0] and stripped[1] != steps[1] else steps


def _as_system(written: list[str], parsed: WrittenEquation) -> WrittenEquation:
    """Leave out the lines that only solve the system: all but the first of `x+3x=40; x=10`."""
    equations, asked = system_parts(parsed.expression)
    if not equations:
        return parsed
    if any(map(_RUN_TOGETHER.search, written)):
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


def _from_steps(written: list[str], problem: Problem, answer: Answer | None) -> WrittenEquation:
    steps: list[WrittenEquation] = []
    named: dict[str, str] = {}
    for place, step in enumerate(written, start=1):
        name, _, definition = step.partition("=")
        is_named = re.fullmatch(r"[A-Za-z]\w*\s*", name)
        body = definition if is_named else step
        body = re.sub(r"(?<![\w.])[A-Za-z]\w*", lambda word: named.get(word[0], word[0]), body)
        if _UNKNOWN_LETTER.search(body):
            raise EquationError("a step has an unknown")
        if re.search("[0-9] ?: ?[0-9].*=.*:|hh:mm", body):
            raise InexpressibleError("a step is a proportion or a time of day, not a sum")
        if unknowns_in((parsed := parse_equation(body)).expression):
            raise EquationError("a step has an unknown")
        steps += parsed.readings() if place < len(written) else [_as_asked(parsed, problem, answer)]
        if is_named and not parsed.remainder:
            value = evaluate(steps[-1].expression)
            named[name.strip()] = f"({value.numerator})" if value.denominator == 1 else f"({value})"
    return WrittenEquation(join_steps(steps, problem.values), steps[-1].result)


def _as_asked(
    equation: WrittenEquation, problem: Problem, answer: Answer | None
) -> WrittenEquation:
    """Only the answer says what `50/8=6 r2` asks for: 6, 7, 2, or both the 6 and the 2."""
    if not equation.remainder:
        return equation
    if kind_of(answer) == "remainder" if answer is not None else asks_for_several(problem):
        return WrittenEquation(in_form_of(Compound("remainder", ()), equation.expression))
    fitting = [reading for reading in equation.readings() if evaluate(reading.expression) == answer]
    if len(fitting) != 1:
        raise InexpressibleError("it does not say whether the quotient or the remainder is meant")
    return fitting[0]


def _from_proportion(
    terms: list[Fraction], problem: Problem, answer: Fraction | None
) -> WrittenEquation:
    """Solve `2:3=12:18` for the term that was asked for, which the text and the answer show."""
    first, second, third, fourth = terms
    if first * fourth != second * third or not all(terms):
        raise EquationError("its two ratios differ in value")
    is_reduced = third == (first / second).numerator  # 425:300=17:12
    asks_for_ratio = answer == first / second or (
        answer is None and is_reduced and {first, second} == set(problem.values)
    )
    if asks_for_ratio and {first, second} <= set(problem.values):
        return WrittenEquation(Operation("/", Number(first), Number(second)))
    asked = [
        place
        for place, term in enumerate(terms)
        if (term not in problem.values if answer is None else term == answer)
        and set(terms[:place] + terms[place + 1 :]) <= set(problem.values)
    ]
    if not asked:
        raise InexpressibleError("it is a proportion whose terms the text does not give")
    leaves: list[Expression] = [Number(term) for term in terms]
    leaves[asked[-1]] = Unknown("x")
    products = Operation("*", leaves[0], leaves[3]), Operation("*", leaves[1], leaves[2])
    return WrittenEquation(rearranged(equation := Operation("=", *products)) or equation)
