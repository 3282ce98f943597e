"""Where numba keeps what it has compiled."""

from contextlib import suppress
from typing import Any

from jinja2 import FileSystemBytecodeCache
from numba import config


def cached(kernel: Any) -> Any:
    """In place of `cache=True`, which fails at import in a read-only install with no home."""
    try:
        kernel.enable_caching()
    except RuntimeError:
        # The cache holds pickles, so it needs a temporary folder that only this user can write.
        # Jinja keeps one. Without that too, the kernel is compiled in each run.
        with suppress(RuntimeError, OSError):
            config.CACHE_DIR = FileSystemBytecodeCache().directory  # type: ignore[attr-defined]
            kernel.enable_caching()
    return kernel
