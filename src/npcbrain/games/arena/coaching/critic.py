"""What each second of a game was worth to a side. Only training asks, so it may see through fog."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import Records

# Rewards are in gold, as it is worth in the fourth minute.
BUILDING_HEALTH = 0.1
LANE_HEALTH = 1.0  # more, on the shortest way to a base, which foretells the winner best
VICTORY = 5000.0
DISCOUNT = 0.985  # per second
MEMORY = 0.9  # the weight of the games of one step earlier
CLOSE = 12.0


def discounted(values: Doubles, factor: float) -> Doubles:
    """Each value, plus all later ones with falling weights."""
    sums = accumulate(values[::-1].tolist(), lambda later, value: value + factor * later)
    return np.array(list(sums))[::-1]


def read_game(states: Records, side: int, won: int) -> tuple[Doubles, Doubles]:
    """Heroes and buildings [second + 1, unit] → features [second, feature] and rewards [second]."""
    heroes, buildings = states[:, :HEROES], states[:, HEROES:]
    seconds = np.arange(len(states), dtype=float)
    lanes = [_lanes(buildings, s) for s in (side, 1 - side)]
    earned = heroes["earned"] @ np.where(heroes["side"][0] == side, 1.0, -1.0)
    walls = buildings["health"] @ np.where(buildings["side"][0] == side, 1.0, -1.0)
    walls = BUILDING_HEALTH * walls + LANE_HEALTH * (lanes[0][:, 0] - lanes[1][:, 0])
    rewards = np.diff(earned) / (0.5 + seconds[1:] / 400) + np.diff(walls)
    rewards[-1] += VICTORY * won

    per_side = _heroes(heroes, buildings, seconds).reshape(len(states), 2, TEAM, -1).sum(axis=2)
    parts = [np.ones(len(states)), earned / (2000 + 20 * seconds)]
    for s, left in zip((side, 1 - side), lanes, strict=True):
        own = buildings[:, buildings["side"][0] == s]
        sieged = (own["besiegers"] * own["exposed"] * own["alive"]).clip(0, 6) / 6
        shares, base = left / left[0], own["lane"][0] < 0
        parts += [per_side[:, s], shares, shares[:, 0] ** 2, sieged.sum(axis=1), sieged[:, base]]
    features, age = np.column_stack(parts), seconds[:, None] / 600
    return np.hstack([features, features * age, age**2])[:-1], rewards


def _lanes(buildings: Records, side: int) -> Doubles:
    """[second, lane]: the health between each lane's mouth and the base's fall, least first."""
    first = buildings[0]
    ways = (first["side"] == side) & (
        np.equal.outer((0, 1, 2), first["lane"]) | (first["lane"] < 0)
    )
    return np.sort(buildings["health"] @ ways.T, axis=1)


def _heroes(heroes: Records, buildings: Records, seconds: Doubles) -> Doubles:
    """[second, hero, feature]"""
    alive, fitness, sides = (
        heroes["alive"],
        heroes["health"] / heroes["max_health"],
        heroes["side"][0],
    )
    life = (heroes["base_health"] + heroes["skill_health"] + heroes["item_health"]) * fitness
    attack = (heroes["base_attack"] + heroes["skill_attack"] + heroes["item_attack"]) * alive
    places = heroes["x"] + 1j * heroes["y"]
    apart, foes = abs(places[:, :, None] - places[:, None]), sides[:, None] != sides
    fire = ((apart <= heroes["reach"][:, None] + 2) * foes * attack[:, None]).sum(axis=2)
    near = (1 - apart / (1.5 * CLOSE)).clip(0) * np.sqrt(life * attack)[:, None]
    theirs, ours = (near * foes).sum(axis=2), (near * ~foes).sum(axis=2)
    pressure, peril = theirs / (theirs + ours + 1), np.minimum(1, 3 * fire / (life + 1))
    depth = abs(places - heroes["home_x"] - 1j * heroes["home_y"]) / 100
    first = buildings[0]
    at = (1 - abs(places[:, :, None] - first["x"] - 1j * first["y"]) / (2 * CLOSE)).clip(0)
    at *= (buildings["alive"] * buildings["exposed"])[:, None]
    hostile, creeps = sides[:, None] != first["side"], buildings["besiegers"].clip(0, 1)[:, None]
    posts = [
        (at * owner * kind).sum(axis=2)
        for owner in (hostile, ~hostile)
        for kind in (1, creeps, first["lane"] < 0)
    ]
    living = [np.ones_like(alive), fitness, fitness**2, depth, depth**2, depth * fitness, *posts]
    living += [peril, peril**2, pressure, pressure**2, pressure * fitness, pressure * depth]
    living += [heroes["enemy_creeps"] / 4, heroes["dazed_until"] > seconds[:, None]]
    waiting = (1 - alive) * (heroes["respawn_at"] - seconds[:, None]) / 30
    return np.dstack([np.dstack(living) * alive[..., None], waiting])


class Critic:
    """A ridge regression of the discounted rewards to come on the features of recent games."""

    def __init__(self) -> None:
        self._squares: Doubles | float = 0.0
        self._products: Doubles | float = 0.0

    def td_errors(self, games: list[tuple[Doubles, Doubles]]) -> list[Doubles]:
        """For each game and second, how much better things went than it had foreseen."""
        features = np.vstack([features for features, _ in games])
        returns = np.concatenate([discounted(rewards, DISCOUNT) for _, rewards in games])
        self._squares = MEMORY * self._squares + features.T @ features
        self._products = MEMORY * self._products + returns @ features
        weights = np.linalg.solve(self._squares + np.eye(features.shape[1]), self._products)
        values = [np.append(features @ weights, 0) for features, _ in games]
        return [r + DISCOUNT * v[1:] - v[:-1] for (_, r), v in zip(games, values, strict=True)]
