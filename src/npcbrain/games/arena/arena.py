"""One match's state, behind the bot's Game protocol."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from copy import copy
from math import dist
from random import Random

import numpy as np

from npcbrain.bot import Command, Offer, Order, World
from npcbrain.bot.game import Table
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.rulebook import HEROES, SKILLS, TEAM
from npcbrain.games.arena.state import CLOCK, DRAW, NOBODY, PLAYING, TICK, UNIT, as_table
from npcbrain.games.arena.step import run

_COLUMN = {name: index for index, name in enumerate(UNIT.names or ())}
_RANKS = slice(_COLUMN["rank_1"], _COLUMN["rank_1"] + SKILLS)
_PROGRESS = slice(_COLUMN["completion"], _COLUMN["ended"] + 1)


def draw_lineup(board: Board, seed: int | str) -> list[int]:
    """Ten different kinds of hero: side 0's five, then side 1's."""
    dice = Random(f"lineup {seed}")
    return sorted(range(len(board.world.kinds)), key=lambda _: dice.random())[:HEROES]


class Arena:
    """The rules of the game. It trusts its commands: the referee checks them first."""

    def __init__(self, board: Board, seed: int | str, lineup: Sequence[int] | None = None) -> None:
        self.board, self.seed = board, str(seed)
        self.journal: list[tuple[int, int, Command]] | None = None  # tick, hero and command
        self.units = board.units.copy()
        self.waves = board.waves.copy()
        self.bags = np.zeros((HEROES, len(board.world.items)))  # how many of each item
        self.clocks = np.array([(0, 1, PLAYING, board.first_beast, board.first_creep, 0)], CLOCK)
        self.reseed(seed)
        self._offers: dict[tuple[int, Order], list[Offer]] = {}  # until the next `refresh`
        self.lineup = list(lineup or draw_lineup(board, seed))
        for index, kind in enumerate(self.lineup):
            hero, side = self.units[index], index // TEAM
            x, y = board.world.homes[side]
            # A row across the diagonal, off the grid of places that a player can point at.
            shift = 0.61 * (index % TEAM - 2) + 0.07
            hero["x"] = hero["next_x"] = hero["home_x"] = x + shift
            hero["y"] = hero["next_y"] = hero["home_y"] = y - shift
            hero["side"], hero["kind"], hero["target"] = side, kind, NOBODY
            hero["gold"] = board.rulebook.combat.numbers.start_gold
            for name in ("alive", "exposed", "level", "skill_points", "order_timer"):
                hero[name] = 1
            self.refresh(index)

    @property
    def world(self) -> World:
        return self.board.world

    @property
    def tick(self) -> int:
        return int(self.clocks.item()[0])

    @property
    def winner(self) -> int:
        """0 or 1, DRAW, or PLAYING."""
        return int(self.clocks.item()[2])

    def clock(self) -> float:
        return self.tick * TICK

    def verdict(self) -> str:
        minutes, seconds = divmod(int(self.clock()), 60)
        west, east = (f"{name.title()} wins" for name in self.board.rulebook.map.sides)
        outcome = {0: west, 1: east, DRAW: "A draw", PLAYING: "Stopped"}[self.winner]
        return f"{outcome} after {minutes}:{seconds:02}."

    def reseed(self, seed: int | str) -> None:
        self.clocks["dice"] = int(Random(f"dice {seed}").random() * 2**53)

    def copy(self) -> Arena:
        twin = copy(self)
        twin.units, twin.waves = as_table(self.units).copy().view(UNIT)[:, 0], self.waves.copy()
        twin.bags, twin.clocks, twin._offers = self.bags.copy(), self.clocks.copy(), {}
        twin.journal = None
        return twin

    def fingerprint(self) -> str:
        """Equal for two matches only if they have come to the same state."""
        facts = [self.units[name] for name in ("x", "y", "health", "gold", "experience")]
        return hashlib.sha256(np.array(facts, "<f8").tobytes()).hexdigest()[:16]

    def advance(self, ticks: int) -> None:
        board = self.board
        fixed = board.numbers, board.ground, board.paths, board.recruits
        while ticks and self.winner == PLAYING:
            ticks, level_due = run(self.units, self.clocks, self.waves, *fixed, ticks)
            if level_due != NOBODY:
                self.units[level_due]["level"] += 1
                self.units[level_due]["skill_points"] += 1
                self.refresh(level_due)

    def read(self, table: str) -> Table:
        if table == "waves":
            return as_table(self.waves)
        if table == "buildings":
            return as_table(self.units)[HEROES : self.board.first_beast]
        return np.concatenate((as_table(self.units)[:HEROES], self.bags), axis=1)

    def progress(self) -> list[list[float]]:
        rows: list[list[float]] = as_table(self.units)[:HEROES, _PROGRESS].tolist()
        return rows

    def offers(self, hero: int, order: Order) -> list[Offer]:
        if (hero, order) not in self._offers:
            self._offers[hero, order] = self._work_out_offers(hero, order)
        return self._offers[hero, order]

    def _work_out_offers(self, hero: int, order: Order) -> list[Offer]:
        sheets, kind = self.board.sheets, self.lineup[hero]
        total = self._effects(hero)[-1]
        life, attack = sheets.worth(kind, total.tolist())
        if order == Order.LEARN:
            most = self.board.rulebook.combat.numbers.most_rank
            names, totals = sheets.skill_names[kind], total + sheets.skills[kind]
            prices, refund = [0.0] * SKILLS, 0.0
            numbers = np.flatnonzero(as_table(self.units)[hero, _RANKS] < most).tolist()
        else:
            old, refund = self._trade_in(hero)
            floor = 0.0 if old is None else sheets.prices[old]
            names, prices = list(self.world.items), sheets.prices
            totals = total + sheets.items - (0 if old is None else sheets.items[old])
            numbers = [number for number, price in enumerate(prices) if price > floor]
        rows = totals.tolist()
        after = {number: sheets.worth(kind, rows[number]) for number in numbers}
        return [
            Offer(number, names[number], new[0] - life, new[1] - attack, prices[number], refund)
            for number, new in after.items()
        ]

    def start(self, hero: int, command: Command) -> None:
        unit, order, target = self.units[hero], command.order, command.target
        if self.journal is not None:
            self.journal.append((self.tick, hero, command))
        if order in (Order.LEARN, Order.BUY) and target is not None:
            self._take(hero, order, target)
        elif order <= Order.RECALL:  # the arena has no way to grant gold or strength
            x, y = command.place or (-99.0, -99.0)
            target = target if order in (Order.ATTACK, Order.GUARD) else None
            if target is None:
                size = dist((x, y), (unit["x"], unit["y"]))
            else:
                size = self.units[target]["health"]
            timer, aim = max(command.timer, TICK), NOBODY if target is None else target
            row = as_table(self.units)[hero]
            first = _COLUMN["order"]  # the order's ten fields lie together, through `ended`
            row[first : first + 10] = order, aim, x, y, self.clock(), timer, size + 1e-9, 0, 0, 0
            row[_COLUMN["target"]] = NOBODY

    def refresh(self, hero: int) -> None:
        """Work out a hero's numbers again, keeping the share of health that it has."""
        unit, sheets, kind = self.units[hero], self.board.sheets, self.lineup[hero]
        fitness = unit["health"] / unit["max_health"] if unit["max_health"] else 1.0
        self._offers.pop((hero, Order.LEARN), None)
        self._offers.pop((hero, Order.BUY), None)
        totals = self._effects(hero)
        for name, value in sheets.fields(kind, totals[-1]).items():
            unit[name] = value
        unit["health"] = fitness * unit["max_health"]
        body = sheets.fields(kind, totals[0])
        unit["siege"] = body["damage"] * body["rate"]
        before = 0.0, 0.0
        for part, total in zip(("base", "skill", "item"), totals, strict=True):
            worth = sheets.worth(kind, total.tolist())
            unit[f"{part}_health"] = worth[0] - before[0]
            unit[f"{part}_attack"] = worth[1] - before[1]
            before = worth

    def sheet(self, hero: int) -> dict[str, float]:
        """The fields of a hero that its level, skills and items decide."""
        return self.board.sheets.fields(self.lineup[hero], self._effects(hero)[-1])

    def _take(self, hero: int, order: Order, number: int) -> None:
        unit = self.units[hero]
        if order == Order.LEARN:
            unit[f"rank_{number + 1}"] += 1
            unit["skill_points"] -= 1
        else:
            old, refund = self._trade_in(hero)
            if old is not None:
                self.bags[hero, old] -= 1
            self.bags[hero, number] += 1
            unit["gold"] -= self.board.sheets.prices[number] - refund
        self.refresh(hero)

    def _effects(self, hero: int) -> tuple[Table, Table, Table]:
        """The body alone, with its skills, and with its items too."""
        sheets, kind = self.board.sheets, self.lineup[hero]
        row = as_table(self.units)[hero]
        body = sheets.body(kind, row[_COLUMN["level"]])
        # Not matrix products: BLAS rounds differently from one processor to the next.
        skilled = body + (row[_RANKS, None] * sheets.skills[kind]).sum(axis=0)
        return body, skilled, skilled + (self.bags[hero, :, None] * sheets.items).sum(axis=0)

    def _trade_in(self, hero: int) -> tuple[int | None, float]:
        """The item that the next purchase would replace, and what it fetches."""
        numbers, prices = self.board.rulebook.combat.numbers, self.board.sheets.prices
        bag = self.bags[hero].tolist()
        if sum(bag) < numbers.item_slots:
            return None, 0.0
        old = min((item for item, count in enumerate(bag) if count), key=prices.__getitem__)
        return old, prices[old] * numbers.trade_in
