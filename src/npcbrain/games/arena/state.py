"""The layout of the arena's arrays.

Every field is a float64, so that an array of units is also a plain table for the referee, and so
that a match is the same on every machine: the step uses only + - * / and the square root.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.rulebook import Numbers

Records = np.ndarray[Any, Any]
Record = Any  # one element, whose fields the compiled code reads as attributes

TICK = 0.25  # seconds
BEAT = 4  # ticks between two thoughts of a bot

HERO, BUILDING, BEAST, CREEP = 0, 1, 2, 3  # roles; the units lie in this order
NEUTRAL = 2  # the beasts' side
NOBODY = -1
DRAW, PLAYING = 2, -1  # in place of the winning side


def _fields(names: str, kind: type = np.float64) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for name in names.split()])


UNIT = _fields(
    # What every scan reads comes first, to share a cache line.
    "alive side role x y seen exposed z "
    "id kind lane in_forest facing_x facing_y next_x next_y home_x home_y "
    "health max_health damage rate reach speed armour pierce splash chill lifesteal regen siege "
    # Times at which a state ends, or at which something happens next.
    "ready_at revealed_until provoked_until stunned_until dazed_until respawn_at lurked_until "
    "moved_at slowed_by daze_due foe target waypoint incoming bounty besiegers attack shields "
    "order order_target order_x order_y order_began order_timer order_size dealt completion ended "
    "gold earned experience level skill_points kills deaths allied_creeps enemy_creeps "
    "plain_health health_bonus plain_damage damage_bonus haste rank_1 rank_2 rank_3 rank_4 rank_5 "
    "base_health base_attack skill_health skill_attack item_health item_attack"
)
WAVE = _fields("side lane x y size")
NUMBERS = _fields(" ".join(Numbers.model_fields))
# A staged fight has no waves, and the fall of a side's last hero ends it.
CLOCK = _fields("tick dice winner first_beast first_creep staged", np.int64)


def as_table(records: Records) -> Doubles:
    """The same memory as [rows, fields]."""
    return records.view(np.float64).reshape(-1, records.itemsize // 8)
