"""The panel beside the field: what the NPC's net sees, computes and decides."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from pygame import Rect, Surface, draw

from npcbrain.brain.fields import Doubles
from npcbrain.brain.network import Network
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.rules import ACTIONS
from npcbrain.games.duel.screen.sprites import ACTION_COLOURS
from npcbrain.games.paint import (
    AMBER,
    BLUE,
    CARD,
    DIM,
    GREEN,
    INK,
    LINE,
    NIGHT,
    RAISED,
    RED,
    box,
    disc,
    glow,
    key_cap,
    mix,
    point,
    text,
)

WIDTH, HEIGHT, MARGIN = 320, 680, 18
_UNITS = 10  # the most that are drawn of one hidden layer
_NET = Rect(150, 96, 132, 186)


def panel(game: Duel) -> Surface:
    image, record = Surface((WIDTH, HEIGHT)), game.npc.brain.record
    image.fill(NIGHT)
    box(image, image.get_rect(), CARD, 12, LINE)
    text(image, "The NPC's mind", 19, topleft=(MARGIN, 18))
    about = f"{record.name[:24]}  ·  {record.model} {record.net if record.layers else ''}"
    text(image, about, 12, DIM, topleft=(MARGIN, 45))
    _heading(image, "WHAT IT SEES", 76)
    _net(image, game)
    _heading(image, "WHAT THE BRAIN WOULD DO" if game.recording else "SCORES", 302)
    _scores(image, game)
    _notes(image, game)
    return image


def _heading(image: Surface, words: str, y: int) -> None:
    rect = text(image, words, 11, DIM, midleft=(MARGIN, y))
    draw.line(image, LINE, (rect.right + 10, y), (WIDTH - MARGIN, y))


def _column(x: float, count: int) -> list[complex]:
    step = min(_NET.height / count, 44)
    return [complex(x, _NET.centery + step * (n - (count - 1) / 2)) for n in range(count)]


def _net(image: Surface, game: Duel) -> None:
    """A link is as bright as the signal that it carries: blue for, red against."""
    npc, network = game.npc, Network(game.npc.brain.record)
    state, encoder, inputs = game.decision.state, network.encoder, range(len(npc.signals))
    values: Doubles = encoder.features(state[None])[0]
    lights = [[np.interp(state[n], (encoder.low[n], encoder.high[n]), (0, 1)) for n in inputs]]
    flows = []
    for depth, (weights, bias) in enumerate(network.layers):
        flows.append(weights * values)  # [units, units below]
        values = network.activate(depth, weights @ values + bias)
        lights.append(values[:_UNITS].clip(0, 1).tolist())
    if flows:  # A category has several features, and an action may have several units.
        flows[0] = flows[0] @ np.equal.outer(encoder.source, inputs)
        flows[-1] = flows[-1].reshape(len(npc.actions), -1, flows[-1].shape[1]).sum(axis=1)
        lights.pop()
    lights.append([float(index == game.decision.index) for index in range(len(npc.actions))])
    xs = np.linspace(_NET.left, _NET.right, len(lights))
    columns = [_column(x, len(light)) for x, light in zip(xs, lights, strict=True)]
    for (below, above), flow in zip(pairwise(columns), flows, strict=False):
        flow = flow[: len(above), : len(below)]
        flow = flow / (abs(flow).max() or 1)
        for (unit, source), share in sorted(np.ndenumerate(flow), key=lambda link: abs(link[1])):
            colour = mix(RAISED, BLUE if share > 0 else RED, 0.85 * abs(share))
            draw.aaline(image, colour, point(below[source]), point(above[unit]))
    for column, light in zip(columns, lights, strict=True):
        for unit, (place, level) in enumerate(zip(column, light, strict=True)):
            colour, radius = (
                (ACTION_COLOURS[npc.actions[unit]], 9) if light is lights[-1] else (INK, 6)
            )
            glow(image, place, colour, 3 * radius, 0.5 * level)
            disc(image, place, mix(CARD, colour, 0.5 + 0.5 * level), radius)
            disc(image, place, mix(CARD, colour, level), radius - 1.5)
    for place, name in zip(columns[0], npc.signals, strict=True):
        text(image, name, 13, DIM, midleft=(MARGIN, place.imag))
        value = game.signals[name]
        words = ("no", "yes")[int(value)] if name in ("knife", "gun") else f"{value:g}"
        text(image, words, 15, midright=(_NET.left - 16, place.imag))


def _scores(image: Surface, game: Duel) -> None:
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


def _notes(image: Surface, game: Duel) -> None:
    hint = "Pause, then press 1 to 4 to say what it should do here. It retrains at once."
    known = game.corrections.covers(game.decision.state) if game.corrections else None
    if game.recording:
        status, colour = f"{game.recording.rows:,} rows for {game.recording.file.name}", RED
        hint = "You choose for the NPC. Each of its decisions becomes a row."
    elif game.npc.brain.record.rows:
        line, colour = game.decision.row, GREEN
        status = (
            f"Line {line} of its table has the turn." if line else "No row of its table decides."
        )
        hint = "To change a designer's table, edit it and train it again."
    else:
        status, colour = {
            True: ("This state is in its table.", GREEN),
            False: ("Not in its table: the net is guessing.", AMBER),
            None: ("Its table is unknown.", DIM),
        }[known]
    _heading(image, "RECORDING" if game.recording else "TEACHING", 548)
    disc(image, MARGIN + 4 + 573j, colour, 4)
    text(image, status, 13, colour, midleft=(MARGIN + 16, 573))
    note, colour = (game.notes[-1], INK) if game.notes else (hint, DIM)
    text(image, note, 12, colour, WIDTH - 2 * MARGIN, topleft=(MARGIN, 592))
