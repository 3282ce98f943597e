"""A whole game for the bot: two against two on an open field. See docs/bot.md."""

from math import dist
from random import Random

import numpy as np

from npcbrain.bot import (
    Building,
    Hero,
    Law,
    Memory,
    Offer,
    Order,
    Player,
    Referee,
    Region,
    Script,
    Strength,
    Team,
    Wave,
    World,
    random_judgement,
)


class Meadow:
    world = World(
        size=(60, 20),
        homes=((2, 10), (58, 10)),
        kinds=("knight",),
        items=("sword",),
        regions=(Region("meadow", "lane", (30, 10), 30, height=0, importance=5),),
        columns={"heroes": Hero._fields, "buildings": Building._fields, "waves": Wave._fields},
    )

    def __init__(self):
        self.time, self.commands, self.deaths = 0, {}, [0, 0]
        body = {"alive": 1, "health": 100, "max_health": 100, "base_health": 100, "base_attack": 9}
        same = dict.fromkeys(Hero._fields, 0) | body | {"reach": 3, "speed": 3}
        self.heroes = [
            Hero(**same)._replace(id=n, side=n // 2, x=2 + n // 2 * 56, y=9.1 + n % 2)
            for n in range(4)
        ]

    def clock(self):
        return self.time

    def read(self, table):
        if table == "heroes":
            return np.array(
                [
                    hero._replace(
                        in_sight=any(
                            other.side != hero.side and dist(other.place, hero.place) < 12
                            for other in self.heroes
                        )
                    )
                    for hero in self.heroes
                ],
                float,
            )
        if table == "waves":  # where to push in each lane; here, always the middle
            return np.array([Wave(side, 0, 30, 10, 1) for side in (0, 1)], float)
        return np.empty((0, len(Building._fields)))

    def offers(self, hero, order):
        return [Offer(0, "sword", health=0, attack=2, price=50)] if order == Order.BUY else []

    def start(self, hero, command):
        me = self.heroes[hero]
        if command.order == Order.BUY:
            self.heroes[hero] = me._replace(gold=me.gold - 50, item_attack=me.item_attack + 2)
        else:
            self.commands[hero] = command

    def progress(self):
        return [(0, False)] * 4  # percent done, and ended; here the timers end every command

    def step(self):
        self.time += 1
        wounds, before = [0] * 4, list(self.heroes)
        for me in before:
            order, target, place = self.commands[me.id][:3]
            goal = place or (me.place if target is None else before[target].place)
            goal = self.world.homes[me.side] if order == Order.RECALL else goal
            near = [e.id for e in before if e.side != me.side and dist(e.place, me.place) <= 3]
            if near and order not in (Order.MOVE, Order.RECALL):
                wounds[target if target in near else near[0]] += me.attack
            elif (span := dist(me.place, goal)) > 1:
                x, y = np.add(me.place, np.subtract(goal, me.place) * min(me.speed / span, 0.9))
                self.heroes[me.id] = me._replace(x=x, y=y)
        for me in self.heroes:
            home = self.world.homes[me.side]
            health = min(100, me.health - wounds[me.id] + 20 * (dist(me.place, home) < 6))
            if health <= 0:
                self.deaths[me.side] += 1
                me, health = me._replace(x=home[0], y=home[1] + 0.1), 100
            self.heroes[me.id] = me._replace(health=health, gold=me.gold + 1)


def play(west, east, seconds=300):
    game = Meadow()
    referee = Referee(game, Law(fight_distance=9, defence_distance=15))
    formula = Strength(
        gold=0,
        base_health=0.5,
        base_attack=5,
        skill_health=0.5,
        skill_attack=5,
        item_health=0.5,
        item_attack=5,
    )
    players = [Player(hero, game, referee) for hero in range(4)]
    teams = [
        Team(players[:2], Memory(game.world, formula), west),
        Team(players[2:], Memory(game.world, formula), east),
    ]
    for _ in range(seconds):
        for side, team in enumerate(teams):
            team.think(referee.view(side))
        for player in players:
            player.dispatch()
        game.step()
        referee.patrol()
        for player, (completion, ended) in zip(players, game.progress(), strict=True):
            player.follow(1, completion, ended)
    return game, referee


if __name__ == "__main__":
    game, referee = play(Script().judgement(), random_judgement(Random(0)))
    print("deaths:", game.deaths, "warnings:", len(referee.warnings))
