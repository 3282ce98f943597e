"""Bringing back the weights with which a character has learned in a game."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.record import Record
from npcbrain.export.net import Net
from npcbrain.export.table import VERSION, Table, with_layers


def import_weights(file: Path, brain: Brain) -> Record:
    """`brain` is the one that was exported. Learning changes its layers and nothing else."""
    table = Table(Net(brain.record), stamped=True)
    own, size = table.numbers(), file.stat().st_size
    other = f"{file} is not of the brain {brain.path or brain.name}"
    fix = "Name the run that the game's export was made from."
    if size != own.nbytes:
        raise UserError(
            f"{other}: it has {size:,} bytes, where that brain's {len(own):,} numbers take "
            f"{own.nbytes:,} as little-endian float32. {fix}"
        )
    numbers = np.fromfile(file, "<f4")
    if numbers[-1] == own[-1] and numbers[-2] > VERSION:
        raise UserError(f"{file} comes from a newer npcbrain's export. Upgrade npcbrain.")
    if (numbers[-2:] != own[-2:]).any():
        raise UserError(f"{other}: its names or layers differ, or it is damaged. {fix}")
    if not np.isfinite(numbers).all():
        raise UserError(
            f"{file} holds a NaN or an infinity. Take an earlier save, and lower the rate."
        )
    fixed = slice(brain.record.weight_count, None)
    if not np.allclose(numbers[fixed], own[fixed], rtol=1e-6, atol=0):
        raise UserError(f"{other}: its inputs' ranges or scales are of another training. {fix}")
    return with_layers(brain.record, numbers)
