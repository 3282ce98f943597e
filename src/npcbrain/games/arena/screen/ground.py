"""The picture of the map itself, painted once."""

from __future__ import annotations

from math import cos, sin, sqrt, tau
from random import Random

from pygame import SRCALPHA, Surface, draw, transform

from npcbrain.bot.places import Place
from npcbrain.games.arena.board import Board
from npcbrain.games.paint import AMBER, RED

SIDES = (86, 168, 255), RED, AMBER  # and the beasts
ZOOM = 2  # painted large and scaled down, which smooths the edges
LOW, PLAIN, HIGH = (52, 104, 142), (70, 106, 66), (112, 138, 84)
BANK, CLIFF, ROAD, CLEARING = (120, 128, 96), (48, 70, 46), (168, 150, 108), (122, 104, 70)
UNDERGROWTH, CROWNS = (28, 58, 38), ((34, 78, 46), (42, 92, 52), (52, 104, 56))


def paint_ground(board: Board, pixels: int) -> Surface:
    plan, regions, side = board.rulebook.map, board.world.regions, pixels * ZOOM
    scale, dice = side / plan.size, Random(0)

    def at(place: Place) -> Place:
        return place[0] * scale, side - place[1] * scale

    ground = Surface((side, side))
    ground.fill(PLAIN)
    for rim in (0.4, 0.0):  # all rims first, so that regions of one height run together
        for region in regions:
            if region.height != plan.ground_height:
                low = region.height < plan.ground_height
                colour = (BANK if low else CLIFF) if rim else (LOW if low else HIGH)
                draw.circle(ground, colour, at(region.place), (region.radius + rim) * scale)

    marks = Surface((side, side), SRCALPHA)
    for path in board.paths[0].tolist():
        points = [at(place) for place in [plan.base, *path]]
        draw.lines(marks, (*ROAD, 150), False, points, round(2.6 * scale))
        for point in points:
            draw.circle(marks, (*ROAD, 150), point, 1.2 * scale)
    for home, colour in zip(board.world.homes, SIDES, strict=False):
        draw.circle(
            marks, (*colour, 90), at(home), board.rulebook.combat.numbers.home_radius * scale
        )
    ground.blit(marks, (0, 0))

    for region in regions:
        (x, y), radius = at(region.place), region.radius * scale
        if region.kind == "camp":
            draw.circle(ground, CLEARING, (x, y), radius / 2)
        elif region.kind == "forest":
            draw.circle(ground, UNDERGROWTH, (x, y), radius)
            trees = min(400, round(2 * region.radius**2))
            for tree in reversed(range(trees)):  # a sunflower's spiral fills a circle evenly
                span, angle = 0.92 * radius * sqrt(tree / trees), tree * tau * 0.382
                spot = x + span * cos(angle), y + span * sin(angle)
                draw.circle(ground, UNDERGROWTH, (spot[0] + 2, spot[1] + 3), 0.85 * scale)
                draw.circle(ground, dice.choice(CROWNS), spot, dice.uniform(0.6, 0.8) * scale)
    return transform.smoothscale(ground, (pixels, pixels))
