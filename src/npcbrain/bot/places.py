"""A place on the map is a plain pair (x, y), as a game and a team hand it over."""

from math import dist

Place = tuple[float, float]


def towards(start: Place, goal: Place, distance: float, past: bool = False) -> Place:
    """The place `distance` from `start` in the direction of `goal`, or away from it if negative.

    It stops at the goal, unless it may go `past`.
    """
    share = distance / (dist(start, goal) or 1e-9)
    if share > 1 and not past:
        share = 1.0
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share
