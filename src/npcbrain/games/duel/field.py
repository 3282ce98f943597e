"""The ground of the duel. A place or a direction is a complex number, x + yj, in pixels."""

WIDTH, HEIGHT = 900.0, 600.0
METRE = 50.0
CENTRE = complex(WIDTH / 2, HEIGHT / 2)
BODY = 20.0  # the radius of a fighter
PILLAR = 36.0  # the radius of a pillar
PILLARS = (270 + 170j, 630 + 430j, 330 + 450j, 570 + 150j)
SUPPLY = complex(WIDTH - 85, 90)
SUPPLY_REACH = 42.0


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 0j


def relative(offset: complex, direction: complex) -> complex:
    """`offset` as seen along a unit `direction`: real is ahead, imaginary is to the side."""
    return offset * direction.conjugate()


def inside(place: complex, margin: float = 0.0) -> complex:
    """The nearest place that is at least `margin` from every wall."""
    return complex(
        min(max(place.real, margin), WIDTH - margin), min(max(place.imag, margin), HEIGHT - margin)
    )


def standing_room(place: complex) -> complex:
    """The nearest place where a fighter touches neither wall nor pillar."""
    for pillar in PILLARS:
        if abs(place - pillar) < PILLAR + BODY:
            place = pillar + (unit(place - pillar) or 1) * (PILLAR + BODY)
    return inside(place, BODY)


def pillar_between(start: complex, end: complex, clearance: float = 0.0) -> complex | None:
    """The first pillar that the straight line passes within `clearance` of."""
    direction, first, reach = unit(end - start), None, abs(end - start)
    for pillar in PILLARS:
        seen = relative(pillar - start, direction)
        if 0 < seen.real < reach and abs(seen.imag) < PILLAR + clearance:
            first, reach = pillar, seen.real
    return first


def heading(start: complex, goal: complex) -> complex:
    """The unit direction to walk in: straight at the goal, or past a pillar's nearer edge."""
    direction = unit(goal - start)
    pillar = pillar_between(start, goal, BODY)
    if pillar is None:
        return direction
    side = -1j if relative(pillar - start, direction).imag > 0 else 1j
    return unit(pillar + unit(pillar - start) * side * (PILLAR + BODY + 6) - start)


def escape(start: complex, threat: complex) -> complex:
    """The unit direction away from a threat, bent along the walls so as not to be cornered."""
    away = unit(start - threat)
    push = (inside(start, 110) - start) / 70
    along = away * (1j if relative(CENTRE - start, away).imag > 0 else -1j)
    return heading(start, start + unit(away + push + along * abs(push)) * 120)
