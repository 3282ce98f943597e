"""The four competitive nets before their first game: a few rules of thumb."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from npcbrain.bot.encounter import TACTIC_INPUTS
from npcbrain.bot.outlook import ERRAND_INPUTS, LANES
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record, TableLayout
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.weights import Terms, as_weights
from npcbrain.games.arena.rulebook import Effect, Rulebook, read_yaml

FIGHTING, GROWING = ("errand_choice", "tactic_choice"), ("skill_choice", "item_choice")
BEGINNERS = (*FIGHTING, *GROWING)


def _rules_of_thumb(question: str) -> dict[str, dict[str, float]]:
    rules: dict[str, dict[str, float]] = read_yaml(Path(__file__).with_name("start.yaml"))[question]
    return rules


def learned_weights(question: str) -> Iterator[tuple[float, list[tuple[str, str]]]]:
    """Each number of an errand or a tactic, with the actions and inputs whose weight it is."""
    for action, weights in _rules_of_thumb(question).items():
        for name, start in weights.items():
            lanes = [(f"push_{lane}", f"{lane}_{name}") for lane in LANES]
            yield start, lanes if action == "push" else [(action, name)]


def effect_terms(question: str, rulebook: Rulebook) -> dict[str, Terms]:
    """What each effect adds to the logits of the skills or the items that have it."""
    offers: dict[str, Mapping[Effect, float]] = {n: i.effects for n, i in rulebook.items.items()}
    if question == "skill_choice":
        kinds = rulebook.heroes.items()
        offers = {f"{hero}_{n}": skill for hero, kind in kinds for n, skill in kind.skills.items()}
    terms: dict[str, Terms] = {}
    rules = _rules_of_thumb(question)
    for action, effects in offers.items():
        for effect, amount in effects.items():
            own = {(action, name): amount * weight for name, weight in rules[effect].items()}
            terms[effect] = {**terms.get(effect, {}), **own}
    return terms


def beginner(question: str, rulebook: Rulebook) -> Brain:
    inputs = [_input(name, question, rulebook) for name in lessons.INPUTS[question]]
    actions = [
        Action(name=name, requires=parse_rule(rule["requires"], inputs) if rule else None)
        for name, rule in lessons.actions(question, rulebook).items()
    ]
    if question in GROWING:
        parts = list(effect_terms(question, rulebook).values())
    else:
        parts = [dict.fromkeys(places, start) for start, places in learned_weights(question)]
    table = as_weights(parts, inputs, [action.name for action in actions]).sum(axis=2)
    fallback = max(index for index, action in enumerate(actions) if not action.requires)
    record = Record(
        name=question,
        model="competitive",
        inputs=tuple(inputs),
        head=ActionsHead(actions=tuple(actions), fallback=fallback),
        table=TableLayout(target="choice"),
        learning=Learning(rule="winner", rate=0.05, margin=1.0),
        layers=(Layer.from_arrays(table[:, :-1], table[:, -1], "linear"),),
    )
    return Brain(record)


def _input(name: str, question: str, rulebook: Rulebook) -> Input:
    if name == "hero":
        kinds = tuple(rulebook.heroes)
        return Input(name=name, type="category", values=kinds, min=0, max=len(kinds) - 1)
    dearest = max(item.price for item in rulebook.items.values())
    ranges = {"errand_choice": ERRAND_INPUTS, "tactic_choice": TACTIC_INPUTS}.get(
        question, lessons.BUILD_INPUTS | {"budget": (0, dearest), "rate": (0.5, 2.5)}
    )
    a, b = ranges[name]
    return Input(name=name, type="float", min=a, max=b, offset=(a + b) / 2, factor=2 / (b - a))
