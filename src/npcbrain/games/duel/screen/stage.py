"""The field with its fighters, bullets and sparks."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from random import Random

import pygame
from pygame import Rect, Surface, draw

from npcbrain.games.duel import field, rules
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.rules import Event, Fighter
from npcbrain.games.duel.screen import sprites
from npcbrain.games.duel.screen.sprites import ACTION_COLOURS, FLOOR
from npcbrain.games.paint import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    NIGHT,
    RED,
    Colour,
    box,
    disc,
    glow,
    mix,
    point,
    text,
    text_width,
)

#: For each kind of event: how far ahead it shows, its sparks, their fan, and its flash's radius.
BURSTS = {
    "shot": (22, 6, 0.35, 12),
    "burst": (0, 26, math.pi, 40),
    "hurt": (0, 16, 0.8, 0),
    "stab": (44, 12, 1.5, 28),
    "refill": (0, 20, math.pi, 60),
}


@dataclass
class Spark:
    """A streak of light; with a `ring` it is a flash and a shock wave of that radius."""

    place: complex
    velocity: complex
    colour: Colour
    life: int  # ticks
    ring: int = 0
    age: int = 0


class Stage:
    def __init__(self) -> None:
        self.image = Surface((field.WIDTH, field.HEIGHT))
        self._sparks: list[Spark] = []
        self._random = Random(0)  # its own, so that drawing never changes a match

    def advance(self, events: list[Event]) -> None:
        """One tick of the effects."""
        for spark in self._sparks:
            spark.place += spark.velocity
            spark.velocity *= 0.9
            spark.age += 1
        self._sparks = [spark for spark in self._sparks if spark.age < spark.life]
        uniform = self._random.uniform
        for kind, place, direction, by_npc in events:
            ahead, count, fan, ring = BURSTS[kind]
            own = {
                "hurt": BLUE if by_npc else RED,
                "stab": ACTION_COLOURS["knife_attack"],
                "refill": GREEN,
            }
            colour, place = own.get(kind, AMBER if by_npc else BLUE), place + ahead * direction
            for _ in range(count):
                velocity = (direction or 1) * cmath.rect(uniform(2, 8), uniform(-fan, fan))
                self._sparks.append(Spark(place, velocity, colour, int(uniform(14, 32))))
            if ring:
                self._sparks.append(Spark(place, 0j, colour, 6 + ring // 3, ring))

    def draw(self, game: Duel) -> Surface:
        image, match = self.image, game.match
        image.blit(sprites.floor())
        if match.aimed and not match.winner:
            sight = mix(FLOOR, AMBER, 0.6 * match.aimed / rules.AIM_TICKS)
            draw.aaline(image, sight, point(match.npc.place), point(match.player.place))
        weapons = [name for name in ("gun", "knife") if getattr(match, name)]
        stabbing = game.action == "knife_attack"
        held, stowed, *_ = [*(weapons[::-1] if stabbing else weapons), None, None]
        thrust = max(match.npc.cooldown - rules.KNIFE_TICKS + 14, 0) if stabbing else 0
        reloading, cooling = match.reloaded / rules.RELOAD_TICKS, match.player.cooldown
        self._fighter(match.player, BLUE, cooling / rules.PLAYER_GUN_TICKS, "gun", None, 0)
        self._fighter(match.npc, RED, reloading, held, stowed, thrust)
        for bullet in [] if match.winner else match.bullets:
            colour = AMBER if bullet.by_npc else BLUE
            for step in range(12):
                tail = bullet.place - bullet.direction * 4.5 * step
                glow(image, tail, colour, 12 - step // 2, 1 - step / 12)
            glow(image, bullet.place, colour, 44, 0.5)
            disc(image, bullet.place, INK, rules.BULLET)
        for spark in self._sparks:
            self._spark(spark)
        if game.action and match.npc.health:
            self._label(match.npc.place, game.action, match.state.allows(game.action))
        return image

    def _fighter(
        self, fighter: Fighter, colour: Colour, timer: float, *kit: str | int | None
    ) -> None:
        """`timer` is a share, which is shown as dots around it."""
        angle = -math.degrees(cmath.phase(fighter.facing))
        body = pygame.transform.rotozoom(sprites.fighter(colour, *kit), angle, 0.5)
        if fighter.health:
            glow(self.image, fighter.place, colour, 90, 0.3)
            if fighter.shield // 4 % 2:
                body.fill((110, 110, 110), special_flags=pygame.BLEND_RGB_ADD)
            for dot in range(math.ceil(timer * 24)):
                place = fighter.place + cmath.rect(32, math.tau * (dot / 24 - 0.25))
                disc(self.image, place, mix(FLOOR, colour, 0.6), 1.6)
        else:
            body = pygame.transform.grayscale(body)
            body.set_alpha(120)
        self.image.blit(body, body.get_rect(center=point(fighter.place)))

    def _spark(self, spark: Spark) -> None:
        left = 1 - spark.age / spark.life
        colour = mix(FLOOR, spark.colour, left)
        if spark.ring:
            glow(self.image, spark.place, spark.colour, 2 * spark.ring, left)
            disc(self.image, spark.place, colour, spark.ring * (1.1 - left**2), 2)
        else:
            draw.aaline(
                self.image, colour, point(spark.place), point(spark.place - spark.velocity * 2.5)
            )
            disc(self.image, spark.place, colour, 0.8 + 1.4 * left)

    def _label(self, place: complex, action: str, possible: bool) -> None:
        words = action if possible else f"cannot {action}"
        rect = Rect(0, 0, text_width(words, 13) + 20, 22)
        rect.center = round(place.real), round(place.imag + (52 if place.imag < 70 else -52))
        rect.clamp_ip(self.image.get_rect())
        box(self.image, rect, ACTION_COLOURS[action], 11)
        text(self.image, words, 13, NIGHT, center=rect.center)
