"""The styles' numbers, as league.yaml holds them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from npcbrain.brain.errors import UserError, explain_invalid, suggestion
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.league.styles import STYLES
from npcbrain.games.arena.rulebook import DATA, LEAGUE, read_yaml

Numbers = dict[str, dict[str, float]]  # by style and name
_FILE = TypeAdapter(dict[str, dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]]])


def load_numbers(folder: Path | None = None) -> Numbers:
    """The shipped numbers, with those of the folder's league.yaml in their place."""
    numbers = {name: dict(style.NUMBERS) for name, style in STYLES.items()}
    for path in (place / f"{LEAGUE}.yaml" for place in (DATA, folder) if place):
        try:
            given = _FILE.validate_python(read_yaml(path)) if path.exists() else {}
        except ValidationError as error:
            raise UserError(f"{path}: {explain_invalid(error)}") from error
        for style, own in given.items():
            if style not in numbers:
                raise UserError(
                    f"{path}: there is no style {style!r}. {suggestion(style, numbers)}"
                )
            for name in own.keys() - numbers[style].keys():
                raise UserError(
                    f"{path}: {style} has no {name!r}. {suggestion(name, numbers[style])}"
                )
            numbers[style] |= own
    return numbers


def save_numbers(numbers: Numbers, path: Path) -> None:
    note = (
        "# Tuned by `npcbrain arena tune --style all`. league/squad.py and styles.py read them.\n"
    )
    text = yaml.safe_dump(numbers, sort_keys=False, default_flow_style=None, width=100)
    write_atomically(path, note + text)
