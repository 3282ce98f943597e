"""Stacked frames as a brain's memory, so that the game passes only the present one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Derived, Input, Memory
from npcbrain.brain.record import Record
from npcbrain.importing.pairing import Column


def frame_name(name: str, age: int) -> str:
    return f"{name} {age} ago" if age else name


def with_frames(record: Record, columns: Sequence[Column], starts: Mapping[str, float]) -> Record:
    """Before the episode, a number is as in `starts` or else 0, and a category has no value."""
    oldest = sorted((each for each in columns if each.age), key=lambda each: each.age)
    if not oldest:
        return record
    scope, specs = Scope.of(record), {spec.name: spec for spec in record.values}
    scope.closed = False
    zero, one = _number(0), _number(1)
    time = scope.remember("held(0 < 1)", "held", (_node("<", zero, one),))
    begun, first = (_node("flag", _node(op, time, zero)) for op in (">", "<="))
    scope.memory = [
        spec.model_copy(update={"max": spec.max or 1}) if spec.op == "held" else spec
        for spec in scope.memory
    ]

    for name, column in {each.name: each for each in oldest}.items():
        spec, now = specs[name], scope.find(name)
        assert now
        start = starts.get(name, 0.0) if column.code is None else UNKNOWN_CATEGORY
        about = _like(spec, start, column.code is not None)
        # `prev` starts with the first value, so the latest of the earlier frames is worked out.
        known = len(scope.memory)
        frame = _node("*", scope.remember(f"prev({name})", "prev", (now,)), begun)
        if len(scope.memory) > known:
            scope.memory[-1] = scope.memory[-1].model_copy(
                update={"min": spec.min, "max": spec.max}
            )
        if start:
            frame = _node("+", frame, _node("*", _number(start), first))
        text = f"prev({name}), or {start:g} at first"
        scope.derived.append(Derived(name=frame_name(name, 1), text=text, tree=frame, **about))
        for age in range(2, column.age + 1):
            called, text = frame_name(name, age), f"prev({frame_name(name, age - 1)})"
            scope.memory.append(Memory(name=called, text=text, op="prev", args=(frame,), **about))
            frame = Node(op="input", index=len(scope.state) - 1)
    return record.model_copy(update={"memory": (*scope.memory,), "derived": (*scope.derived,)})


def _like(spec: Input, start: float, one_hot: bool) -> dict[str, Any]:
    about = spec.model_dump(include={"type", "min", "max", "declared", "values"})
    about["optional"] = spec.optional
    if one_hot:
        return about
    kind = "float" if spec.type == "float" or start % 1 else "int"
    return about | {
        "type": kind,
        "values": (),
        "min": min(spec.min, start),
        "max": max(spec.max, start),
    }


def _number(value: float) -> Node:
    return Node(op="number", value=value)


def _node(op: Any, *args: Node) -> Node:
    return Node(op=op, args=args)
