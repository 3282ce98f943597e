"""What one kind of character observes and does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.envs.spaces import Controls, Observations

Seen = tuple[Any, Mapping[str, Any]]  # an observation and its info


class Kind:
    """`inputs` and `head` describe it as a brain's do. The `metadata` may give `input_names`,
    `optional_inputs` and `action_names`; and `field_names` by list, and `picks`: for each key of
    an action that is an item's index, the name of its list."""

    def __init__(self, game: str, spaces: tuple[Any, Any], metadata: Mapping[str, Any]) -> None:
        self.game, self.seen = game, Observations(spaces[0])
        self.says: Mapping[str, Any] = {}  # fields of a task, where the user's has none
        self.controls = Controls(spaces[1], metadata.get("action_names"))
        self.picks: Mapping[str, str] = metadata.get("picks", {})
        self.head = self.controls.named if self.picks else self.controls.head
        names = metadata.get("input_names") or [""] * len(self.seen.inputs)
        usual = self.seen.names if self.seen.lists else (f"x{n}" for n in range(len(names)))
        names = [name or own for name, own in zip_longest(names, usual)]
        if not len(names) == len(set(names)) == len(self.seen.inputs):
            raise UserError(f"{game} needs {len(self.seen.inputs)} different `input_names`.")
        optional = metadata.get("optional_inputs", ())
        self.inputs = tuple(
            spec.model_copy(update={"name": name, "optional": name in optional})
            for spec, name in zip(self.seen.inputs, names, strict=True)
        )
        self.fields: dict[Items, list[Input]] = {}
        for items, item in self.seen.lists.items():
            owner = names[items.length]
            called = metadata.get("field_names", {}).get(owner) or item.names
            if not len(called) == len(set(called)) == items.size:
                raise UserError(f"{game} needs {items.size} different `field_names` for {owner}.")
            self.fields[items] = [
                spec.model_copy(update={"name": own, "optional": f"{owner}.{own}" in optional})
                for spec, own in zip(item.inputs, called, strict=True)
            ]
        self._observes_mask = any(keys[:1] == ("action_mask",) for keys, _ in self.seen.parts)

    def _retype(self, change: Callable[[Input, str], Input]) -> None:
        """Of each input and each field of a list, which comes with its list's name."""
        self.inputs = tuple(change(spec, "") for spec in self.inputs)
        for items, own in self.fields.items():
            own[:] = [change(spec, self.inputs[items.length].name) for spec in own]

    def observe(self, seen: Sequence[Seen]) -> tuple[Floats, Flags | None]:
        """[rows, inputs], and [rows, outputs] if the game gives a mask."""
        observations, infos = zip(*seen, strict=True)
        rows = self._rows(observations)
        given = [e.get("action_mask") for e in (observations if self._observes_mask else infos)]
        if all(flags is None for flags in given):
            return rows, None
        return rows, self.controls.masks(given)

    def _rows(self, observations: Sequence[Any]) -> Floats:
        try:
            return self.seen.rows(observations)
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(
                f"An observation of {self.game} does not fit its observation_space: {error}."
            ) from None

    def actions(self, results: Doubles) -> list[Any]:
        """[rows, results] → each as the game takes it."""
        return self.controls.actions(results)

    def at_random(self, inputs: Floats, mask: Flags | None, dice: np.random.Generator) -> Doubles:
        """[rows, results]: any decisions that the mask allows."""
        lengths = {self.inputs[items.length].name: items.length for items in self.fields}
        allowed = np.ones((len(inputs), self.head.units), bool) if mask is None else mask.copy()
        parts = []
        for name, head, own, _ in sections(self.head):
            if name in self.picks:  # Its first output is for no item.
                items = inputs[:, [lengths[self.picks[name]]]]
                allowed[:, own] = np.arange(head.units) <= items
            parts.append(head.sample(np.zeros(allowed[:, own].shape), allowed[:, own], dice))
        return np.column_stack(parts).astype(np.float64)
