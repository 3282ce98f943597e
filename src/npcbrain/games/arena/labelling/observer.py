"""Playing one match while taking samples of five questions and finding their answers."""

from collections.abc import Callable, Collection
from functools import partial
from math import dist
from random import Random
from typing import Any

from npcbrain.bot import Offer, Tactic
from npcbrain.bot.encounter import ALONE, Encounter
from npcbrain.bot.growth import Growth
from npcbrain.bot.odds import Odds
from npcbrain.games.arena.labelling.rollout import SURE, roll_out
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.state import Records
from npcbrain.games.arena.tables import choice_row

Samples = dict[str, list[dict[str, Any]]]  # the rows of each question

# A net must also learn the states that its teacher avoids. So this share of risks is taken
# whatever the teacher thinks, and this share of skills and items is picked by dice.
STRAY_SHARE = 0.2
ENCOUNTER_SHARE = 0.2  # of the beats of fights; every tactic chosen in one is labelled
TRIP_SECONDS = 20
FIGHT_SECONDS = 10


def observe(series: Series, wanted: Collection[str], tries: int, game: int) -> Samples:
    """Bot a's samples. `tries` is the number of roll-outs of each tactic per encounter."""
    match, side, name = series.match(game), game % 2, f"{series.seed}/{game}"
    straying, sampling = Random(f"stray {name}"), Random(f"sample {name}")
    teachers = [match.centres_of(each)[0].judgement for each in (0, 1)]
    teacher, samples = teachers[side], Samples({question: [] for question in wanted})
    history: list[Records] = []  # the heroes before each beat
    trips: list[tuple[int, int, Odds]] = []  # beat, hero, odds
    fights: list[tuple[int, Encounter, dict[str, Any]]] = []  # beat, fight, row

    def strays(question: str) -> bool:
        return question in wanted and straying.random() < STRAY_SHARE

    def explore(hero: int, odds: Odds) -> float:
        if not strays("explore_risk"):
            return teacher.explore_risk(odds)
        trips.append((len(history) - 1, hero, odds))
        return SURE

    def grow(question: str, answer: Callable[[Growth], Offer], growth: Growth) -> Offer:
        offer = answer(growth)
        if question in wanted:
            samples[question].append(choice_row(growth, offer))
        return straying.choice(growth.offers) if strays(question) else offer

    def fight(encounter: Encounter) -> Tactic:
        tactic = teacher.tactic_choice(encounter)
        fights.append((len(history) - 1, encounter, choice_row(encounter, tactic)))
        return tactic

    for centre in match.centres_of(side):
        match.answer_by(
            [centre],
            explore_risk=partial(explore, centre.player.hero),
            battle_risk=lambda odds: SURE if strays("battle_risk") else teacher.battle_risk(odds),
            skill_choice=partial(grow, "skill_choice", teacher.skill_choice),
            item_choice=partial(grow, "item_choice", teacher.item_choice),
            tactic_choice=fight,
        )
    while not match.over:
        history.append(match.arena.units[:HEROES].copy())
        tried = sampling.random() < ENCOUNTER_SHARE and "tactic_choice" in wanted
        before = match.copy(teachers) if tried and match.referee.view(side).notices else None
        known = len(fights)
        match.beat()
        if before:
            for _, encounter, row in fights[known:]:
                for action, tactic in encounter.options().items():
                    row[f"gain_{action}"] = roll_out(before, teachers, encounter, tactic, tries)
                samples["tactic_choice"].append(row)
    for beat, hero, odds in trips:
        if len(later := history[beat : beat + TRIP_SECONDS + 1]) > TRIP_SECONDS:
            samples["explore_risk"].append({**odds.pattern(), "outcome": _trip(hero, later)})
    for beat, encounter, _ in fights if "battle_risk" in wanted else ():
        if outcome := _battle(encounter, history[beat : beat + FIGHT_SECONDS + 1]):
            samples["battle_risk"].append({**encounter.odds.pattern(), "outcome": outcome})
    return samples


def _trip(hero: int, later: list[Records]) -> str:
    """It went badly if the hero died near an enemy who was unseen when it set out."""
    for heroes in later:
        if not heroes["alive"][hero]:
            places = heroes[["x", "y"]].tolist()
            lurking = (heroes["side"] != hero // TEAM) & (later[0]["seen"] == 0)
            near = lurking & [dist(place, places[hero]) <= ALONE for place in places]
            return "caught" if near.any() else "safe"
    return "safe"


def _battle(fight: Encounter, during: list[Records]) -> str | None:
    """It was won if the enemy lost more health in it. A death costs a full bar more."""
    losses = [0.0, 0.0]
    fitness = [heroes["health"] / heroes["max_health"] + heroes["alive"] for heroes in during]
    for hero in (fight.me, *fight.allies, *fight.enemies):
        losses[hero.side] += fitness[0][hero.id] - min(row[hero.id] for row in fitness)
    if max(losses) <= 0.5:  # only a stand-off
        return None
    return "won" if losses[1 - fight.me.side] > losses[fight.me.side] else "lost"
