"""Keeps Python's garbage collector off the libraries' objects, which all live to the end."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


def spare_the_collector() -> None:
    """For a process that is ours. A short command is mostly imports, so collecting their objects
    early or at exit would cost a fifth of its time for nothing."""
    gc.set_threshold(100_000)
    _skip_the_last_collection()


@contextmanager
def lasting_imports() -> Iterator[None]:
    """torch and Lightning make a million objects, which would be scanned again and again."""
    _skip_the_last_collection()  # A sweep's worker process has not passed through `main`.
    gc.disable()
    # torch would import Triton for its own compiler, which is not used here.
    hidden = sys.modules.setdefault("triton", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["triton"]
        gc.freeze()
        gc.enable()


@cache
def _skip_the_last_collection() -> None:
    """Once, and before the libraries load, so that it runs after the libraries' own handlers."""
    atexit.register(_at_exit)


def _at_exit() -> None:
    """An extension made with nanobind, such as Triton, would list frozen objects as leaks."""
    if any(metaclass.__module__ == "nanobind" for metaclass in type.__subclasses__(type)):
        gc.unfreeze()
    else:
        gc.freeze()
