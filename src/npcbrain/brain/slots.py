"""Where each memory lies in a character's array, and the stamp that tells whose array it is.

The first number is 0 while there is no past, and then the stamp: a checksum of what the slots
mean. The clock's last time follows, if there is a clock, and then each memory's slots. Those are
sorted by meaning, so the order of a task's lines does not count. The dice, if any, come last.

Brains of version 2 have the stamp 1, and the order of the task's lines. Every brain takes such an
array, and sorts it.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import MutableSequence, Sequence
from hashlib import sha256
from typing import Any

from npcbrain.brain.dice import MODULI
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.inputs import Input, Memory

UNSTAMPED = 1
_STAMPS = 999_998  # Six digits survive a float32, and a saved game that is printed with %g.


def _meanings(inputs: Sequence[Input], memory: Sequence[Memory]) -> list[str]:
    """For each memory, a text that holds neither its own name nor any place in the state."""
    texts = [json.dumps([spec.name, spec.values]) for spec in inputs]

    def spelled(node: Node) -> Any:
        if node.index is not None:
            return texts[node.index]
        if node.items:
            return [node.op, texts[node.items.length], *map(spelled, node.args)]
        return [node.op, *map(spelled, node.args)] if node.args else float(node.value or 0)

    for spec in memory:
        read = [spec.text, spec.values] if spec.op == "decided" else [*map(spelled, spec.args)]
        if spec.op in ("phase", "earlier"):  # A designer may tune when it moves.
            read = [spec.text, spec.values]
        text = json.dumps([spec.op, float(spec.length), read])
        texts.append(sha256(text.encode()).hexdigest())  # Nested texts would grow without bound.
    return texts[len(inputs) :]


class Slots:
    def __init__(
        self,
        inputs: Sequence[Input],
        memory: Sequence[Memory],
        clock: int | None,
        stamped: bool,
        scales: Sequence[int] = (),
        dice: bool = False,
    ) -> None:
        """`scales` are those of the integer mode, one for each value of the state."""
        first, order = 1 + (clock is not None), list(range(len(memory)))
        self.end = end = first + sum(spec.slots for spec in memory) if memory or dice else 0
        self.dice = slice(end, end + len(MODULI)) if dice else None
        self.size = self.dice.stop if self.dice else end
        self.stamp = UNSTAMPED
        if stamped and self.size:
            meanings = _meanings(inputs, memory)
            order.sort(key=meanings.__getitem__)
            facts: list[Any] = [meanings[index] for index in order]
            facts += [scales[len(inputs) + index] for index in order] if scales else []
            facts += [] if clock is None else [inputs[clock].name]
            self.stamp += 1 + zlib.crc32(json.dumps(facts).encode()) % _STAMPS

        self.places, at = [0] * len(memory), first  # of each memory's first slot
        for index in order:
            self.places[index], at = at, at + memory[index].slots
        # For each slot of an unstamped array, where it belongs.
        self.targets = list(range(first))
        for spec, at in zip(memory, self.places, strict=True):
            self.targets += range(at, at + spec.slots)
        self.targets += range(end, self.size)
        # No brain of version 2 had these, so no array of this one's needs sorting.
        self.is_later = dice or any(spec.op in ("phase", "lasting") for spec in memory)

    @property
    def swaps(self) -> tuple[int, ...]:
        """Swapping each slot in turn with this one sorts an unstamped array. Empty if it is so."""
        swaps: list[int] = []
        sources = sorted(range(len(self.targets)), key=self.targets.__getitem__)
        for at, source in enumerate(sources):
            while source < at:  # An earlier swap has moved it on.
                source = swaps[source]
            swaps.append(source)
        return tuple(swaps) if swaps != sorted(self.targets) and not self.is_later else ()

    def fit(self, kept: Sequence[float]) -> bool:
        return not self.size or kept[0] in (0, UNSTAMPED, self.stamp)

    def begin(self, kept: MutableSequence[Any]) -> bool:
        """Stamps an array for a moment, and gives whether it has no past that can be read."""
        if kept[0] == UNSTAMPED != self.stamp and not self.is_later:
            for target, value in zip(self.targets, list(kept), strict=True):
                kept[target] = value
        fresh = kept[0] not in (UNSTAMPED, self.stamp)
        kept[0] = self.stamp
        return fresh
