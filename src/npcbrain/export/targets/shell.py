"""What the shells share: literals, wrapping, and the filling of a template."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import (
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    StrictUndefined,
    pass_context,
)
from jinja2.runtime import Context

from npcbrain.brain.fields import float32
from npcbrain.brain.quantized.form import ONE
from npcbrain.brain.quantized.rules import ABSENT
from npcbrain.export import names
from npcbrain.export.build import Build
from npcbrain.export.origin import MARK

WIDTH = 100


def width(build: Build) -> int:
    """Of a line. A table is read down the page, so its rows get more room."""
    return 120 if build.record.rows else WIDTH


def short(value: float) -> str:
    """The shortest literal that reads back as the same float32; it has a point or an exponent."""
    return f"{value:.1f}" if abs(value) < 2**24 and value % 1 == 0 else str(np.float32(value))


def exact(value: float) -> str:
    """A float32 as a literal that reads back as the same value in a language of doubles."""
    return repr(float32(value))


def is_short(value: float) -> bool:
    """Whether the two literals above mean the same, as for 2 or 0.25 and not for 0.1."""
    return float(short(value)) == float32(value)


def fill(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def wrapped(items: Iterable[object], indent: str = "    ", spare: int = 0) -> str:
    """Indented lines of items, each followed by a comma."""
    lines, line = [], ""
    room = WIDTH - spare - len(indent.expandtabs(4))
    for item in items:
        text = f"{item},"
        if line and len(line) + 1 + len(text) > room:
            lines.append(line)
            line = ""
        line = f"{line} {text}" if line else text
    return "\n".join(indent + line for line in [*lines, line])


@pass_context
def _hanging(context: Context, items: Iterable[object], head: str, tail: str = "}") -> str:
    """A list that begins in the line of its `head`, and ends in that of its last item."""
    first, *others = [*items] or [""]
    indent = head[: -len(head.lstrip())] + "    "
    lines = wrapped(
        [f"{head.lstrip()}{first}", *others], indent, len(tail) + WIDTH - context["width"]
    )
    return lines[4:-1] + tail


@pass_context
def _prose(context: Context, text: str, prefix: str) -> str:
    """Paragraphs as comment lines. An indented paragraph is code, and keeps its lines."""
    lines: list[str] = []
    for paragraph in re.split(r"\n\n+", text.strip("\n")):
        if paragraph.startswith(" "):
            lines += paragraph.split("\n")
        else:
            lines += textwrap.wrap(
                paragraph, context["width"] - len(prefix), break_on_hyphens=False
            )
        lines.append("")
    return "\n".join((prefix + line).rstrip() for line in lines[:-1]) + "\n"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        bytecode_cache=FileSystemBytecodeCache(pattern="npcbrain-shell-%s.cache"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": names.comment,
        "wrapped": wrapped,
        "hanging": _hanging,
        "prose": _prose,
        "each": lambda items, spell: map(spell, items),
    }
    environment.globals |= {"MARK": MARK, "ONE": ONE, "WHOLE_ABSENT": ABSENT}
    return environment
