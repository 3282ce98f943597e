"""The grammar of a designer's cell, which takes in the simple unary tests of DMN.

cell  = any | "not" ["("] tests [")"] | tests
tests = test {("/" | "," | "|" | "or") test}
test  = ("[" | "(" | "]") end ".." end ("]" | ")" | "[") | end ".." end
      | number ("-" | "to") number | number "+" | bound {["and" | "&"] bound} | value
bound = sign end

An end is a number, or an expression in the language of rules. Here it stays text.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import BOOLEAN_WORDS, fold

ANY, OPEN = "*", "?"
DASHES = ("-", "–", "—")
ANY_WORDS = (ANY, *DASHES, "any", "else", "otherwise")
UNIT = (
    r"[%‰$€£¥]|°[cf]?|m/s|km/h|[mck]?m|in|ft|yd|mi|px|m?s|secs?|min|h|k?g|lbs?|[mk]ph|deg|rad"
    r"|[hmx]p|hz|fps|f|米|秒"
    r"|(?:meter|metre|second|minute|degree|pixel|tile|cell|square|unit|frame|tick|turn)s?"
)
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "=": "==", "=<": "<=", "=>": ">=", "!": "!="}
_SIGN = "<=|>=|==|!=|<>|=<|=>|[<>=≤≥≠!]"
_NUMBER = r"[-+−]?(?:\d+(?:[ _'’]\d{3})*(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_AMOUNT = rf"[$€£¥]?{_NUMBER}(?: ?(?:{UNIT}))?"
_DOTS = r" ?(?:\.\.\.?|…) ?"
_SPAN = re.compile(rf"({_AMOUNT}) ?(?:[-–—~]|to) ?({_AMOUNT})|({_AMOUNT}) ?\+", re.IGNORECASE)
_CALL = r"(?<=\w)\((?:[^()]|\([^()]*\))*\)"
_FEEL = r"\w+\(.*\?.*\)|\? ?[<>=!].*"  # DMN's full language, where ? is the input
_SEPARATOR = re.compile(
    rf'"[^"]*"|`[^`]*`|{_CALL}|(?<=[0-9 ])(?:m/s|km/h)\b|([/,]|\|\|?| or )', re.IGNORECASE
)
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
DATE = re.compile(
    r"(?:\d\d?([-/.])\d\d?\1(?:19|20)\d\d|\d{4}([-/.])\d\d?\2\d\d?)(?:[ T][\d:.]+)?"
    r"|0\d([-/.])\d\d\3\d\d|\d\d([-/.])0\d\4\d\d|\d\d?/\d\d?/2[6-9]"
    rf"|\d\d?[-. /]+{_MONTH}(?:[-. /]+\d+)?|{_MONTH}[-. /]+\d\d?|\d+月\d+日",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    rf"(?:\*|not ?\(.+\)|{_FEEL}|(?:.*[/,|] ?)?(?:{_SIGN}) ?{_AMOUNT}(?:(?: ?[/,|&]| and | or ).*)?"
    rf"|[\[(\]]? ?{_AMOUNT}(?:,\d+)?{_DOTS}{_AMOUNT}(?: ?[\])\[/,|].*)?)",
    re.IGNORECASE,
)
_RESEMBLES = re.compile(
    rf"(?:[<>≤≥≠]|[=!][<>=]|=)+ ?[-+(.`]?\w[^>]*(?<!=)|[<>!]="
    rf"|(?:\x22[^\x22]*\x22,? ?){{2,}}|.*\w{_DOTS}\w.*|\d+{_DOTS}|{_DOTS}\d+"
)


class Bound(NamedTuple):
    op: str  # "" for a value that stands alone
    end: str


class Tests(NamedTuple):
    """It holds where all bounds of any of its ways do. With no ways, it holds everywhere."""

    ways: list[list[Bound]]
    negated: bool = False


def is_condition(word: str) -> bool:
    """Whether it is `*`, or plainly has a comparison with a number or a range."""
    return len(word) <= 200 and bool(_CONDITION.fullmatch(word))


def resembles_condition(word: str) -> bool:
    """Whether it may be one, or one with a slip in it. It may also be a label, as `20-29` may."""
    if len(word) > 200:
        return False
    said = fold(word) in ANY_WORDS and word not in DASHES
    return said or any(form.fullmatch(word) for form in (_CONDITION, _RESEMBLES, _SPAN))


@lru_cache(4096)
def amount(end: str) -> tuple[float, str] | None:
    """The number and the unit that it spells."""
    if fold(end) in BOOLEAN_WORDS:
        return BOOLEAN_WORDS[fold(end)], ""
    found = re.fullmatch(rf"([$€£¥]?)({_NUMBER}) ?({UNIT})?", end, re.IGNORECASE)
    if not found or found[3] == "M":  # which may be millions
        return None
    number, unit = re.sub("[ _'’]", "", found[2]), unit_name(found[1] + (found[3] or ""))
    return float(number.replace("−", "-")), "" if unit == "f" else unit  # 1.5f is C's


def unit_name(text: str) -> str:
    """Letter case and a plural's s do not count."""
    return re.sub(r"^([a-z]{3,})s$", r"\1", text.lower())


def unquoted(end: str) -> str:
    return end[1:-1] if len(end) > 2 and end[0] == end[-1] in "\"'" else end


def alternatives(text: str) -> list[str]:
    """The parts, each but the last followed by its separator."""
    parts, start = [], 0
    for found in _SEPARATOR.finditer(text):
        if found[1]:
            parts += [text[start : found.start()].strip(), found[1]]
            start = found.end()
    return [*parts, text[start:].strip()]


@lru_cache(4096)
def parse(cell: str) -> Tests:
    """Every comma in it parts two tests. Raises `UserError` with what is wrong with it."""
    if fold(cell) in ANY_WORDS:
        return Tests([])
    if fold(cell) == "present":
        return Tests([[Bound("!=", "absent")]])
    if re.fullmatch(_FEEL, cell):
        raise UserError("has a ? for its input. Write only the comparison, as in <26.")
    negation = re.fullmatch(r"not ?\((.*)\)|not (.*)", cell, re.IGNORECASE)
    first, *rest = alternatives(negation[1] or negation[2] or "" if negation else cell)
    ways = [_test(first)]
    for separator, part in zip(rest[::2], rest[1::2], strict=True):
        way, (op, end) = _test(part), ways[-1][-1]
        if separator == "/" and op[:1] in ("<", ">") and not way[0].op and not amount(end):
            ways[-1][-1] = Bound(op, f"{end}/{part}")  # <max_hp/2
        else:
            ways.append(way)
    ops = [bound.op for way in ways for bound in way]
    if ops[0] == "!=" and ops[1:] and not any(ops[1:]):  # !=orc/troll is neither of them
        return Tests([[Bound("==", ways[0][0].end)], *ways[1:]], not negation)
    return Tests(ways, bool(negation))


def _test(text: str) -> list[Bound]:
    if text.startswith('"') and unquoted(text) != text:
        return [Bound("", text)]
    if span := _SPAN.fullmatch(text):
        return [Bound(">=", span[3])] if span[3] else _range(">=", span[1], span[2], "<=")
    if found := re.fullmatch(rf"([\[(\]]) ?(.*?){_DOTS}(.*?) ?([\])\[])", text):
        ops = ">=" if found[1] == "[" else ">", "<=" if found[4] == "]" else "<"
        return _range(ops[0], found[2], found[3], ops[1])
    if len(ends := re.split(_DOTS, text, maxsplit=1)) > 1 and not re.match(_SIGN, text):
        return _range(">=", ends[0], ends[1], "<=")
    if fold(text) in ("", "?", *ANY_WORDS):
        raise UserError("lacks a value. Write * alone for any value.")
    if not re.match(_SIGN, text) or re.fullmatch(r"<\w+>", text):
        return [Bound("", text)]
    bounds = []
    for part in re.split(rf"(?: and |&&?| )\s*(?={_SIGN})", text, flags=re.IGNORECASE):
        sign = re.match(_SIGN, part)
        if not sign or not (end := part[sign.end() :].strip()) or re.match(_SIGN, end):
            raise UserError("needs a number or a name after one sign, as in >=2. Mend the cell.")
        bounds.append(Bound(_SIGNS.get(sign[0], sign[0]), end))
    return bounds


def _range(above: str, low: str, high: str, below: str) -> list[Bound]:
    if not (low and high):
        raise UserError("is a range that lacks an end. Write both, or a comparison such as >=1.")
    if (first := amount(low)) and (last := amount(high)):
        if first[0] > last[0] or (first[0] == last[0] and (above, below) != (">=", "<=")):
            raise UserError("is an empty range. Put its lower end first.")
        # 2..3 m has one unit for both.
        low, high = (low if first[1] else low + last[1]), (high if last[1] else high + first[1])
    return [Bound(above, low), Bound(below, high)]
