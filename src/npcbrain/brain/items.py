"""Where a list lies in a state.

A list is one input, its length. Its items follow the game's other inputs, field after field, in
room for `max` of them. What stands in that room past the length means nothing.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field

from npcbrain.brain.fields import Flags, Part
from npcbrain.brain.limits import MAX_ITEMS


class Items(Part):
    """A rule reads an item's field at its place in the first item."""

    length: int = Field(ge=0)  # the place of the list's own input
    first: int = Field(ge=0)  # the place of the first item's first field
    size: int = Field(ge=1)  # fields of an item
    max: int = Field(ge=1, le=MAX_ITEMS)

    @property
    def fields(self) -> range:
        return range(self.first, self.first + self.size)

    @property
    def room(self) -> slice:
        return slice(self.first, self.first + self.size * self.max)

    def present(self, states: Any) -> Flags:
        """[rows, state] → [rows, max]."""
        return np.asarray(states[:, [self.length]] >= np.arange(1, self.max + 1))

    def of(self, states: Any) -> Any:
        """[rows, state] → [rows, max, size]."""
        return states[:, self.room].reshape(len(states), self.max, self.size)

    def column(self, states: Any, place: int) -> Any:
        """[max, rows] for one of its fields, and [rows] for any other place."""
        if place in self.fields:
            return self.of(states)[:, :, place - self.first].T
        return states[:, place]

    def spread(self, lengths: Any, fields: Any) -> Any:
        """From a row for each item [all items, size] to each state's room [rows, max × size]."""
        lengths = lengths.astype(np.int64)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        numbers = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        room, fits = np.zeros((len(lengths), self.max, self.size), fields.dtype), numbers < self.max
        room[rows[fits], numbers[fits]] = fields[fits]
        return room.reshape(len(lengths), self.max * self.size)

    def cleared(self, states: Any, filler: Any = 0) -> Any:
        """A copy in which each field of an item that is not there is the `filler`."""
        states, own = (
            states.copy(),
            np.where(self.present(states)[..., None], self.of(states), filler),
        )
        states[:, self.room] = own.reshape(len(states), self.max * self.size)
        return states
