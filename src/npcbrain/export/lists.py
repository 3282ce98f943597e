"""A build's lists and picks: where they lie in its arrays, and what a shell calls them."""

from __future__ import annotations

from dataclasses import dataclass

from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.export import names
from npcbrain.export.net import Dense

# Of C, C++ and Rust, and what their headers define.
_KEYWORDS = """abstract alignas alignof and as asm assert async auto await become bitand bitor bool
box break case catch char class compl concept const consteval constexpr continue crate decltype
default delete do double dyn else enum errno explicit export extern false final float fn for friend
gen goto if impl in inline int let linux long loop macro match mod move mut mutable namespace new
noexcept not nullptr operator or override priv private protected pub public ref register requires
restrict return self short signed sizeof static struct super switch template this throw trait true
try type typedef typeid typename typeof union unix unsafe unsigned unsized use using virtual void
volatile where while xor yield"""


@dataclass(frozen=True)
class ListPart:
    number: int
    name: str
    word: str  # for identifiers, in lower case
    items: Items
    fields: list[Input]
    specs: range  # its fields among `Build.specs`
    opening: list[Dense]  # at most one, on the features that all its items share
    layers: list[Dense]  # for each item; none if the net does not see it
    pooled: int  # where its pooled keys start among the values
    keys: int  # where its items' keys are kept for a pick, or -1

    @property
    def members(self) -> list[str]:
        """Of a struct, one for each field."""
        words = (names.snake(spec.name).lower() for spec in self.fields)
        plain = (f"field_{word}" if word[0].isdigit() else word for word in words)
        return names.distinct(f"{word}_" if word in _KEYWORDS.split() else word for word in plain)


@dataclass(frozen=True)
class PickPart:
    number: int
    name: str
    items: Items
    first: int  # among the outputs
    result: int
    query: int = -1  # where its query starts among the last sums; -1 for a pick by a rule
    keys: int = -1
    step: int = 1  # in integer mode, as is the next
    divisor: int = 1
