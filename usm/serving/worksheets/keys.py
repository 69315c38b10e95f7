"""Finds the answer keys of a worksheet: after each problem, or in a list at its end."""

import re

_NUMBER = r"[-−]?[$€£¥]?[0-9][0-9.,/:]*(?<![.,])[%¢]?"
_UNIT = r"(?: ?(?!marks?\b|points?\b|pts?\b|分[)）])(?:[a-z²³/]{1,12}|[\u4e00-\u9fff]{1,3}))"
VALUE = re.compile(rf"{_NUMBER}(?:(?:,? | ?[rR] ?|……){_NUMBER})?{_UNIT}{{0,2}}")
STATED_KEY = re.compile(
    r"(?:^|(?<=[\n\t.?!。？！．])|(?<=  )) ?(?P<bracket>[(\[（])?\**"
    r"(?:(?i:(?:correct |final )?answer|ans|key|solution)|答案?|解)\**(?: ?[:：=]| [-–] |(?<=ns)\.)"
    r"|(?<=\n)A:(?![\s\S]*\nB)"  # as in "Q: ... A: ...", where it is no option
)
_BARE_KEY = re.compile(
    r"(?:(?<=[?？])\s{0,9}(?:[-–] |[=,;|→]|->|=>)? ?"
    r"|(?<=[.。．])(?:[\n\t]|(?= ?[(\[（] ?[-$0-9])) ?"
    rf"|(?<=[0-9)] =) ?|(?<=[0-9)]=))(?:({VALUE.pattern})|[(\[（] ?({VALUE.pattern}) ?[)\]）])\Z"
)
_ENTRY = re.compile(r"(?<![^\s,;，；])[(（]?(?:Q|#)?([0-9]{1,4}[a-h]?)(?:[.:]\s|\.?[)）、．])")
_LIST_HEADING = re.compile(
    r"(?im)(?<=\n)[#* ]*(?:(?:answer key|answers|solutions|参考答案)\** ?(?:[:：]|$)"
    rf"|(?:key|答案) ?[:：]?(?=\s*(?:{_ENTRY.pattern}|1[.)、．])\s*\S))\**"
)


def split_key(text: str) -> tuple[str, str]:
    """Return one problem without its key, and the key. A blank to fill in is no key."""
    if (stated := STATED_KEY.search(text)) and stated.start():
        key = text[stated.end() :].strip("_*… \t\n")
        key = key.rstrip(")]）") if stated["bracket"] else key
        is_blank = "___" in text[stated.end() :] and not re.search("[0-9]", key)
        return text[: stated.start()].strip(), "" if is_blank else key
    bare = _BARE_KEY.search(text, max(0, len(text) - 80))
    # The 7 of "x + 3 = 7" belongs to the problem.
    if bare and not (text[bare.start() - 1] == "=" and re.search(r"[^\W\d]|[_?□]", text)):
        return text[: bare.start()].strip(), bare[1] or bare[2]
    return text, ""


def split_key_list(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the text before the list of keys, and each key with its number, which may be empty."""
    last_question = max(text.rfind("?"), text.rfind("？"), 0)
    if not (heading := _LIST_HEADING.search(text, last_question)):
        return text, []
    before, *entries = _ENTRY.split(text[heading.end() :].strip())
    keys = [("", key) for key in re.split(r"[\n;；，]|, ", before)]
    keys += zip(entries[::2], entries[1::2], strict=True)
    listed = [(number, key.strip(",;，； \t\n")) for number, key in keys]
    return text[: heading.start()], [(number, key) for number, key in listed if key]
