"""The terms in which routines are written. A routine is never run: `reader.py` reads it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from npcbrain.export.program.tree import Expr, Type, typed

if TYPE_CHECKING:
    from npcbrain.export.build import Build
    from npcbrain.export.program import Dialect

_F = TypeVar("_F", bound=Callable[..., Any])
Index = int
ROUTINES: dict[Callable[..., Any], bool] = {}  # whether each is inlined

# The reader fills these in.
_LATER: Any = None
b: Build = _LATER  # the brain and the mode
dialect: Dialect = _LATER  # what the language needs
s = _LATER  # the variables and constants of `variables.py`
w = inputs = memory = results = currents = targets = _LATER  # the arrays that the caller lends
dense = unrolled = separately = _LATER  # methods of `Program`
authored = _LATER  # the task's own rules and values, from `authored.py`


def routine(function: _F) -> _F:
    """It becomes a function in each export, unless the printer has a native of that name."""
    ROUTINES[function] = False
    return function


def inlined(function: _F) -> _F:
    """One expression, or statements with no `return`. It is written out wherever it is called."""
    ROUTINES[function] = True
    return function


def _native(name: str, kind: Type) -> Callable[..., Any]:
    return lambda *args: Expr("native", kind, tuple(map(typed, args)), name)


# What each printer spells in its own way.
is_nan, is_finite = _native("is_nan", "bool"), _native("is_finite", "bool")
number, whole = _native("number", "number"), _native("whole", "count")  # conversions
allows = _native("allows", "bool")  # (mask, index): the caller's mask, which may be absent
is_index = _native("is_index", "bool")  # (index, count): whether it lies within
unpredictable = _native("unpredictable", "bool")  # a condition that a processor would guess badly
rounded, exact = _native("rounded", "number"), _native("exact", "number")  # to 32 bits, for rules
# These are worked out in doubles, where the language has them. `fading` is 1 - 0.5^(x / y).
sqrt, hypot, sin, cos, atan2, fading = (
    _native(name, "number") for name in ("sqrt", "hypot", "sin", "cos", "atan2", "fading")
)
