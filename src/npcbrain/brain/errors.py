"""Mistakes that a user can fix, and the wording that they share."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(ValueError):
    """Its message names the file, row or field, and the fix. Shown with no traceback."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """`a, b, c`, cut short after `most` names."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A closing sentence for a message about an unknown name."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {listing(names)}."


def require_known(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        raise UserError(f"There is no {what} {name!r}. {suggestion(name, known)}")


def explain_invalid(error: ValidationError) -> str:
    """The first fault that pydantic found, as `field.path: reason`."""
    fault = error.errors(include_url=False)[0]
    reason = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        reason = "there is no such field; check its spelling"
    place = ".".join(str(part) for part in fault["loc"])
    return f"{place}: {reason}" if place else reason


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {module}, which is not installed. "
            f'In the npcbrain folder, run: pip install ".[{extra}]"'
        ) from error
