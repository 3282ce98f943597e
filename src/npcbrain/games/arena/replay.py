"""Replay files: the rules, the seed, and every order that reached the game.

They hold no bot and no brain, so a replay plays the same whatever is retrained later. What the
players had in mind is stored beside the orders, for the screen only.
"""

from __future__ import annotations

import gzip
import json
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from npcbrain.bot import Command, Order
from npcbrain.bot.places import Place
from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES, SKILLS, Rulebook
from npcbrain.games.arena.state import PLAYING

FORMAT = "npcbrain replay"
VERSION = 2  # it adds rules, which are off in version 1
MOST_BYTES = 64 << 20  # unpacked; a match takes about 2 MB

_AIMED = (Order.ATTACK, Order.GUARD, Order.LEARN, Order.BUY)  # the game reads no other's target

HeroId = Annotated[int, Field(ge=0, lt=HEROES)]


class Mind(NamedTuple):
    """What the screen shows of a player."""

    errand: str = ""
    tactic: str = ""
    chance: float | None = None  # of coming out well, at the last risk that it weighed
    queue: tuple[tuple[str, float], ...] = ()  # description and timer of each command


class Replay(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal["npcbrain replay"] = "npcbrain replay"
    version: Literal[1, 2] = 2
    rulebook: Rulebook
    seed: str
    lineup: Annotated[list[int], Field(min_length=HEROES, max_length=HEROES)]
    players: tuple[str, str]
    ticks: Annotated[int, Field(ge=0)]
    fingerprint: str  # of the last state
    # The tick, the hero, and a command as far as its timer.
    orders: list[tuple[int, HeroId, Order, int | None, Place | None, float]]
    minds: list[tuple[int, HeroId, Mind]]  # only when one changes

    @model_validator(mode="after")
    def _fits_the_rules(self) -> Replay:
        """The compiled step checks no index, so every one is checked here."""
        rules = self.rulebook
        if not all(0 <= kind < len(rules.heroes) for kind in self.lineup):
            raise ValueError("lineup: there is no such hero")
        towers = sum(len(lane.towers) for lane in rules.map.lanes.values())
        targets = {
            Order.ATTACK: HEROES + 2 * (1 + towers),
            Order.GUARD: HEROES,
            Order.LEARN: SKILLS,
            Order.BUY: len(rules.items),
        }
        for tick, _, order, target, place, _ in self.orders:
            if target not in (range(targets[order]) if order in targets else [None]):
                raise ValueError(f"the order at tick {tick} has a wrong target")
            walks = order in (Order.MOVE, Order.ADVANCE)
            if walks and not (place and all(0 <= value <= rules.map.size for value in place)):
                raise ValueError(f"the order at tick {tick} leads off the map")
        return self

    def save(self, path: Path) -> None:
        write_atomically(path, gzip.compress(self.model_dump_json().encode(), mtime=0))

    @classmethod
    def load(cls, path: Path) -> Replay:
        damaged = f"{path} is damaged, or is not a replay"
        try:
            with gzip.open(path) as file:
                text = file.read(MOST_BYTES + 1)
            if len(text) > MOST_BYTES:
                raise UserError(f"it unpacks to more than {MOST_BYTES >> 20} MiB")
            content = json.loads(text)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError) as error:
            raise UserError(f"{damaged}: {error}.") from None
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise UserError(f"{damaged}. `npcbrain arena watch --save FILE` makes one.")
        if isinstance(version := content.get("version"), int) and version > VERSION:
            raise UserError(f"{path} is a newer replay (version {version}). Upgrade npcbrain.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise UserError(f"{damaged}: {explain_invalid(error)}.") from None


class LiveMatch:
    """A live match, run tick by tick, that can be saved at any moment."""

    def __init__(self, match: Match, players: tuple[str, str]) -> None:
        self.match, self.arena, self.players = match, match.arena, players
        self.minds = [Mind()] * HEROES
        self._journal = match.arena.journal = []
        self._changes: list[tuple[int, int, Mind]] = []

    @property
    def over(self) -> bool:
        return self.match.over

    def tick(self) -> None:
        self.match.tick()
        self.read_minds()

    def read_minds(self) -> None:
        for hero in range(HEROES):
            mind = self._read_mind(hero)
            if mind != self.minds[hero]:
                self.minds[hero] = mind
                self._changes.append((self.arena.tick, hero, mind))

    def replay(self) -> Replay:
        arena = self.arena
        return Replay(
            rulebook=arena.board.rulebook,
            seed=arena.seed,
            lineup=arena.lineup,
            players=self.players,
            ticks=arena.tick,
            fingerprint=arena.fingerprint(),
            orders=[
                (tick, hero, order, target if order in _AIMED else None, place, timer)
                for tick, hero, (order, target, place, timer, *_) in self._journal
            ],
            minds=self._changes,
        )

    def _read_mind(self, hero: int) -> Mind:
        commands = [command for command in self.match.players[hero].queue.slots if command]
        queue = tuple((command.description, float(command.timer)) for command in commands)
        centre = self.match.centres.get(hero)
        if centre is None:
            annotation = commands[0].annotation if commands else ""
            errand = "played by a person" if hero == self.match.human else annotation
            return Mind(errand, annotation, None, queue)
        tactic = centre.tactic.value if centre.tactic else ""
        return Mind(centre.errand, tactic, round(centre.chance, 2), queue)


class Playback:
    """A replay, run tick by tick."""

    def __init__(self, replay: Replay) -> None:
        self.replay, self.players = replay, replay.players
        self.arena = Arena(Board(replay.rulebook), replay.seed, replay.lineup)
        self.minds = [Mind()] * HEROES
        self._orders: dict[int, list[tuple[int, Command]]] = defaultdict(list)
        self._changes: dict[int, list[tuple[int, Mind]]] = defaultdict(list)
        for tick, hero, order, target, place, timer in replay.orders:
            self._orders[tick].append((hero, Command(order, target, place, timer)))
        for tick, hero, mind in replay.minds:
            self._changes[tick].append((hero, mind))

    @property
    def over(self) -> bool:
        return self.arena.tick >= self.replay.ticks or self.arena.winner != PLAYING

    def tick(self) -> None:
        self._give_orders()
        self.arena.advance(1)
        if self.over:  # a person may have bought something in the last moment
            self._give_orders()
        for hero, mind in self._changes[self.arena.tick]:
            self.minds[hero] = mind

    def _give_orders(self) -> None:
        for hero, command in self._orders[self.arena.tick]:
            self.arena.start(hero, command)


def check_replay(replay: Replay, path: Path) -> Arena:
    """Run a replay to its end, and refuse one that does not arrive where the match did."""
    playback = Playback(replay)
    while not playback.over:
        playback.tick()
    if playback.arena.fingerprint() != replay.fingerprint:
        raise UserError(f"{path} does not reproduce its match: it was changed after it was saved.")
    return playback.arena
