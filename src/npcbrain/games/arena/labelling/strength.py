"""F's weights, fitted to who wins staged fights."""

from math import cos, sin, tau
from random import Random

import numpy as np

from npcbrain.bot import Command, Order, Strength, random_judgement
from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.state import NOBODY, TICK

EVERY = 30  # seconds between the moments of a match at which fights are staged
FIGHTS = 20  # per moment
UNEVEN_SHARE = 0.4  # of fights; without them nothing says what a hero more is worth
TYPICAL = 100.0  # the strength of the average hero
SECONDS = 30  # that a fight may last
APART = 7.0  # from the middle of the field to each side's line
MOST_CREEPS = 4  # per side
DEATH = 1.7  # what it costs, in full bars of health


def stage_fights(series: Series, game: int) -> Doubles:
    """[fight, (side 0's seven terms, side 1's seven, 1 if side 0 won, heroes in all)]."""
    match, dice, rows = series.match(game), Random(f"fights {series.seed}/{game}"), []
    # One side grows by dice, or health and attack would always rise together.
    stray = random_judgement(dice).item_choice
    match.answer_by(match.centres_of(game % 2), skill_choice=stray, item_choice=stray)
    while not match.over:
        for _ in range(FIGHTS if match.arena.clock() % EVERY == EVERY - 1 else 0):
            uneven, size = dice.random() < UNEVEN_SHARE, dice.randint(1, 3)
            sizes = [size, size]
            sizes[dice.randrange(2)] += uneven
            teams = [
                sorted(range(side * TEAM, (side + 1) * TEAM), key=lambda _: dice.random())[:count]
                for side, count in enumerate(sizes)
            ]
            units = match.arena.units
            terms = [units[name][team].sum() for team in teams for name in Strength.model_fields]
            rows.append([*terms, _first_side_wins(match.arena.copy(), teams, dice), sum(sizes)])
        match.beat()
    return np.array(rows).reshape(-1, 2 * len(Strength.model_fields) + 2)


def _first_side_wins(arena: Arena, teams: list[list[int]], dice: Random) -> bool:
    """Some heroes of each side meet with a few creeps, rested and to the death."""
    board, fighters = arena.board, teams[0] + teams[1]
    size = board.world.size[0]
    middle, angle = (size * dice.uniform(0.3, 0.7), size / 2), dice.uniform(0, tau)
    creeps = dice.randint(0, MOST_CREEPS)
    # Without the buildings and the idle creep slots, a tick costs a tenth as much.
    recruits = board.recruits[[dice.randrange(len(board.recruits)) for _ in range(creeps)]]
    units = np.concatenate([arena.units[:HEROES], recruits, recruits])
    arena.place(units, arena.waves)
    arena.clocks[["first_beast", "first_creep", "staged"]] = HEROES, HEROES, 1
    arena.reseed(dice.getrandbits(32))
    units["id"] = np.arange(len(units))
    units["side"][HEROES:] = np.repeat([0, 1], creeps)
    units["alive"][:HEROES] = [hero in fighters for hero in range(HEROES)]
    units["health"], units["target"], units["seen"] = units["max_health"], NOBODY, 1
    units[["experience", "stunned_until", "dazed_until", "lurked_until", "ready_at"]] = 0
    units["revealed_until"], units["moved_at"] = np.inf, -np.inf
    # Creeps have no lane to follow here, so they start within notice of each other.
    distance = np.where(units["id"] < HEROES, APART, 2.0) * (2 * units["side"] - 1)
    for axis, centre, direction in zip("xy", middle, (cos(angle), sin(angle)), strict=True):
        scatter = [dice.uniform(-3, 3) for _ in units]
        units[axis] = units[f"next_{axis}"] = np.clip(
            centre + distance * direction + scatter, 0, size
        )
    for hero in fighters:
        arena.start(hero, Command(Order.ADVANCE, place=middle, timer=SECONDS))
    arena.advance(int(SECONDS / TICK))
    losses = np.where(units["alive"], 1 - units["health"] / units["max_health"], DEATH)
    return bool(losses[teams[0]].mean() < losses[teams[1]].mean())


def fit_strength(fights: Doubles) -> tuple[Strength, float]:
    """Returns F, and the share of fights that the side with the larger total won.

    It has the highest likelihood under `chance = sigmoid(slope × log(our total / their total))`.
    """
    from scipy.optimize import minimize

    terms = len(Strength.model_fields)
    ours, theirs, won, size = fights[:, :terms], fights[:, terms:-2], fights[:, -2], fights[:, -1]
    mean = (ours + theirs).sum(axis=0) / size.sum() + 1e-9

    def margins(logs: Doubles) -> Doubles:
        """The winner's logits, from the logarithms of the slope and of the weights."""
        weights = np.exp(logs[1:]) / mean
        return np.asarray(
            np.exp(logs[0]) * np.log(ours @ weights / (theirs @ weights)) * (2 * won - 1)
        )

    # The bounds keep every weight above 0, and the slope finite if one F explains all the fights.
    logs = minimize(
        lambda logs: np.logaddexp(0, -margins(logs)).sum(),
        np.zeros(terms + 1),
        bounds=[(-4, 4)] * (terms + 1),
    ).x
    weights = TYPICAL * np.exp(logs[1:]) / np.exp(logs[1:]).sum() / mean
    formula = dict(zip(Strength.model_fields, weights.round(5).tolist(), strict=True))
    return Strength(**formula), float(np.mean(margins(logs) > 0))
