"""Old module paths that keep working after a move. docs/api.md lists those that are promised."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

#: Old path → new path. A package takes its modules along, unless they have entries of their own.
MOVED: dict[str, str] = {
    "npcbrain.brain.rules": "npcbrain.brain.expressions.tree",
    "npcbrain.brain.rule_parser": "npcbrain.brain.expressions.parser",
    "npcbrain.brain.integer_form": "npcbrain.brain.quantized.form",
    "npcbrain.brain.integer_rules": "npcbrain.brain.quantized.rules",
    "npcbrain.tasks.cells": "npcbrain.tasks.tables.cells",
    "npcbrain.tasks.header": "npcbrain.tasks.tables.header",
    "npcbrain.tasks.sheet": "npcbrain.tasks.tables.sheet",
    "npcbrain.tasks.table": "npcbrain.tasks.tables.table",
    "npcbrain.tasks.values": "npcbrain.tasks.tables.values",
    "npcbrain.tasks.writing": "npcbrain.tasks.tables.writing",
    "npcbrain.tasks.states": "npcbrain.tasks.tables.states",
    "npcbrain.bot.referee": "npcbrain.bot.rules.referee",
    "npcbrain.bot.law": "npcbrain.bot.rules.law",
    "npcbrain.bot.signals": "npcbrain.bot.perception.signals",
    "npcbrain.bot.memory": "npcbrain.bot.perception.memory",
    "npcbrain.bot.encounter": "npcbrain.bot.perception.encounter",
    "npcbrain.bot.odds": "npcbrain.bot.perception.odds",
    "npcbrain.bot.growth": "npcbrain.bot.perception.growth",
    "npcbrain.bot.centre": "npcbrain.bot.policy.centre",
    "npcbrain.bot.doctrine": "npcbrain.bot.policy.doctrine",
    "npcbrain.bot.exploring": "npcbrain.bot.policy.exploring",
    "npcbrain.bot.judgement": "npcbrain.bot.policy.judgement",
    "npcbrain.bot.learned": "npcbrain.bot.policy.learned",
    "npcbrain.bot.scripted": "npcbrain.bot.policy.scripted",
    "npcbrain.bot.tactics": "npcbrain.bot.policy.tactics",
}


def submodule(package: str, name: str) -> ModuleType:
    """A package's `__getattr__`, so that `npcbrain.old.name` needs no import of its own."""
    path = f"{package}.{name}"
    try:
        if not name.startswith("_"):
            return import_module(path)
    except ModuleNotFoundError as error:
        if error.name not in (path, _new_path(path)):
            raise
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def _new_path(path: str) -> str | None:
    old = max((old for old in MOVED if f"{path}.".startswith(f"{old}.")), key=len, default=None)
    return old and MOVED[old] + path.removeprefix(old)


class _AliasLoader(SourceFileLoader):
    """Its `path` is the new module's name. importlib.abc's `Loader` would slow every start."""

    def exec_module(self, module: ModuleType) -> None:
        # The import system hands out what it finds here afterwards, so both paths are one module.
        sys.modules[self.name] = import_module(self.path)


class _ParentLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(submodule, self.name)
        super().exec_module(module)


class Finder:
    """Answers for the old paths, and for the packages that they lay in."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if new := _new_path(name):
            return ModuleSpec(name, _AliasLoader(name, new))
        if any(old.startswith(f"{name}.") for old in MOVED):
            spec = PathFinder.find_spec(name, path)
            if spec and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _ParentLoader(name, spec.loader.path)
                return spec
        return None
