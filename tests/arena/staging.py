"""Scenes on the real map: a few heroes, placed by hand, with no creeps and no luck."""

from dataclasses import replace
from functools import cache
from math import dist

import yaml

from npcbrain.bot import Doctrine, Memory, Script
from npcbrain.bot.encounter import Encounter, fight_near
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.match import Bot, Match
from npcbrain.games.arena.rulebook import DATA, Rulebook, load_rulebook
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.state import BEAT

# The lineup is in the order of heroes.yaml.
WARDEN, REAVER, STALKER, PALADIN, BRUTE = range(5)  # west
RANGER, PYROMANCER, FROSTCALLER, GUNNER, WITCH = range(5, 10)  # east


@cache
def shipped():
    return Board(load_rulebook())


def series(a="scripted", b="scripted", seed=1, **changes):
    return Series.load(a, b, seed, **changes)


def changed_rules(referee=None, **numbers):
    rules = load_rulebook().model_dump()
    rules["combat"]["numbers"] |= numbers
    rules["referee"] |= referee or {}
    return Board(Rulebook.model_validate(rules))


def write_data(folder, name, change):
    """One of the shipped data files in `folder`, after `change` has edited it."""
    content = yaml.safe_load((DATA / f"{name}.yaml").read_text("utf-8"))
    change(content)
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")
    return folder


@cache
def _calm():
    return changed_rules(luck=0, natural_regen=0, wave_interval=9999, gold_per_second=0)


class Scene:
    """Heroes that are not placed stay at home. Nobody thinks unless a test asks for it."""

    def __init__(self, places, board=None, doctrine=None, **answers):
        self.arena = Arena(board or _calm(), 0, range(10))
        self.units = self.arena.units
        self.arena.clocks["tick"] = BEAT  # past the first wave
        self.units["gold"] = self.units["skill_points"] = 0
        self.units["moved_at"] = -99
        bot = Bot(replace(Script().judgement(), **answers), doctrine or Doctrine())
        self.match = Match(self.arena, [bot, bot])
        self.referee, self.players = self.match.referee, self.match.players
        self.move(places)

    def move(self, places):
        for hero, (x, y) in places.items():
            self.set(hero, x=x, y=y, next_x=x, next_y=y)
        waiting = self.units["ready_at"].copy()
        self.units["ready_at"] = 1e9  # a tick for all to look around, without a blow
        self.arena.advance(1)
        self.units["ready_at"] = waiting
        self.referee.patrol()

    def set(self, unit, **fields):
        for name, value in fields.items():
            self.units[unit][name] = value
        self.referee.patrol()

    def place(self, unit):
        return float(self.units[unit]["x"]), float(self.units[unit]["y"])

    def apart(self, one, other):
        return dist(self.place(one), self.place(other))

    def lost(self, unit):
        return float(self.units[unit]["max_health"] - self.units[unit]["health"])

    def building_at(self, place):
        return next(b.id for b in self.referee.view(0).buildings if b.place == place)

    def encounter(self, hero):
        view = self.referee.view(hero // 5)
        memory = Memory(self.arena.world, self.arena.board.rulebook.strength)
        memory.update(view)
        me = view.heroes[hero]
        return Encounter(me, fight_near(me, view, 30), view, memory, 0)

    def think(self, hero):
        centre, view = self.match.centres[hero], self.referee.view(hero // 5)
        centre.memory.update(view)
        centre.think(view)
        return centre

    def queue(self, hero):
        return [command for command in self.players[hero].queue.slots if command]

    def run(self, seconds):
        for _ in range(seconds):
            for player in self.players:
                player.dispatch()
            self.arena.advance(BEAT)
            self.referee.patrol()
            for player, progress in zip(self.players, self.arena.progress(), strict=True):
                player.follow(1, *progress)
