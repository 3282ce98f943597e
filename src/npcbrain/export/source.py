"""What the source emitters share: how a language spells things, and the filling of a template."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

from npcbrain.brain import integer, integer_form, learning
from npcbrain.brain.fields import float32
from npcbrain.brain.integer_rules import Term
from npcbrain.brain.rules import ARITHMETIC, COMPARISONS, Node
from npcbrain.export import MARK, names, table
from npcbrain.export.plan import Plan

_WIDTH = 100


def short(value: float) -> str:
    """The shortest literal that reads back as the same float32; it has a point or an exponent."""
    return str(np.float32(value))


def exact(value: float) -> str:
    """A float32 as a literal that reads back as the same value in a language of doubles."""
    return repr(float32(value))


def is_short(value: float) -> bool:
    """Whether the two literals above mean the same, as for 2 or 0.25 and not for 0.1."""
    return float(short(value)) == float32(value)


@dataclass(frozen=True)
class Language:
    """Fields that hold `{}` are patterns for `str.format`."""

    string: Callable[[str], str]
    real: Callable[[float], str]  # a float32 in a table
    constant: Callable[[float], str]  # a float32 in a rule, where it must be exact
    input: Callable[[int], str]
    rounded: str  # a result of arithmetic as a float32
    clamped: str  # value, low, high
    and_: str = "&&"
    or_: str = "||"
    not_: str = "!"
    unequal: str = "{} != {}"
    equal: str = "{} == {}"

    def condition(self, node: Node | Term) -> str:
        """A rule's tree as an expression. Brackets go round all but the outermost operation."""
        whole = isinstance(node, Term)
        if node.index is not None:
            text, limit = self.input(node.index), node.value
            return text if limit is None else self.clamped.format(text, -limit, limit)
        if node.value is not None:
            return str(node.value) if whole else self.constant(node.value)
        if not node.args:
            return node.op
        parts = [self._operand(arg, node.op, whole) for arg in node.args]
        if node.op == "not":
            return self.not_ + parts[0]
        if node.op in ("==", "!="):
            return (self.equal if node.op == "==" else self.unequal).format(*parts)
        text = f" { {'and': self.and_, 'or': self.or_}.get(node.op, node.op) } ".join(parts)
        return self.rounded.format(text) if node.op in ARITHMETIC and not whole else text

    def _operand(self, node: Node | Term, parent: str, whole: bool) -> str:
        text = self.condition(node)
        if not node.args:
            return f"({text})" if text.startswith("-") and parent in ARITHMETIC else text
        if node.op in ARITHMETIC:
            bare = parent in COMPARISONS or (not whole and self.rounded != "{}")
        else:
            bare = node.op in COMPARISONS and parent != "not"
        return text if bare else f"({text})"


def fill(template: str, plan: Plan, language: Language, **more: Any) -> str:
    def number(value: float) -> str:
        return str(int(value)) if plan.integer else language.real(value)

    context = {
        "p": plan,
        "number": number,
        "string": language.string,
        "condition": language.condition,
    }
    return _environment().get_template(template).render(context | more)


def wrapped(items: Iterable[object], indent: str = "    ") -> str:
    """Indented lines of items, each followed by a comma."""
    lines, line = [], ""
    room = _WIDTH - len(indent.expandtabs(4))
    for item in items:
        text = f"{item},"
        if line and len(line) + 1 + len(text) > room:
            lines.append(line)
            line = ""
        line = f"{line} {text}" if line else text
    return "\n".join(indent + line for line in [*lines, line])


def _prose(text: str, prefix: str) -> str:
    """Paragraphs as comment lines. An indented paragraph is code, and keeps its lines."""
    lines: list[str] = []
    for paragraph in re.split(r"\n\n+", text.strip("\n")):
        if paragraph.startswith(" "):
            lines += paragraph.split("\n")
        else:
            lines += textwrap.wrap(paragraph, _WIDTH - len(prefix), break_on_hyphens=False)
        lines.append("")
    return "\n".join((prefix + line).rstrip() for line in lines[:-1]) + "\n"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        bytecode_cache=FileSystemBytecodeCache(pattern="npcbrain-%s.cache"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": names.comment,
        "wrapped": wrapped,
        "prose": _prose,
        "each": lambda items, spell: map(spell, items),
    }
    environment.globals |= {
        "MARK": MARK,
        "ONE": integer_form.ONE,
        "TAIL": integer.TAIL,
        "TAIL_STEP": integer.TAIL_STEP,
        "TAIL_END": integer.TAIL_END,
        "MAX_TEMPERATURE": integer.MAX_TEMPERATURE,
        "GLVQ_EPSILON": learning.GLVQ_EPSILON,
        "TABLE_VERSION": table.VERSION,
    }
    return environment
