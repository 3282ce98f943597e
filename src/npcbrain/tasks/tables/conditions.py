"""A designer's cell that stands for many values: `*`, `>2`, `1..3` or `orc/troll`."""

from __future__ import annotations

import re
from typing import NamedTuple

from npcbrain.brain.fields import BOOLEAN_WORDS, fold

ANY = "*"
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "=": "==", "=<": "<=", "=>": ">="}
_SIGN = "<=|>=|==|!=|<>|=<|=>|[<>=≤≥≠]"
_AMOUNT = r"([-+−]?(?:[0-9]+(?:[.,][0-9]+)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?) ?([%‰°]|[^\W\d_]*)"
_COMPARISON = re.compile(rf"({_SIGN})? ?{_AMOUNT}")
_RANGE = re.compile(rf"{_AMOUNT} ?(?:\.\.\.?|…) ?{_AMOUNT}")


class Bound(NamedTuple):
    op: str
    number: float
    unit: str = ""


def alternatives(word: str) -> list[str]:
    return [part.strip() for part in word.split("/")]


def bounds(word: str) -> list[Bound] | None:
    """What a number must meet, for a number, a flag, a comparison or a range."""
    text = fold(word)
    if text in BOOLEAN_WORDS:
        return [Bound("==", BOOLEAN_WORDS[text])]
    if found := _COMPARISON.fullmatch(text):
        return [Bound(_SIGNS.get(found[1], found[1] or "=="), _number(found[2]), found[3])]
    if found := _RANGE.fullmatch(text):
        low, high = _number(found[1]), _number(found[3])
        return [Bound(">=", low, found[2] or found[4]), Bound("<=", high, found[4] or found[2])]
    return None


def _number(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def is_condition(word: str) -> bool:
    """Whether it is `*`, or has a comparison or a range. Alternatives alone may be a name."""
    if word == ANY or len(word) > 200:
        return word == ANY
    parts = list(map(bounds, alternatives(word)))
    return all(parts) and any(bound.op != "==" for part in parts for bound in part or ())
