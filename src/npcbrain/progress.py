"""The progress bar, on stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm

_LOG_PAUSE = 2.0  # seconds between two updates of a log file, and before the first


def progress_bar(
    label: str, items: Iterable[Any] | None = None, shown: bool = True, **options: Any
) -> tqdm[Any]:
    """Iterate over it, or enter it and call `update`. `options` are tqdm's, such as `total`.

    On a terminal it is wiped when it ends. A log file gets none for short work.
    """
    usual: dict[str, Any] = {"leave": False}
    if not sys.stderr.isatty():
        usual = {"mininterval": _LOG_PAUSE, "delay": _LOG_PAUSE}
    return tqdm(items, label, disable=not shown, miniters=0, **usual | options)
