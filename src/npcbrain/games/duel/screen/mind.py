"""The panel beside the field: what the NPC's net sees, computes and decides."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from pygame import Rect, Surface, draw

from npcbrain.brain.fields import Doubles
from npcbrain.brain.network import Network
from npcbrain.games.duel.game import Game
from npcbrain.games.duel.rules import ACTIONS
from npcbrain.games.duel.screen.paint import (
    ACTION_COLOURS,
    CARD,
    DIM,
    INK,
    LINE,
    NIGHT,
    NPC,
    PLAYER,
    RAISED,
    Colour,
    box,
    glow,
    key_cap,
    mix,
    point,
    text,
)

WIDTH, HEIGHT, MARGIN = 320, 680, 18
_UNITS = 10  # the most that are drawn of one hidden layer
_NET = Rect(150, 96, 132, 186)


class Mind:
    def __init__(self) -> None:
        self._image = Surface((WIDTH, HEIGHT))
        self._shown: object = None

    def draw(self, game: Game) -> Surface:
        """Painted anew only when something on it has changed."""
        shown = (game.npc, game.decision, game.action, len(game.notes))
        if shown != self._shown:
            self._shown = shown
            image = self._image
            image.fill(NIGHT)
            box(image, image.get_rect(), CARD, 12, LINE)
            record = game.npc.brain.record
            shape = record.net if record.layers else ""
            text(image, "The NPC's mind", 19, topleft=(MARGIN, 18))
            text(
                image,
                f"{record.name[:24]}  ·  {record.model} {shape}",
                12,
                DIM,
                topleft=(MARGIN, 45),
            )
            _heading(image, "WHAT IT SEES", 76)
            _net(image, game)
            _heading(image, "WHAT THE BRAIN WOULD DO" if game.recording else "SCORES", 302)
            _scores(image, game)
            _notes(image, game)
        return self._image


def _heading(image: Surface, words: str, y: int) -> None:
    rect = text(image, words, 11, DIM, midleft=(MARGIN, y))
    draw.line(image, LINE, (rect.right + 10, y), (WIDTH - MARGIN, y))


def _column(x: float, count: int) -> list[complex]:
    step = min(_NET.height / count, 44)
    return [complex(x, _NET.centery + step * (n - (count - 1) / 2)) for n in range(count)]


def _net(image: Surface, game: Game) -> None:
    """A link is as bright as the signal that it carries: blue for, red against."""
    npc, network = game.npc, Network(game.npc.brain.record)
    state, encoder = npc.sees(game.signals), network.encoder
    values: Doubles = encoder.features(state[None])[0]
    shown = len(npc.signals)  # the game's inputs, and not what it remembers or derives
    low, high = encoder.low[:shown], encoder.high[:shown]
    lights = [(state[:shown].clip(low, high) - low) / (high - low + 1e-9)]
    flows = []
    for depth, (weights, bias) in enumerate(network.layers):
        flows.append(weights * values)  # [units, units below]
        values = network.activate(depth, weights @ values + bias)
        lights.append(values[:_UNITS].clip(0, 1))
    if not flows:  # A table with no net: the inputs stand across from the actions.
        lights.append(lights[0])
        flows = [np.zeros((len(npc.actions), len(values)))]
    # A category has several features and an action may have several units: draw each as one.
    flows[0] = flows[0] @ (encoder.source[:, None] == np.arange(shown))
    owners = np.array_split(flows[-1], len(npc.actions))
    flows[-1] = np.array([rows.sum(axis=0) for rows in owners])
    lights[-1] = np.arange(len(npc.actions)) == game.decision.index
    xs = np.linspace(_NET.left, _NET.right, len(lights))
    columns = [_column(x, len(light)) for x, light in zip(xs, lights, strict=True)]
    for (below, above), flow in zip(pairwise(columns), flows, strict=True):
        flow = flow[: len(above), : len(below)]
        for index in np.abs(flow).argsort(axis=None):
            unit, source = divmod(int(index), len(below))
            strength = abs(flow[unit, source]) / (np.abs(flow).max() or 1)
            colour = mix(RAISED, PLAYER if flow[unit, source] > 0 else NPC, 0.85 * strength)
            draw.aaline(image, colour, point(below[source]), point(above[unit]))
    for column, light in zip(columns[:-1], lights, strict=False):
        for place, level in zip(column, light, strict=True):
            _unit(image, place, INK, level, 6)
    for place, level, action in zip(columns[-1], lights[-1], npc.actions, strict=True):
        _unit(image, place, ACTION_COLOURS[action], level, 9)
    for place, name in zip(columns[0], npc.signals, strict=True):
        text(image, name, 13, DIM, midleft=(MARGIN, place.imag))
        value = game.signals[name]
        words = ("no", "yes")[int(value)] if name in ("knife", "gun") else f"{value:g}"
        text(image, words, 15, midright=(_NET.left - 16, place.imag))


def _unit(image: Surface, place: complex, colour: Colour, level: float, radius: int) -> None:
    glow(image, place, colour, 3 * radius, 0.5 * level)
    draw.aacircle(image, mix(CARD, colour, 0.5 + 0.5 * level), point(place), radius)
    draw.aacircle(image, mix(CARD, colour, float(level)), point(place), radius - 1.5)


def _scores(image: Surface, game: Game) -> None:
    npc, decision = game.npc, game.decision
    scores = dict(zip(npc.actions, decision.scores.values(), strict=True))
    forbidden = [npc.actions[npc.brain.output_index(name)] for name in decision.forbidden]
    low, high = min(0, *scores.values()), max(1, *scores.values())
    for number, action in enumerate(ACTIONS):
        row = Rect(MARGIN - 6, 320 + 52 * number, WIDTH - 2 * MARGIN + 12, 48)
        closed = action in forbidden or action not in scores
        colour = mix(LINE, DIM, 0.5) if closed else ACTION_COLOURS[action]
        if action == game.action:
            box(image, row, mix(CARD, colour, 0.13), 8, colour)
        left = key_cap(image, str(number + 1), (row.left + 10, row.centery), colour).right + 10
        name = text(image, action, 14, DIM if closed else INK, midleft=(left, row.top + 16))
        track = Rect(left, row.top + 30, row.right - 12 - left, 8)
        box(image, track, NIGHT, 4)
        if action in scores:
            text(image, f"{scores[action]:.2f}", 14, colour, midright=(track.right, row.top + 16))
            filled = round(track.width * (scores[action] - low) / (high - low))
            box(image, Rect(track.topleft, (max(filled, 8), 8)), colour, 4)
        if closed:
            why = "ruled out" if action in scores else "not in this brain"
            text(image, why, 11, mix(LINE, DIM, 0.7), midleft=(name.right + 8, row.top + 17))


def _notes(image: Surface, game: Game) -> None:
    width = WIDTH - 2 * MARGIN
    if game.recording:
        _heading(image, "RECORDING", 548)
        status = f"{game.recording.rows:,} rows for {game.recording.file.name}"
        colour, hint = NPC, "You choose for the NPC. Each of its decisions becomes a row."
    else:
        _heading(image, "TEACHING", 548)
        known = game.lessons.covers(game.npc.sees(game.signals)) if game.lessons else None
        status, colour = {
            True: ("This state is in its table.", ACTION_COLOURS["reload"]),
            False: ("Not in its table: the net is guessing.", ACTION_COLOURS["shoot"]),
            None: ("Its table is unknown.", DIM),
        }[known]
        hint = "Pause, then press 1 to 4 to say what it should do here. It retrains at once."
        if game.npc.brain.record.rows:
            line = game.decision.row
            status = f"Line {line} of its table has the turn." if line else "No row has the turn."
            colour, hint = INK, "To change what it does, edit its table and train again."
    draw.aacircle(image, colour, (MARGIN + 4, 573), 4)
    text(image, status, 13, colour, midleft=(MARGIN + 16, 573))
    note = game.notes[-1] if game.notes else hint
    text(image, note, 12, INK if game.notes else DIM, width, topleft=(MARGIN, 592))
