"""The values that a brain knows: the game's inputs, what it remembers, and what it derives."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import (
    BOOLEAN_WORDS,
    Extended,
    Name,
    Number,
    are_numbered,
    find_index,
    find_name,
    float32,
    fold,
    require_distinct,
    shortest,
)
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_RULE_LENGTH, MAX_STEPS

UNKNOWN_CATEGORY = -1.0
NEVER, NEVER_WORD = float32(1e38), "never"  # what `since` reads before its condition has held
ABSENT_WORDS = ("", "absent", "nan", "nil", "null", "none")
InputType = Literal["bool", "int", "float", "category"]


class Input(Extended):
    """A number gives one feature: `(clamp(x, min, max) - offset) * factor`.

    A category is passed as its index (so `min` is 0 and `max` the last index) and gives one
    feature per value: 1 for its own, 0 for the others. Any other number gives all zeros.

    Flags of ±1 follow: if it is optional, whether it is present; and for each of its steps, whether
    the clamped number is at least that. While it is absent, its other features are 0.

    A field of a list's item is an input too. Its features go to that list's own net.
    """

    later: ClassVar[tuple[str, ...]] = ("optional", "net", "steps", "item")

    name: Name
    type: InputType
    min: Number
    max: Number
    declared: bool = True  # False when the range or the values are only those seen in training
    offset: Number = 0.0
    factor: Number = 1.0
    values: tuple[Name, ...] = Field(default=(), max_length=MAX_CATEGORIES)
    optional: bool = False  # NaN means that it is absent
    net: bool = True  # False hides it from the net, so that it gives no feature
    steps: tuple[Number, ...] = Field(default=(), max_length=MAX_STEPS)
    item: int | None = None  # the number of the item that it is a field of

    @model_validator(mode="after")
    def _check(self) -> Input:
        if self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        if (self.type == "category") != bool(self.values):
            raise ValueError("a category needs values, and no other type has them")
        if self.values and (self.min, self.max) != (0, len(self.values) - 1):
            raise ValueError("a category's range must be that of its indices")
        if (self.values and self.steps) or any(a >= b for a, b in pairwise(self.steps)):
            raise ValueError("only a number has steps, and they must rise")
        require_distinct(self.values, "value")
        return self

    @property
    def width(self) -> int:
        """How many features it gives to the brain's own layers."""
        if not self.net or self.item is not None:
            return 0
        return (len(self.values) or 1) + self.optional + len(self.steps)

    @property
    def feature_names(self) -> list[str]:
        names = [f"{self.name} is {value}" for value in self.values] or [self.name]
        if self.optional:
            names.append(f"{self.name} is present")
        names += [f"{self.name} >= {cut:g}" for cut in self.steps]
        return names if self.width else []

    @property
    def bounded(self) -> bool:
        """Whether a value past its range counts as out of range."""
        return self.net or self.declared

    @property
    def is_timer(self) -> bool:
        return False

    @property
    def is_copy(self) -> bool:
        return False

    @property
    def original(self) -> str:
        """Its name, or for a fine copy that of the value which it shows."""
        return self.name

    def raw(self, value: Any) -> float:
        """The number that stands for a value as a person gives it: 2, True, "yes" or "sword"."""
        if self.optional and (value is None or value != value or self._means_absent(value)):
            return math.nan
        if self.values:
            numbered = are_numbered(self.values) and value is not None and value == value
            if isinstance(value, str) or numbered:
                text = value if isinstance(value, str) else f"{value:.15g}"
                index = find_name(text, self.values)
                index = find_index(text, self.values) if index is None else index
                return UNKNOWN_CATEGORY if index is None else float(index)
        if isinstance(value, str) and fold(value) in BOOLEAN_WORDS:
            return BOOLEAN_WORDS[fold(value)]
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            wanted = "true or false" if self.type == "bool" else "a number"
            raise UserError(f"The input {self.name!r} needs {wanted}, not {value!r}.") from None

    def _means_absent(self, value: Any) -> bool:
        worded = isinstance(value, str) and fold(value) in ABSENT_WORDS
        return worded and find_name(value, self.values) is None

    def display(self, raw: float) -> str | int | float:
        """The reverse of `raw`: a category's name, or a number in its shortest form."""
        if self.optional and raw != raw:
            return "absent"
        whole = float(raw).is_integer() and abs(raw) < 1e15
        if self.values and whole and 0 <= raw < len(self.values):
            return self.values[int(raw)]
        return int(raw) if whole else shortest(raw)


class Memory(Input):
    """Something that a character remembers. What it reads now is a further value of the state.

    prev     the number `args[0]` as it was `length` moments ago; with less of a past, at the first
    change   that number, less what it was a moment ago
    smooth   its average, in which a moment counts half after `length`; it skips absent moments
    last     what it was when it was last present and the condition `args[1]`, if any, held
    since    the time since the condition `args[0]` held: 0 if it does, `NEVER` if it never has
    held     the time since that condition began to hold: 0 in that moment, and while it does not
    decided  the number `result` of the previous decision, or `first`
    lasting  whether an action goes on: the condition `args[0]` (it was the previous decision, and
             nothing ends it) holds, and has covered less time than `length`. Then it counts anew
    phase    a category that starts at 0. In each moment it takes the first of its `moves` that
             leads away from its value, and whose condition among `args` holds
    earlier  what the phase called `text` was in the moment before, or 0
    """

    later = (*Input.later, "moves")

    text: str = Field(max_length=MAX_RULE_LENGTH)
    op: Literal[
        "prev",
        "change",
        "smooth",
        "last",
        "since",
        "held",
        "decided",
        "lasting",
        "phase",
        "earlier",
    ]
    args: tuple[Node, ...] = ()  # They read the inputs and earlier memories.
    length: Number = Field(default=1.0, gt=0)
    result: int = Field(default=0, ge=0)
    first: Number = 0.0
    moves: tuple[tuple[int, int], ...] = ()  # from one value to another

    @model_validator(mode="after")
    def _check_arguments(self) -> Memory:
        forms = {"since": [[True]], "held": [[True]], "last": [[False], [False, True]]}
        forms |= {"decided": [[]], "earlier": [[]], "lasting": [[True]]}
        wanted = (forms | {"phase": [[True] * len(self.moves)]}).get(self.op, [[False]])
        if any(value not in range(len(self.values)) for move in self.moves for value in move):
            raise ValueError(f"{self.name!r} moves to or from a value that it does not have")
        counted = self.op != "prev" or float(self.length).is_integer()
        if [arg.is_condition for arg in self.args] not in wanted or not counted:
            raise ValueError(f"{self.op!r} has the wrong arguments")
        return self

    def raw(self, value: Any) -> float:
        word = fold(value) if isinstance(value, str) else None
        if self.op == "since" and word == NEVER_WORD:
            return NEVER
        return super().raw(value)

    def display(self, raw: float) -> str | int | float:
        if self.op == "since" and raw >= NEVER:
            return NEVER_WORD
        if self.values and raw < 0 and not self.optional and "none" not in map(fold, self.values):
            return "none"
        return super().display(raw)

    @property
    def is_timer(self) -> bool:
        return self.op in ("since", "held")

    @property
    def slots(self) -> int:
        """How many numbers it keeps."""
        return int(self.length) if self.op == "prev" else 1


class Derived(Input):
    """A number that is worked out from the state.

    A *fine copy* shows the net another value again, clamped to a narrow window of its range.
    """

    later = (*Input.later, "copy_of")

    text: str = Field(max_length=MAX_RULE_LENGTH)
    tree: Node
    copy_of: Name | None = None

    @model_validator(mode="after")
    def _check_tree(self) -> Derived:
        if self.tree.is_condition:
            raise ValueError("a derived value must be a number")
        return self

    @property
    def is_copy(self) -> bool:
        return self.copy_of is not None

    @property
    def original(self) -> str:
        return self.copy_of or self.name
