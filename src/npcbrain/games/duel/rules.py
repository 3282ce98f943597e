"""The rules of one match. Nothing here draws, reads a clock or holds a brain.

The NPC's brain picks one of four actions. How the NPC then walks, aims and sidesteps is the same
for every brain, so that a difference in results comes from the decisions alone.
"""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from npcbrain.games.duel import field
from npcbrain.games.duel.field import BODY, heading, relative, unit

ACTIONS = ("shoot", "knife_attack", "reload", "flee")
Winner = Literal["npc", "player", "draw"]

TICKS_PER_SECOND = 60
MATCH_TICKS = 30 * TICKS_PER_SECOND
DECISION_TICKS = 12  # the NPC also decides at once when its state changes
PLAYER_HEALTH, NPC_HEALTH, FULL_AMMO = 3, 2, 2

# Speeds are in pixels per tick, and times in ticks.
PLAYER_SPEED, NPC_SPEED, CHARGE_SPEED, BULLET_SPEED = 2.8, 3.1, 4.2, 8.0
PLAYER_GUN_TICKS, NPC_GUN_TICKS, KNIFE_TICKS = 78, 18, 36
AIM_TICKS, RELOAD_TICKS, SHIELD_TICKS = 20, 18, 36
BULLET = 4.0  # its radius
KNIFE_REACH = 2 * BODY + 14  # from centre to centre
# The chance to see a given bullet coming, and so to sidestep it. A person needs no such help.
NPC_ALERTNESS, SCRIPTED_ALERTNESS = 0.8, 0.4


class State(NamedTuple):
    """What the NPC of the built-in table knows."""

    health: int
    knife: int
    gun: int
    ammo: int

    def allows(self, action: str) -> bool:
        return {
            "shoot": bool(self.gun and self.ammo > 0),
            "knife_attack": bool(self.knife),
            "reload": bool(self.gun and self.ammo == 0),
            "flee": True,
        }[action]


SIGNALS = (*State._fields, "distance", "player_health")  # what a brain may take as inputs


class Controls(NamedTuple):
    """The player's hands in one tick. The gun aims itself at the NPC."""

    move: complex = 0j
    fire: bool = False


class Event(NamedTuple):
    kind: Literal["shot", "burst", "stab", "hurt", "refill"]
    place: complex
    direction: complex
    by_npc: bool


@dataclass
class Fighter:
    place: complex
    health: int
    facing: complex
    velocity: complex = 0j
    cooldown: int = 0  # until its weapon is ready
    shield: int = 0  # until it can be hurt again


@dataclass
class Bullet:
    place: complex
    direction: complex
    by_npc: bool
    noticed: bool


class Match:
    """The NPC starts with a random kit, so that play reaches every living state."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        left, right = (float(y) for y in random.uniform(200, 400, 2))
        self.player = Fighter(complex(110, left), PLAYER_HEALTH, 1, cooldown=PLAYER_GUN_TICKS // 2)
        self.npc = Fighter(complex(field.WIDTH - 150, right), NPC_HEALTH, -1)
        self.knife, self.gun, self.ammo = (int(n) for n in random.integers([2, 2, FULL_AMMO + 1]))
        self.bullets: list[Bullet] = []
        self.events: list[Event] = []  # of the last tick
        self.ticks = 0
        self.aimed = self.reloaded = 0  # ticks spent on each so far
        self.decision_due = True

    @property
    def state(self) -> State:
        return State(self.npc.health, self.knife, self.gun, self.ammo)

    @property
    def signals(self) -> dict[str, float]:
        """The value of each of `SIGNALS`. The distance is in metres."""
        distance = round(abs(self.npc.place - self.player.place) / field.METRE, 1)
        return dict(zip(SIGNALS, (*self.state, distance, self.player.health), strict=True))

    @property
    def winner(self) -> Winner | None:
        """None while the match goes on."""
        if self.npc.health and self.player.health:
            return "draw" if self.ticks >= MATCH_TICKS else None
        return "npc" if self.npc.health else "player" if self.player.health else "draw"

    def tick(self, controls: Controls, action: str) -> None:
        """An NPC that is told to do the impossible stands still."""
        before = self.state
        self.events = []
        self.ticks += 1
        for fighter in (self.player, self.npc):
            fighter.cooldown = max(fighter.cooldown - 1, 0)
            fighter.shield = max(fighter.shield - 1, 0)
        self._move_player(controls)
        self._move_npc(action if before.allows(action) else None)
        self.bullets = [bullet for bullet in self.bullets if self._fly(bullet)]
        self.decision_due = self.ticks % DECISION_TICKS == 0 or self.state != before

    def sidestep(self, fighter: Fighter) -> complex:
        """The direction out of the path of a bullet that it has noticed, or 0."""
        for bullet in self.bullets:
            if bullet.noticed and bullet.by_npc != (fighter is self.npc):
                seen = relative(fighter.place - bullet.place, bullet.direction)
                if 0 < seen.real < 200 and abs(seen.imag) < BODY + BULLET + 10:
                    return bullet.direction * (1j if seen.imag > 0 else -1j)
        return 0j

    def _move_player(self, controls: Controls) -> None:
        player = self.player
        self._walk(player, unit(controls.move) * PLAYER_SPEED)
        player.facing = unit(self.npc.place - player.place) or player.facing
        if controls.fire and not player.cooldown:
            self._fire(player, self.npc, PLAYER_GUN_TICKS)

    def _move_npc(self, action: str | None) -> None:
        npc, target = self.npc, self.player.place
        if action != "shoot":
            self.aimed = 0
        if action != "reload":
            self.reloaded = 0
        if action is None:
            npc.velocity = 0j
            return
        if action == "shoot":
            step = self._shoot()
        elif action == "knife_attack":
            step = self._stab()
        elif action == "reload":
            step = self._reload()
        else:
            step = field.escape(npc.place, target) * NPC_SPEED
        if dodge := self.sidestep(npc):
            step = unit(3 * dodge + unit(step)) * CHARGE_SPEED
        self._walk(npc, step)
        look = target - npc.place if action in ("shoot", "knife_attack") else step
        npc.facing = unit(npc.facing + 0.35 * unit(look))

    def _shoot(self) -> complex:
        npc, target = self.npc, self.player.place
        if field.pillar_between(npc.place, target, BULLET) or abs(target - npc.place) > 480:
            self.aimed = 0
            return heading(npc.place, target) * NPC_SPEED
        if not npc.cooldown:
            self.aimed += 1
        if self.aimed >= AIM_TICKS:
            self._fire(npc, self.player, NPC_GUN_TICKS)
            self.ammo -= 1
            self.aimed = 0
        return 0j

    def _stab(self) -> complex:
        npc, player = self.npc, self.player
        if abs(player.place - npc.place) > KNIFE_REACH:
            # It runs slower after a stab, which is the player's chance to get away.
            return heading(npc.place, player.place) * CHARGE_SPEED * (0.5 if npc.cooldown else 1)
        if not npc.cooldown and not player.shield:
            npc.cooldown = KNIFE_TICKS
            direction = unit(player.place - npc.place)
            self.events.append(Event("stab", npc.place, direction, True))
            self._hurt(player, direction)
        return 0j

    def _reload(self) -> complex:
        if abs(self.npc.place - field.SUPPLY) > field.SUPPLY_REACH:
            return heading(self.npc.place, field.SUPPLY) * CHARGE_SPEED
        self.reloaded += 1
        if self.reloaded >= RELOAD_TICKS:
            self.ammo, self.reloaded = FULL_AMMO, 0
            self.events.append(Event("refill", field.SUPPLY, 0j, True))
        return 0j

    def _walk(self, fighter: Fighter, step: complex) -> None:
        other = self.player if fighter is self.npc else self.npc
        place = fighter.place + step
        if abs(place - other.place) < 2 * BODY:
            place = other.place + unit(place - other.place) * 2 * BODY
        place = field.standing_room(place)
        fighter.velocity, fighter.place = place - fighter.place, place

    def _fire(self, shooter: Fighter, target: Fighter, cooldown: int) -> None:
        flight = abs(target.place - shooter.place) / BULLET_SPEED
        lead = target.velocity * flight * self.random.random()
        spread = cmath.rect(1, self.random.normal(0, 0.025))
        direction = (unit(target.place + lead - shooter.place) or shooter.facing) * spread
        by_npc, muzzle = shooter is self.npc, shooter.place + direction * BODY
        noticed = self.random.random() < (SCRIPTED_ALERTNESS if by_npc else NPC_ALERTNESS)
        self.bullets.append(Bullet(muzzle, direction, by_npc, noticed))
        self.events.append(Event("shot", muzzle, direction, by_npc))
        shooter.cooldown = cooldown

    def _fly(self, bullet: Bullet) -> bool:
        """False once it has burst."""
        bullet.place += bullet.direction * BULLET_SPEED
        target = self.player if bullet.by_npc else self.npc
        if abs(bullet.place - target.place) < BODY + BULLET:
            self._hurt(target, bullet.direction)
        elif field.inside(bullet.place) == bullet.place and all(
            abs(bullet.place - pillar) > field.PILLAR for pillar in field.PILLARS
        ):
            return True
        self.events.append(Event("burst", bullet.place, bullet.direction, bullet.by_npc))
        return False

    def _hurt(self, fighter: Fighter, direction: complex) -> None:
        if not fighter.shield:
            fighter.health -= 1
            fighter.shield = SHIELD_TICKS
            self.events.append(Event("hurt", fighter.place, direction, fighter is self.player))
