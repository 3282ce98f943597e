"""Lists as a game holds them, to and from the flat state that `items.py` describes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name, shortest
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record


def flattened(record: Record, state: Any) -> Any:
    """A mapping or a sequence with each list spelled out. One that is flat already stays so."""
    given = record.given
    if not isinstance(state, Mapping):
        if len(state) not in (len(given), len(given) + len(record.memory)) or all(
            isinstance(state[each.items.length], Real) for each in record.lists
        ):
            return state
        state = dict(zip([spec.name for spec in (*given, *record.memory)], state, strict=False))
    flat, keys = dict(state), list(map(str, state))
    for items in (each.items for each in record.lists):
        name, fields = given[items.length].name, record.fields_of(items)
        if (index := find_name(name, keys)) is None:
            raise UserError(f"{record.name} also needs the list {name}, which may be empty.")
        names, own = [spec.name for spec in record.inputs[items.room]], flat.pop(keys[index])
        if isinstance(own, Real) and set(names) <= flat.keys():
            flat[name] = own
            continue
        if isinstance(own, str) or not isinstance(own, Sequence | np.ndarray):
            raise UserError(f"The input {name!r} needs a list of items, not {own!r:.60}.")
        values = [x for item in own[: items.max] for x in _values(item, fields, name)]
        rest = [spec.values[0] if spec.values else 0 for spec in fields] * items.max
        flat |= {name: len(own), **dict(zip(names, values + rest, strict=False))}
    names = [spec.name for spec in record.state]
    return {name: flat.pop(name) for name in names if name in flat} | flat


def _values(item: Any, fields: Sequence[Input], owner: str) -> list[Any]:
    """A game's objects carry more than a brain reads, so further keys are passed over."""
    names = [spec.name for spec in fields]
    if not isinstance(item, Mapping):
        values = list(item) if isinstance(item, list | tuple | np.ndarray) else [item]
        if len(values) != len(fields):
            raise UserError(f"An item of {owner!r} needs {listing(names)}, not {item!r:.60}.")
        return values
    if not all(name in item for name in names):
        item = dict(_leaves(item))
        keys = list(item)
        item = {name: item[keys[n]] for name in names if (n := find_name(name, keys)) is not None}
        if missing := [x.name for x in fields if x.name not in item and not x.optional]:
            raise UserError(f"An item of {owner!r} also needs a value for {listing(missing)}.")
    return [item.get(name) for name in names]


def _leaves(value: Any, name: str = "") -> list[tuple[str, Any]]:
    """By the names that a table gives them, such as `pos.x`."""
    if not isinstance(value, Mapping | list | tuple):
        return [(name[1:], value)]
    parts = value.items() if isinstance(value, Mapping) else enumerate(value)
    return [leaf for key, part in parts for leaf in _leaves(part, f"{name}.{key}")]


def described(record: Record, state: Any) -> dict[str, Any]:
    """A raw state by name and as a person reads it, which `Brain.decide` takes."""
    numbers = np.asarray(state).tolist()
    pairs = zip(record.state, numbers, strict=False)
    named: dict[str, Any] = {spec.name: shown(spec, x) for spec, x in pairs if spec.item is None}
    for items in (each.items for each in record.lists):
        fields, row = record.fields_of(items), np.array([numbers])
        named[record.inputs[items.length].name] = [
            {spec.name: shown(spec, x) for spec, x in zip(fields, item, strict=True)}
            for item in items.of(row)[items.present(row)].tolist()
        ]
    return named


def general_name(spec: Input) -> str:
    """`enemies.distance` for the field of any item."""
    return spec.name.replace(f".{spec.item}.", ".", 1)


def shown(spec: Input, raw: float) -> Any:
    """Ready for JSON, which has no NaN or infinity: those become text."""
    value = spec.display(raw)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def value_text(value: Any) -> str:
    """With every digit that its float32 has. A list is written as a command takes it."""
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name}: {value_text(own)}' for name, own in value.items())}}}"
    return str(shortest(value)).removesuffix(".0") if isinstance(value, float) else str(value)
