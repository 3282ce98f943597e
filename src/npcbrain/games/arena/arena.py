"""One match's state, behind the bot's Game protocol."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from copy import copy
from itertools import compress, count, repeat
from math import dist
from random import Random
from struct import Struct

import numpy as np

from npcbrain.bot import Command, Offer, Order
from npcbrain.bot.commands import INSTANT
from npcbrain.bot.signals import records
from npcbrain.brain.fields import Doubles
from npcbrain.games.arena import sheet
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.rulebook import HEROES, SKILLS, TEAM
from npcbrain.games.arena.state import CLOCK, DRAW, NOBODY, PLAYING, TICK, UNIT, Records, as_table
from npcbrain.games.arena.step import run

_COLUMN = {name: index for index, name in enumerate(UNIT.names or ())}
_RANKS = slice(_COLUMN["rank_1"], _COLUMN["rank_1"] + SKILLS)
_PROGRESS = slice(_COLUMN["completion"], _COLUMN["ended"] + 1)
_WIDTH = len(_COLUMN)
_X, _Y, _HEALTH, _TARGET, _FIRST = (
    _COLUMN[name] for name in ("x", "y", "health", "target", "order")
)
_ORDER = Struct("7d24x")  # an order's ten fields lie together; `dealt` to `ended` start at 0
_AIMED, _TAKING = (Order.ATTACK, Order.GUARD), (Order.LEARN, Order.BUY)


def draw_lineup(board: Board, seed: int | str) -> list[int]:
    """Ten different kinds of hero: side 0's five, then side 1's."""
    dice = Random(f"lineup {seed}")
    return sorted(range(len(board.world.kinds)), key=lambda _: dice.random())[:HEROES]


class Arena:
    """The rules of the game. It trusts its commands: the referee checks them first."""

    def __init__(self, board: Board, seed: int | str, lineup: Sequence[int] | None = None) -> None:
        self.board, self.world, self.seed = board, board.world, str(seed)
        self.journal: list[tuple[int, int, Command]] | None = None  # tick, hero and command
        self.bags = np.zeros((HEROES, len(board.world.items)))  # how many of each item
        self.clocks = np.array([(0, 1, PLAYING, board.first_beast, board.first_creep, 0)], CLOCK)
        self.place(board.units.copy(), board.waves.copy())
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
            self.units[["alive", "exposed", "level", "skill_points", "order_timer"]][index] = 1
            self.refresh(index)

    def place(self, units: Records, waves: Records) -> None:
        """Take these arrays as the state. Plain views of them are far quicker than named fields."""
        self.units, self.waves = units, waves
        self._table, self._waves = as_table(units), as_table(waves)
        self._cells = self._table.reshape(-1).data.cast("B").cast("d")
        self._counters = self.clocks.view(np.int64).data

    @property
    def tick(self) -> int:
        return self._counters[0]

    @property
    def winner(self) -> int:
        """0 or 1, DRAW, or PLAYING."""
        return self._counters[2]

    def clock(self) -> float:
        return self._counters[0] * TICK

    def time_text(self) -> str:
        return "{}:{:02}".format(*divmod(int(self.clock()), 60))

    def verdict(self) -> str:
        west, east = (f"{name.title()} wins" for name in self.board.rulebook.map.sides)
        outcome = {0: west, 1: east, DRAW: "A draw", PLAYING: "Stopped"}[self.winner]
        return f"{outcome} after {self.time_text()}."

    def reseed(self, seed: int | str) -> None:
        self.clocks["dice"] = int(Random(f"dice {seed}").random() * 2**53)

    def copy(self) -> Arena:
        twin = copy(self)
        twin.bags, twin.clocks, twin._offers = self.bags.copy(), self.clocks.copy(), {}
        twin.place(self._table.copy().view(UNIT)[:, 0], self.waves.copy())
        twin.journal = None
        return twin

    def __deepcopy__(self, memo: object) -> Arena:
        return self.copy()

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
                self._add(level_due, "level", 1)
                self._add(level_due, "skill_points", 1)
                self.refresh(level_due)

    def read(self, table: str) -> Doubles:
        if table == "waves":
            return self._waves
        if table == "buildings":
            return self._table[HEROES : self.board.first_beast]
        return np.concatenate((self._table[:HEROES], self.bags), 1)

    def progress(self) -> list[list[float]]:
        rows: list[list[float]] = self._table[:HEROES, _PROGRESS].tolist()
        return rows

    def offers(self, hero: int, order: Order) -> list[Offer]:
        if (hero, order) not in self._offers:
            self._offers[hero, order] = self._work_out_offers(hero, order)
        return self._offers[hero, order]

    def _work_out_offers(self, hero: int, order: Order) -> list[Offer]:
        sheets, learning = self.board.sheets, order == Order.LEARN
        old, refund = (NOBODY, 0.0) if learning else self._trade_in(hero)
        added = np.empty((2, SKILLS if learning else len(sheets.prices)))
        sheet.gains(self.units, self.bags, hero, learning, old, added, *sheets.tables)
        if learning:
            most = self.board.rulebook.combat.numbers.most_rank
            names, prices = sheets.skill_names[self.lineup[hero]], [0.0] * SKILLS
            room = [rank < most for rank in self._table[hero, _RANKS].tolist()]
        else:
            names, prices = list(self.world.items), sheets.prices
            floor = 0.0 if old == NOBODY else prices[old]
            room = [price > floor for price in prices]
        rows = zip(count(), names, *added.tolist(), prices, repeat(refund))
        return records(Offer, compress(rows, room))

    def start(self, hero: int, command: Command) -> None:
        order, target, place, timer = command[:4]
        if self.journal is not None:
            self.journal.append((self.tick, hero, command))
        if order in _TAKING and target is not None:
            self._take(hero, order, target)
        elif order not in INSTANT:  # the arena has no way to grant gold or strength
            cells, row = self._cells, hero * _WIDTH
            x, y = place or (-99.0, -99.0)
            if target is None or order not in _AIMED:
                target, size = NOBODY, dist((x, y), (cells[row + _X], cells[row + _Y]))
            else:
                size = cells[target * _WIDTH + _HEALTH]
            now, timer, start = self._counters[0] * TICK, max(timer, TICK), 8 * (row + _FIRST)
            _ORDER.pack_into(cells, start, order, target, x, y, now, timer, size + 1e-9)
            cells[row + _TARGET] = NOBODY

    def refresh(self, hero: int) -> None:
        """Work out a hero's numbers again, keeping the share of health that it has."""
        self._offers.pop((hero, Order.LEARN), None)
        self._offers.pop((hero, Order.BUY), None)
        sheet.refresh(self.units, self.bags, hero, *self.board.sheets.tables)

    def _take(self, hero: int, order: Order, number: int) -> None:
        if order == Order.LEARN:
            self._add(hero, f"rank_{number + 1}", 1)
            self._add(hero, "skill_points", -1)
        else:
            old, refund = self._trade_in(hero)
            if old != NOBODY:
                self.bags[hero, old] -= 1
            self.bags[hero, number] += 1
            self._add(hero, "gold", refund - self.board.sheets.prices[number])
        self.refresh(hero)

    def _add(self, unit: int, field: str, amount: float) -> None:
        self._cells[unit * _WIDTH + _COLUMN[field]] += amount

    def _trade_in(self, hero: int) -> tuple[int, float]:
        """The item that the next purchase would replace, or NOBODY, and what it fetches."""
        numbers, prices = self.board.rulebook.combat.numbers, self.board.sheets.prices
        bag = self.bags[hero].tolist()
        if sum(bag) < numbers.item_slots:
            return NOBODY, 0.0
        old = min(compress(count(), bag), key=prices.__getitem__)
        return old, prices[old] * numbers.trade_in
