"""Playing one match while taking samples of five questions and finding their answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from math import dist
from random import Random

from npcbrain.bot import Judgement, Offer, Order, Tactic
from npcbrain.bot.encounter import ALONE, Encounter
from npcbrain.bot.growth import Growth
from npcbrain.bot.odds import Odds
from npcbrain.games.arena.labelling.growth import try_offers
from npcbrain.games.arena.labelling.rollout import SURE, SavedMatch, roll_out
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.series import Series

Row = dict[str, float | str]
Samples = dict[str, list[Row]]  # by question

# A net must also learn the states that its teacher avoids, so the players sometimes stray.
BOLD_SHARE = 0.2  # of risks, taken whatever the teacher thinks
STRAY_SHARE = 0.2  # of skills and items, picked by dice
SCRIPTED_SHARE = 0.35  # of heroes, who grow by the script all through a match
LABELLED_SHARE = 0.7  # of skill and item choices
ENCOUNTER_SHARE = 0.2  # of the beats of fights; every tactic chosen in one is labelled
TRIP_SECONDS = 20
FIGHT_SECONDS = 10


class Observer:
    """Stands between bot a's command centres in one match and their judgement."""

    def __init__(self, series: Series, game: int, wanted: Collection[str], tries: int = 1) -> None:
        self.wanted, self.tries = wanted, tries  # tries: roll-outs of each tactic per encounter
        self.match = series.match(game)
        self.samples: Samples = defaultdict(list)
        name = f"{series.seed}/{game}"
        self._straying, self._sampling = Random(f"stray {name}"), Random(f"sample {name}")
        self._teachers = [self.match.centres_of(side)[0].judgement for side in (0, 1)]
        self._trips: list[tuple[int, int, Odds]] = []  # beat, hero, odds
        self._fights: list[tuple[int, Encounter, Row]] = []  # beat, fight, pattern
        self._fitness: list[list[float]] = []  # [beat, hero], -1 when dead
        self._places: list[list[tuple[float, float, float]]] = []  # [beat, hero, (x, y, seen)]
        self._growing = "skill_choice" in wanted or "item_choice" in wanted
        self._side = game % 2  # bot a's
        for centre in self.match.centres_of(self._side):
            hero, teacher = centre.player.hero, centre.judgement
            by_script = self._straying.random() < SCRIPTED_SHARE and self._growing
            grower = series.a.settings.script.judgement() if by_script else teacher
            centre.judgement = replace(
                teacher,
                explore_risk=partial(self._explore, teacher, hero),
                battle_risk=partial(self._battle, teacher),
                skill_choice=partial(self._grow, grower),
                item_choice=partial(self._grow, grower),
                tactic_choice=partial(self._tactic, teacher),
            )

    def run(self) -> Samples:
        match = self.match
        while not match.over:
            heroes = match.arena.units[:HEROES]
            self._fitness.append(
                (heroes["health"] / heroes["max_health"] + heroes["alive"] - 1).tolist()
            )
            self._places.append(heroes[["x", "y", "seen"]].tolist())
            save = self._sampling.random() < ENCOUNTER_SHARE and "tactic_choice" in self.wanted
            save = save and bool(match.referee.view(self._side).notices)
            saved, known = SavedMatch(match) if save else None, len(self._fights)
            match.beat()
            if saved:
                for _, fight, pattern in self._fights[known:]:
                    self._try_tactics(saved, fight, pattern)
        self._judge_trips()
        self._judge_fights()
        return {question: self.samples[question] for question in self.wanted}

    def _strays(self, question: str, share: float) -> bool:
        return question in self.wanted and self._straying.random() < share

    def _explore(self, teacher: Judgement, hero: int, odds: Odds) -> float:
        if not self._strays("explore_risk", BOLD_SHARE):
            return teacher.explore_risk(odds)
        self._trips.append((len(self._fitness) - 1, hero, odds))
        return SURE

    def _battle(self, teacher: Judgement, odds: Odds) -> float:
        return SURE if self._strays("battle_risk", BOLD_SHARE) else teacher.battle_risk(odds)

    def _grow(self, teacher: Judgement, growth: Growth) -> Offer:
        learning = growth.order == Order.LEARN
        question = "skill_choice" if learning else "item_choice"
        dice = Random(self._sampling.getrandbits(32))
        if dice.random() < LABELLED_SHARE and question in self.wanted and len(growth.offers) > 1:
            gains = try_offers(self.match.arena, growth, dice)
            named = {f"gain_{action}": gain for action, gain in gains.items()}
            self.samples[question].append({**growth.pattern(), **named})
        if self._strays(question, STRAY_SHARE):
            return self._straying.choice(growth.offers)
        return teacher.skill_choice(growth) if learning else teacher.item_choice(growth)

    def _tactic(self, teacher: Judgement, fight: Encounter) -> Tactic:
        tactic = teacher.tactic_choice(fight)
        pattern: Row = {**fight.pattern(), "taken": tactic.value}
        self._fights.append((len(self._fitness) - 1, fight, pattern))
        return tactic

    def _try_tactics(self, saved: SavedMatch, fight: Encounter, row: Row) -> None:
        dice = [f"{fight.view.time}/{attempt}" for attempt in range(self.tries)]
        for tactic in fight.possible():
            gains = [roll_out(saved, self._teachers, fight.me.id, tactic, d) for d in dice]
            row[f"gain_{tactic.value}"] = sum(gains) / len(gains)
        self.samples["tactic_choice"].append(row)

    def _judge_trips(self) -> None:
        """A trip went badly if the hero soon died near an enemy who was unseen when it set out."""
        for beat, hero, odds in self._trips:
            later = self._fitness[beat : beat + TRIP_SECONDS + 1]
            if len(later) > TRIP_SECONDS:
                death = next((beat + n for n, row in enumerate(later) if row[hero] < 0), None)
                caught = death is not None and any(
                    other // TEAM != hero // TEAM
                    and not self._places[beat][other][2]
                    and dist(place[:2], self._places[death][hero][:2]) <= ALONE
                    for other, place in enumerate(self._places[death])
                )
                outcome = "caught" if caught else "safe"
                self.samples["explore_risk"].append({**odds.pattern(), "outcome": outcome})

    def _judge_fights(self) -> None:
        """A fight was won if the enemy lost more health in it. A death costs a full bar more."""
        for beat, fight, _ in self._fights:
            during = self._fitness[beat : beat + FIGHT_SECONDS + 1]
            losses = [0.0, 0.0]
            for hero in (fight.me, *fight.allies, *fight.enemies):
                losses[hero.id // TEAM] += during[0][hero.id] - min(row[hero.id] for row in during)
            ours, theirs = losses[fight.me.side], losses[1 - fight.me.side]
            if max(ours, theirs) > 0.5:  # less is only a stand-off
                outcome = "won" if theirs > ours else "lost"
                self.samples["battle_risk"].append({**fight.odds.pattern(), "outcome": outcome})


def observe(series: Series, wanted: Collection[str], tries: int, game: int) -> Samples:
    return Observer(series, game, wanted, tries).run()
