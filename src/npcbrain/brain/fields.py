"""The value types of a brain's record."""

from collections.abc import Sequence
from ctypes import c_float
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from npcbrain.brain.limits import MAX_NAME_LENGTH

FLOAT32_MAX = 3.4028235e38

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
# Stands for the float32 nearest to it.
Number = Annotated[float, Field(ge=-FLOAT32_MAX, le=FLOAT32_MAX, allow_inf_nan=False)]

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

BOOLEAN_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Part(BaseModel):
    """Immutable, and strict about unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Extended(Part):
    """A part with fields that version 1 of the format lacks. They are written only where used."""

    later: ClassVar[tuple[str, ...]] = ()

    @property
    def later_fields(self) -> list[str]:
        """Those that are used."""
        fields = type(self).model_fields
        return [name for name in self.later if getattr(self, name) != fields[name].default]

    @model_serializer(mode="wrap")
    def _leave_out(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = set(self.later) - set(self.later_fields)
        return {name: value for name, value in serialize(self).items() if name not in unused}


def float32(value: float) -> float:
    """The nearest float32, as a Python float."""
    return c_float(value).value


def shortest(value: float | np.floating) -> float:
    """The shortest decimal that reads back as the same float32."""
    return float(str(np.float32(value)))


def fold(name: str) -> str:
    """What is left of a name when letter case and spacing do not count."""
    return " ".join(name.split()).lower()


def require_distinct(names: list[str] | tuple[str, ...], what: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"the {what} {name!r} appears twice")
        seen.add(name)


def find_name(name: str, names: list[str] | tuple[str, ...]) -> int | None:
    """The index of an exact match, or else of the only match in another letter case."""
    if name in names:
        return names.index(name)
    matches = [index for index, other in enumerate(names) if fold(other) == fold(name)]
    return matches[0] if len(matches) == 1 else None


def find_index(text: str, names: Sequence[str]) -> int | None:
    """The index that a text spells out. Where the names are numbers, 2 means the name "2"."""
    if text.strip().isdecimal() and not are_numbered(names) and int(text) < len(names):
        return int(text)
    return None


def are_numbered(names: Sequence[str]) -> bool:
    return any(name.lstrip("-").isdigit() for name in names)
