"""Teach a game character by example, inspect it, and ship it as one source file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from npcbrain.brain.brain import Brain
    from npcbrain.brain.character import Character
    from npcbrain.brain.decision import Decision
    from npcbrain.brain.errors import UserError
    from npcbrain.cli.config import train

__all__ = ["Brain", "Character", "Decision", "UserError", "train"]

_HOMES = {
    "Brain": "brain.brain",
    "Character": "brain.character",
    "Decision": "brain.decision",
    "UserError": "brain.errors",
    "train": "cli.config",
}


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that `npcbrain --help` does not wait for NumPy and pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"npcbrain.{_HOMES[name]}"), name)
