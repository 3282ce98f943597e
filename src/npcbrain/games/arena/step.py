"""The rules of the game in motion, compiled.

A tick has two halves, so that no side gains by being first in the array: every unit chooses its
step and its blow from the same state, then all steps and wounds take effect together.

It is one file because numba's cache notices a change only in the file of the cached function.
"""

from __future__ import annotations

from collections.abc import Callable
from math import sqrt
from typing import Any, TypeVar, cast

from numba import njit, uint64

from npcbrain.bot import Order
from npcbrain.games.arena.rulebook import HEROES
from npcbrain.games.arena.state import (
    BEAT,
    BUILDING,
    CREEP,
    DRAW,
    HERO,
    NEUTRAL,
    NOBODY,
    PLAYING,
    TICK,
    Record,
    Records,
)
from npcbrain.kernel_cache import cached

STAND, MOVE, ATTACK, ADVANCE, HIDE, GUARD, RECALL = (int(order) for order in list(Order)[:7])
ARRIVED = 0.4  # a walk stops this far short of its goal
STEP = 1.5  # an ally this far out of reach still holds an enemy's attention
LEASH = 6.0  # a creep is at a waypoint within this distance, even if a fight drew it aside

# The helpers allocate nothing, so they do without reference counts, which cost more than they do.
_BARE: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
Function = TypeVar("Function", bound=Callable[..., Any])


def helper(function: Function) -> Function:
    return cast(Function, njit(error_model="numpy", **_BARE)(function))


@helper
def _roll(clock: Record, who: float) -> float:
    """Uniform in [-1, 1): SplitMix64 of the seed, the tick and the unit.

    With no running state, one fight cannot change the luck of another. Two roll-outs from a saved
    match then differ only by what the tactic did.
    """
    bits = uint64(clock.dice + clock.tick * 4096 + int(who)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return float(bits >> uint64(11)) / 2.0**52 - 1.0


@helper
def _apart(unit: Record, x: float, y: float) -> float:
    return sqrt((unit.x - x) * (unit.x - x) + (unit.y - y) * (unit.y - y))


@helper
def _within(unit: Record, other: Record, radius: float) -> bool:
    dx, dy = unit.x - other.x, unit.y - other.y
    return bool(dx * dx + dy * dy <= radius * radius)


@helper
def _own_creeps(units: Records, clock: Record, unit: Record) -> tuple[int, int]:
    """The rows that a search for enemies can skip. Each side's creeps lie together."""
    half = (len(units) - clock.first_creep) // 2
    first = clock.first_creep + half * min(int(unit.side), 1)
    return first, first + half


@helper
def _look(units: Records, law: Record, clock: Record, ground: Records) -> None:
    """Each unit's ground, and which heroes the other side sees."""
    for unit in units[: HEROES if clock.tick % BEAT else len(units)]:
        if unit.alive and unit.role != BUILDING:
            cell = ground[int(unit.x), int(unit.y)]
            unit.z, unit.in_forest = cell[0], cell[1]
    for unit in units[:HEROES]:
        unit.seen = 0
        if not unit.alive:
            continue
        hides = clock.tick * TICK >= unit.revealed_until
        first, last = _own_creeps(units, clock, unit)
        for row in range(len(units) - (last - first)):
            other = units[row if row < first else row + last - first]
            if _within(unit, other, max(law.sight, law.close_sight)):
                screened = unit.in_forest or (unit.z > other.z and other.role != BUILDING)
                sight = law.close_sight if hides and screened else law.sight
                if other.alive and other.side == 1 - unit.side and _within(unit, other, sight):
                    unit.seen = 1
                    break


@helper
def _can_hit(unit: Record, other: Record) -> bool:
    if not other.alive or other.side == unit.side or not other.exposed:
        return False
    return bool(other.role != HERO or other.seen or unit.side == NEUTRAL)


@helper
def _pick(units: Records, clock: Record, unit: Record, radius: float) -> int:
    """The nearest target. Heroes leave buildings alone unless ordered: the referee must agree."""
    best, best_score, now = NOBODY, 1e9, clock.tick * TICK
    first, last = _own_creeps(units, clock, unit)
    for row in range(len(units) - (last - first)):
        index = row if row < first else row + last - first
        other = units[index]
        # Distance first: it nearly always says no, which the processor predicts well.
        if not _within(unit, other, radius) or not _can_hit(unit, other):
            continue
        score = _apart(unit, other.x, other.y)
        if unit.role == HERO:
            if other.role == BUILDING:
                continue
            if other.side == NEUTRAL and _apart(other, unit.order_x, unit.order_y) > 3:
                continue
            if other.role == HERO and score <= unit.reach:
                score -= 100
        elif other.side == NEUTRAL or (unit.side == NEUTRAL and other.role != HERO):
            continue
        elif other.role == HERO:
            # Towers turn on a hero that hits heroes; otherwise creeps come first.
            score += -100 if unit.role == BUILDING and now < other.provoked_until else 100
        if score < best_score:
            best, best_score = index, score
    return best


@helper
def _walk(unit: Record, x: float, y: float, short: float, now: float) -> bool:
    """Step towards a place, stopping `short` of it. True once there."""
    span = _apart(unit, x, y)
    if span <= short + 1e-9:
        return True
    speed = unit.speed * (1 - unit.slowed_by if now < unit.dazed_until else 1.0)
    stride = min(speed * TICK, span - short)
    unit.next_x = unit.x + (x - unit.x) / span * stride
    unit.next_y = unit.y + (y - unit.y) / span * stride
    return bool(stride >= span - short)


@helper
def _wound(units: Records, law: Record, unit: Record, victim: Record, blow: float) -> float:
    """Book a blow against a victim's armour, with the share that a guard takes over."""
    pierce = 0.0 if victim.role == BUILDING else min(unit.pierce, law.most_pierce)
    blunt = law.armour_worth * (1 - pierce)
    if victim.role == HERO:
        for guard in units[:HEROES]:
            shields = guard.alive and guard.order == GUARD and guard.order_target == victim.id
            if shields and _within(guard, victim, law.guard_radius):
                taken = blow * law.guard_share
                guard.incoming += taken * (1 - law.guard_relief) / (1 + blunt * guard.armour)
                blow -= taken
                break
    loss: float = blow / (1 + blunt * victim.armour)
    victim.incoming += loss
    return loss


@helper
def _others_at(units: Records, hero: Record, building: Record) -> int:
    """How many other heroes are hitting a building."""
    others = 0
    for other in units[:HEROES]:
        if other.alive and other.id != hero.id and other.foe == building.id:
            others += _within(other, building, other.reach)
    return others


@helper
def _flanks(units: Records, law: Record, hero: Record, victim: Record) -> bool:
    """Whether an ally has the victim about within its reach, from another side."""
    dx, dy, span = hero.x - victim.x, hero.y - victim.y, _apart(hero, victim.x, victim.y)
    for ally in units[:HEROES]:
        if ally.alive and ally.side == hero.side and _within(ally, victim, ally.reach + STEP):
            along = dx * (ally.x - victim.x) + dy * (ally.y - victim.y)
            if ally.id != hero.id and along < law.flank_cosine * span * _apart(
                ally, victim.x, victim.y
            ):
                return True
    return False


@helper
def _strike(units: Records, law: Record, clock: Record, unit: Record, victim: Record) -> None:
    now = clock.tick * TICK
    unit.ready_at = max(unit.ready_at, now - TICK) + 1 / unit.rate
    # Skills and items do not count against walls, so a match is won in fights and not in a race.
    blow = unit.damage
    if victim.role == BUILDING:
        blow = unit.siege / unit.rate if unit.role == HERO else blow * law.creep_siege
        blow *= 1 + (now / law.crumbling) * (now / law.crumbling)
        if unit.role == HERO:
            blow /= 1 + law.crowding * _others_at(units, unit, victim)
    blow *= 1 + law.luck * _roll(clock, unit.id)
    blow *= max(0.2, 1 + law.slope_bonus * (unit.z - victim.z))
    if unit.role == HERO and victim.role == HERO:
        blow *= 1 + law.duel_bonus
        if (unit.x - victim.x) * victim.facing_x + (unit.y - victim.y) * victim.facing_y < 0:
            blow *= 1 + law.back_bonus
        if now - unit.moved_at <= law.move_window:
            if _flanks(units, law, unit, victim):
                blow *= 1 + law.flank_bonus
            if unit.order == STAND and victim.foe == unit.id:
                blow *= 1 + law.lure_bonus
        if 0 <= victim.foe < HEROES and victim.foe != unit.id:
            ally = units[int(victim.foe)]
            blow *= 1 + law.rescue_bonus * ally.alive * (1 - ally.health / ally.max_health)
        if unit.lurked_until > now:
            blow *= 1 + law.ambush_bonus
            victim.stunned_until = now + TICK + law.ambush_stun
        unit.provoked_until = now + law.revealed_for
        victim.daze_due = max(victim.daze_due, min(law.daze + unit.chill, law.most_chill), 1e-6)
    unit.lurked_until = 0
    unit.revealed_until = now + law.revealed_for
    loss = _wound(units, law, unit, victim, blow)
    unit.dealt += loss
    if victim.role != BUILDING:
        unit.incoming -= loss * unit.lifesteal
    if unit.splash:
        for other in units:
            bystander = other.id != victim.id and other.role != BUILDING and _can_hit(unit, other)
            if bystander and _within(victim, other, law.splash_radius):
                _wound(units, law, unit, other, blow * unit.splash)


@helper
def _fight(units: Records, law: Record, clock: Record, unit: Record, chase: bool) -> None:
    """Hit the unit's target if it is in reach, or else go after it."""
    victim, now = units[int(unit.target)], clock.tick * TICK
    if _within(unit, victim, unit.reach) and now >= unit.ready_at:
        _strike(units, law, clock, unit, victim)
    elif chase:
        _walk(unit, victim.x, victim.y, 0.6 * unit.reach if unit.reach < 3 else unit.reach - 1, now)


@helper
def _retarget(units: Records, clock: Record, unit: Record, radius: float) -> bool:
    """Keep a target for up to a beat, since the search is what costs. True if there is one."""
    lost = unit.target != NOBODY and not _can_hit(unit, units[int(unit.target)])
    if lost or clock.tick % BEAT == 0 or unit.order_began == clock.tick * TICK:
        unit.target = _pick(units, clock, unit, radius)
    return bool(unit.target != NOBODY)


@helper
def _stunned(hero: Record, law: Record, now: float) -> bool:
    """A stun begins with the tick after the blow, whichever of the two heroes moves first."""
    return bool(hero.stunned_until - law.ambush_stun <= now < hero.stunned_until)


@helper
def _obey(units: Records, law: Record, clock: Record, hero: Record) -> None:
    """One tick of a hero's order. `completion` is in percent."""
    now = clock.tick * TICK
    order = STAND if hero.ended else hero.order
    elapsed = now + TICK - hero.order_began
    if not hero.ended:
        hero.completion = 100 * min(1.0, elapsed / hero.order_timer)
    if order == ATTACK:
        hero.target = hero.order_target
        victim = units[int(hero.target)]
        if _can_hit(hero, victim):
            _fight(units, law, clock, hero, True)
        else:
            hero.ended = 1
        hero.completion = min(100.0, 100 * hero.dealt / hero.order_size) if victim.alive else 100
    elif order in (MOVE, ADVANCE):
        if order == ADVANCE and _retarget(units, clock, hero, max(law.notice, hero.reach)):
            _fight(units, law, clock, hero, True)
        elif _walk(hero, hero.order_x, hero.order_y, ARRIVED, now):
            hero.ended = 1
        if order == MOVE and (hero.next_x != hero.x or hero.next_y != hero.y):
            hero.moved_at = now
        left = _apart(hero, hero.order_x, hero.order_y) / hero.order_size
        hero.completion = 100 if hero.ended else 100 * max(0.0, 1 - left)
    elif order == RECALL:
        hero.completion = 100 * min(1.0, elapsed / law.recall_time)
        if hero.dazed_until - law.dazed_for > hero.order_began:  # another hero has hit it
            hero.ended = 1
        elif elapsed >= law.recall_time:
            hero.next_x, hero.next_y, hero.ended = hero.home_x, hero.home_y, 1
    elif order == HIDE:
        if not hero.seen:
            hero.lurked_until = now + law.ambush_window
    else:
        if order == GUARD:
            ward = units[int(hero.order_target)]
            hero.ended = 1 - ward.alive
            _walk(hero, ward.x, ward.y, law.guard_radius / 2, now)
        if _retarget(units, clock, hero, hero.reach):
            _fight(units, law, clock, hero, False)


@helper
def _march(units: Records, law: Record, clock: Record, paths: Records, unit: Record) -> None:
    """One tick of a creep, a building or a beast."""
    if _retarget(units, clock, unit, law.notice if unit.speed else unit.reach):
        _fight(units, law, clock, unit, unit.speed > 0)
    elif unit.role == CREEP and not clock.staged:
        path = paths[int(unit.side), int(unit.lane)]
        goal = path[int(unit.waypoint)]
        if _apart(unit, goal[0], goal[1]) < LEASH and unit.waypoint < len(path) - 1:
            unit.waypoint += 1
        # For a creep, home is its place in the wave's formation.
        _walk(unit, goal[0] + unit.home_x, goal[1] + unit.home_y, 0.0, clock.tick * TICK)


@helper
def _reward(units: Records, law: Record, victim: Record) -> None:
    """Share a bounty among the enemy heroes near the kill. A tower pays every one in full."""
    bounty = victim.bounty
    if victim.role == HERO:
        bounty = law.hero_bounty + law.bounty_per_level * victim.level
    radius = 1e9 if victim.role == BUILDING else law.share_radius
    sharers = 0
    for paying in range(2):  # count them, then pay them
        for hero in units[:HEROES]:
            if hero.alive and hero.side != victim.side and _within(hero, victim, radius):
                if not paying:
                    sharers += 1
                    continue
                # Company pays in a hunt for heroes, but creeps reward a side that spreads out.
                share = bounty / (sqrt(sharers) if victim.role == HERO else sharers)
                if victim.role == BUILDING:
                    share = bounty
                hero.gold += share
                hero.earned += share
                hero.experience += share
                hero.kills += victim.role == HERO


@helper
def _fall(units: Records, law: Record, clock: Record, unit: Record) -> None:
    now = clock.tick * TICK
    unit.alive = unit.health = 0
    unit.respawn_at = now + law.camp_respawn
    if unit.role == HERO:
        unit.deaths += 1
        unit.respawn_at = now + law.respawn + law.respawn_per_level * unit.level
    loses = unit.role == BUILDING and unit.lane == NOBODY
    if unit.role == BUILDING and not loses:
        units[int(unit.shields)].exposed = 1
    if clock.staged and unit.role == HERO:
        loses = True
        for other in units[:HEROES]:
            loses = loses and not (other.alive and other.side == unit.side)
    if loses:
        clock.winner = 1 - int(unit.side) if clock.winner == PLAYING else DRAW


@helper
def _settle(units: Records, law: Record, clock: Record) -> None:
    """The second half of a tick."""
    now = clock.tick * TICK
    for unit in units:
        if not unit.alive:
            continue
        if unit.role == HERO:
            x, y = unit.next_x, unit.next_y
            unit.foe = unit.target  # as it stood for all of the tick, whoever moves first
            if x == unit.x and y == unit.y and unit.target != NOBODY:
                x, y = units[int(unit.target)].x, units[int(unit.target)].y
            if x != unit.x or y != unit.y:
                unit.facing_x, unit.facing_y = x - unit.x, y - unit.y
            if unit.daze_due:
                unit.slowed_by, unit.dazed_until = unit.daze_due, now + TICK + law.dazed_for
                unit.daze_due = 0
            healing = law.natural_regen
            if _apart(unit, unit.home_x, unit.home_y) <= law.home_radius + 1:
                healing = law.home_healing
            unit.incoming -= (unit.regen + healing * unit.max_health) * TICK
        unit.health = min(unit.max_health, unit.health - unit.incoming)
        unit.incoming = 0
    for unit in units:
        unit.x, unit.y = unit.next_x, unit.next_y
        if unit.alive and unit.health <= 0 and not clock.staged:
            _reward(units, law, unit)
    for unit in units:
        if unit.alive and unit.health <= 0:
            _fall(units, law, clock, unit)


@helper
def _spawn(units: Records, law: Record, clock: Record, paths: Records, recruits: Records) -> None:
    """Bring back heroes and beasts whose time has come, and send out the waves."""
    now = clock.tick * TICK
    for unit in units[: clock.first_creep]:
        if unit.role == HERO:
            unit.gold += law.gold_per_second * TICK
        if not unit.alive and unit.role != BUILDING and now >= unit.respawn_at:
            unit.alive, unit.health, unit.order, unit.target = 1, unit.max_health, STAND, NOBODY
            unit.x = unit.next_x = unit.home_x
            unit.y = unit.next_y = unit.home_y
    if now % law.wave_interval:
        return
    sides, lanes = paths.shape[:2]
    room = (len(units) - clock.first_creep) // (sides * lanes)
    for group in range(sides * lanes):
        side, lane = group // lanes, group % lanes
        might = 1 + law.breach_bonus
        for tower in units[HEROES : clock.first_beast]:
            if tower.alive and tower.side != side and tower.lane == lane:
                might = 1.0
        might *= 1 + law.creep_growth * now
        sent, first = 0, clock.first_creep + group * room
        for index in range(first, first + room):
            if sent < len(recruits) and not units[index].alive:
                units[index] = recruits[sent]
                creep, sent = units[index], sent + 1
                creep.id, creep.side, creep.lane = index, side, lane
                creep.health = creep.max_health = creep.health * might
                creep.damage *= might
                creep.home_x = 1.5 * _roll(clock, 1024 + index)
                creep.home_y = 1.5 * _roll(clock, 2048 + index)
                creep.x = creep.next_x = paths[side, lane, 0, 0] + creep.home_x
                creep.y = creep.next_y = paths[side, lane, 0, 1] + creep.home_y


@helper
def _survey(units: Records, law: Record, clock: Record, paths: Records, waves: Records) -> None:
    """What only the players need: the creeps around each hero and building, and the fronts."""
    for unit in units[: clock.first_beast]:
        unit.allied_creeps = unit.enemy_creeps = 0
        radius = law.notice if unit.role == HERO else unit.reach
        for creep in units[clock.first_creep :]:
            if _within(unit, creep, radius) and creep.alive and unit.alive:
                unit.allied_creeps += creep.side == unit.side
                unit.enemy_creeps += creep.side != unit.side
        unit.besiegers = unit.enemy_creeps
    for wave in waves:
        wave.size, nearest = 0, 1e9
        goal = paths[int(wave.side), int(wave.lane), -1]
        for creep in units[clock.first_creep :]:
            if creep.alive and creep.side == wave.side and creep.lane == wave.lane:
                wave.size += 1
                if _apart(creep, goal[0], goal[1]) < nearest:
                    nearest, wave.x, wave.y = _apart(creep, goal[0], goal[1]), creep.x, creep.y


@cached
@njit(error_model="numpy")
def run(
    units: Records,
    clocks: Records,
    waves: Records,
    numbers: Records,
    ground: Records,  # [x, y, (height, forest)]
    paths: Records,  # [side, lane, waypoint, (x, y)]
    recruits: Records,  # the creeps of one wave
    ticks: int,
) -> tuple[int, int]:
    """Run up to `ticks` ticks. Returns how many are left, and the hero that has a level due.

    It stops early when the match ends, or for the caller to grant that level.
    """
    clock, law = clocks[0], numbers[0]
    while ticks and clock.winner == PLAYING:
        for hero in units[:HEROES]:
            needed = law.level_experience * hero.level * (hero.level + 1) / 2
            if hero.experience >= needed and hero.level < law.most_level:
                return ticks, int(hero.id)
        now = clock.tick * TICK
        if not clock.staged:
            _spawn(units, law, clock, paths, recruits)
        for unit in units:
            if unit.alive and unit.role != HERO:
                _march(units, law, clock, paths, unit)
            elif unit.alive and not _stunned(unit, law, now):
                _obey(units, law, clock, unit)
        _settle(units, law, clock)
        clock.tick += 1
        ticks -= 1
        _look(units, law, clock, ground)
        if clock.winner == PLAYING and now + TICK >= law.time_limit:
            clock.winner = DRAW
    _survey(units, law, clock, paths, waves)
    return ticks, NOBODY
