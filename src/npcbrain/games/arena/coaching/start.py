"""start.yaml: the rules of thumb that the nets start from, and which weights may change."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from npcbrain.bot.outlook import LANES
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer
from npcbrain.games.arena.coaching.weights import BIAS, Terms, as_weights
from npcbrain.games.arena.contestant import BRAINS
from npcbrain.games.arena.rulebook import Effect, HealthEffect, Rulebook, read_yaml
from npcbrain.games.arena.tables import task_of

FIGHTING, GROWING = ("errand_choice", "tactic_choice"), ("skill_choice", "item_choice")
CHOICES = (*FIGHTING, *GROWING)
_RULES_OF_THUMB = Path(__file__).with_name("start.yaml")

#: A nudge of one of a risk neuron's weights, or as a share, of what an effect is worth.
NUDGES = {"explore_risk": 0.4, "battle_risk": 0.25, "skill_choice": 0.2, "item_choice": 0.2}
#: What toughness is worth may depend on these inputs: the middle of each, and its half-width.
DEPENDS = {"reach": (4.0, 2.0), "level": (7.0, 6.0)}


def learned_weights(question: str) -> Iterator[tuple[float, list[tuple[str, str]]]]:
    """Each number of an errand or a tactic, with the actions and inputs whose weight it is."""
    for action, weights in read_yaml(_RULES_OF_THUMB)[question].items():
        for name, start in weights.items():
            lanes = [(f"push_{lane}", f"{lane}_{name}") for lane in LANES]
            yield start, lanes if action == "push" else [(action, name)]


def _effect_terms(question: str, rulebook: Rulebook) -> dict[str, Terms]:
    """What each effect adds to the logits of the skills or the items that have it."""
    offers: dict[str, Mapping[Effect, float]] = {n: i.effects for n, i in rulebook.items.items()}
    if question == "skill_choice":
        kinds = rulebook.heroes.items()
        offers = {f"{hero}_{n}": skill for hero, kind in kinds for n, skill in kind.skills.items()}
    terms: dict[str, Terms] = {}
    rules = read_yaml(_RULES_OF_THUMB)[question]
    for action, effects in offers.items():
        for effect, amount in effects.items():
            for name, weight in rules[effect].items():
                terms.setdefault(effect, {})[action, name] = amount * weight
    return terms


def nudges(question: str, brain: Brain, rulebook: Rulebook) -> Doubles:
    """[action, feature, nudge]: the ways in which the evolution strategy may change a net."""
    actions = brain.output_names
    # Not a risk neuron's threshold, so that it still fears five stronger enemies.
    parts: list[Terms] = [{(actions[1], name): 1.0} for name in brain.input_names]
    if question in GROWING:
        effects = _effect_terms(question, rulebook)
        tough = dict.fromkeys(actions, 0.0)
        for effect in get_args(HealthEffect):
            for action in actions if effect != "speed" else ():
                tough[action] += effects.get(effect, {}).get((action, BIAS), 0.0) / 2
        parts = list(effects.values()) + [
            {(action, name): worth / width for action, worth in tough.items()}
            | {(action, BIAS): -worth * middle / width for action, worth in tough.items()}
            for name, (middle, width) in DEPENDS.items()
        ]
    return NUDGES[question] * as_weights(parts, brain.record.inputs, actions)


def fresh_brain(question: str, rulebook: Rulebook) -> Brain:
    """The rules of thumb, on the shipped net's inputs and a rulebook's heroes, skills and items."""
    shipped = Brain.load(BRAINS / f"{question}.json").record
    inputs = tuple(_for_rules(spec, rulebook) for spec in shipped.inputs)
    rules = task_of(question, rulebook)["actions"]
    actions = tuple(
        Action(name=name, requires=parse_rule(rule["requires"], inputs) if rule else None)
        for name, rule in rules.items()
    )
    if question in GROWING:
        parts = list(_effect_terms(question, rulebook).values())
    else:
        parts = [dict.fromkeys(places, start) for start, places in learned_weights(question)]
    table = as_weights(parts, inputs, list(rules)).sum(axis=2)
    fallback = max(index for index, action in enumerate(actions) if not action.requires)
    head = ActionsHead(actions=actions, fallback=fallback)
    layers = (Layer.from_arrays(table[:, :-1], table[:, -1], "linear"),)
    return Brain(shipped.model_copy(update={"inputs": inputs, "head": head, "layers": layers}))


def _for_rules(spec: Input, rulebook: Rulebook) -> Input:
    dearest = max(item.price for item in rulebook.items.values())
    changes: dict[str, Any] = {
        "hero": {"values": tuple(rulebook.heroes), "max": len(rulebook.heroes) - 1},
        "budget": {"max": dearest, "offset": dearest / 2, "factor": 2 / dearest},
    }
    return spec.model_copy(update=changes.get(spec.name))
