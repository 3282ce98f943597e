"""What a reader is told in advance."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Hints:
    """What a task or a brain knows about its tables."""

    columns: Sequence[str] = ()  # replaces the header
    known: Collection[str] = ()  # names to expect in the header
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None  # of a text file that has no byte-order mark
    labels: Collection[str] = ()  # actions and categories' values: never a note, or cut off
    verbatim: Collection[str] = ()  # columns to leave as they stand: categories and ignored ones
