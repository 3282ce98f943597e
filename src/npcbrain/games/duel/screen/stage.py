"""The field with its fighters, bullets and sparks."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from random import Random

import pygame
from pygame import Rect, Surface, draw

from npcbrain.games.duel import field, rules
from npcbrain.games.duel.game import Game
from npcbrain.games.duel.rules import Event, Fighter
from npcbrain.games.duel.screen import sprites
from npcbrain.games.duel.screen.paint import (
    ACTION_COLOURS,
    INK,
    NIGHT,
    NPC,
    PLAYER,
    Colour,
    box,
    glow,
    mix,
    point,
    text,
    text_width,
)

FLOOR: Colour = (38, 47, 70)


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
        for event in events:
            colour = ACTION_COLOURS["shoot"] if event.by_npc else PLAYER
            if event.kind == "shot":
                self._burst(
                    event.place + event.direction * 22, event.direction, colour, 6, 0.35, 12
                )
            elif event.kind == "burst":
                self._burst(event.place, -event.direction, colour, 26, math.pi, 40)
            elif event.kind == "hurt":
                self._burst(event.place, event.direction, PLAYER if event.by_npc else NPC, 16, 0.8)
            elif event.kind == "stab":
                tip = event.place + event.direction * 44
                self._burst(tip, event.direction, ACTION_COLOURS["knife_attack"], 12, 1.5, 28)
            else:
                self._burst(event.place, 1, ACTION_COLOURS["reload"], 20, math.pi, 60)

    def _burst(
        self, place: complex, toward: complex, colour: Colour, count: int, fan: float, ring: int = 0
    ) -> None:
        uniform = self._random.uniform
        for _ in range(count):
            velocity = toward * cmath.rect(uniform(2, 8), uniform(-fan, fan))
            self._sparks.append(Spark(place, velocity, colour, int(uniform(14, 32))))
        if ring:
            self._sparks.append(Spark(place, 0j, colour, 6 + ring // 3, ring))

    def draw(self, game: Game) -> Surface:
        image, match = self.image, game.match
        image.blit(sprites.floor())
        for spark in (spark for spark in self._sparks if spark.ring):
            glow(image, spark.place, spark.colour, 2 * spark.ring, 1 - spark.age / spark.life)
        if match.aimed and not match.winner:
            self._sight_line(match.npc.place, match.player.place, match.aimed / rules.AIM_TICKS)
        weapons = ["gun"] * match.gun + ["knife"] * match.knife
        stabbing = game.action == "knife_attack"
        held, stowed, *_ = [*(weapons[::-1] if stabbing else weapons), None, None]
        thrust = max(match.npc.cooldown - rules.KNIFE_TICKS + 14, 0) if stabbing else 0
        self._fighter(match.player, PLAYER, sprites.fighter(PLAYER, "gun", None))
        self._fighter(match.npc, NPC, sprites.fighter(NPC, held, stowed, thrust))
        self._ring(match.player, PLAYER, match.player.cooldown / rules.PLAYER_GUN_TICKS)
        self._ring(match.npc, ACTION_COLOURS["reload"], match.reloaded / rules.RELOAD_TICKS)
        for bullet in [] if match.winner else match.bullets:
            colour = ACTION_COLOURS["shoot"] if bullet.by_npc else PLAYER
            for step in range(12):
                tail = bullet.place - bullet.direction * 4.5 * step
                glow(image, tail, colour, 12 - step // 2, 1 - step / 12)
            glow(image, bullet.place, colour, 44, 0.5)
            draw.aacircle(image, INK, point(bullet.place), rules.BULLET)
        for spark in self._sparks:
            self._spark(spark)
        if game.action and match.npc.health:
            self._label(match.npc.place, game.action, match.state.allows(game.action))
        return image

    def _fighter(self, fighter: Fighter, colour: Colour, sprite: Surface) -> None:
        centre = point(fighter.place)
        body = pygame.transform.rotozoom(sprite, -math.degrees(cmath.phase(fighter.facing)), 0.5)
        if fighter.health:
            glow(self.image, fighter.place, colour, 90, 0.3)
            dark = sprites.shadow(int(field.BODY))
            self.image.blit(dark, dark.get_rect(center=point(fighter.place + 3 + 5j)))
            if fighter.shield // 4 % 2:
                body.fill((110, 110, 110), special_flags=pygame.BLEND_RGB_ADD)
        else:
            body = pygame.transform.grayscale(body)
            body.set_alpha(120)
        self.image.blit(body, body.get_rect(center=centre))

    def _ring(self, fighter: Fighter, colour: Colour, share: float) -> None:
        """A timer, as dots around a fighter."""
        for dot in range(math.ceil(share * 24) if fighter.health else 0):
            place = fighter.place + cmath.rect(32, math.tau * (dot / 24 - 0.25))
            draw.aacircle(self.image, mix(FLOOR, colour, 0.6), point(place), 1.6)

    def _sight_line(self, start: complex, end: complex, share: float) -> None:
        colour = mix(FLOOR, ACTION_COLOURS["shoot"], 0.25 + 0.6 * share)
        direction = field.unit(end - start)
        for along in range(52, int(abs(end - start)) - 36, 14):
            dash = start + direction * along
            draw.aaline(self.image, colour, point(dash), point(dash + direction * 7))

    def _spark(self, spark: Spark) -> None:
        left = 1 - spark.age / spark.life
        if spark.ring:
            colour, radius = mix(FLOOR, spark.colour, left), spark.ring * (1.1 - left**2)
            draw.aacircle(self.image, colour, point(spark.place), radius, 2)
        else:
            colour = mix(FLOOR, mix(spark.colour, INK, left / 2), min(2 * left, 1))
            tail = spark.place - spark.velocity * 2.5
            draw.aaline(self.image, colour, point(spark.place), point(tail))
            draw.aacircle(self.image, colour, point(spark.place), 0.8 + 1.4 * left)

    def _label(self, place: complex, action: str, possible: bool) -> None:
        words = action if possible else f"cannot {action}"
        rect = Rect(0, 0, text_width(words, 13) + 20, 22)
        rect.center = round(place.real), round(place.imag + (52 if place.imag < 70 else -52))
        rect.clamp_ip(self.image.get_rect())
        box(self.image, rect, ACTION_COLOURS[action], 11)
        text(self.image, words, 13, NIGHT, center=rect.center)
