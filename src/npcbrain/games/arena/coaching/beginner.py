"""The errand net and the tactic net before their first game: a few rules of thumb."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from npcbrain.bot.perception.encounter import TACTIC_INPUTS
from npcbrain.bot.perception.outlook import ERRAND_INPUTS, LANES
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record, TableLayout
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.pupil import BIAS
from npcbrain.games.arena.rulebook import Rulebook, read_yaml

BEGINNERS = {"errand_choice": ERRAND_INPUTS, "tactic_choice": TACTIC_INPUTS}


def learned_weights(question: str) -> Iterator[tuple[float, list[tuple[str, str]]]]:
    """Each number of start.yaml, with the actions and inputs whose weight it is."""
    for action, weights in read_yaml(Path(__file__).with_name("start.yaml"))[question].items():
        for name, start in weights.items():
            lanes = [(f"push_{lane}", f"{lane}_{name}") for lane in LANES]
            yield start, lanes if action == "push" else [(action, name)]


def beginner(question: str, rulebook: Rulebook) -> Brain:
    ranges = BEGINNERS[question]
    starts = {place: start for start, places in learned_weights(question) for place in places}
    inputs = [
        Input(name=name, type="float", min=a, max=b, offset=(a + b) / 2, factor=2 / (b - a))
        for name, (a, b) in ranges.items()
    ]
    actions = [
        Action(name=name, requires=parse_rule(rule["requires"], inputs) if rule else None)
        for name, rule in lessons.actions(question, rulebook).items()
    ]
    table = np.array([[starts.get((a.name, x), 0.0) for x in (*ranges, BIAS)] for a in actions])
    offsets, factors = np.array([(spec.offset, spec.factor) for spec in inputs]).T
    weights, bias = table[:, :-1] / factors, table[:, -1] + table[:, :-1] @ offsets
    fallback = max(index for index, action in enumerate(actions) if not action.requires)
    record = Record(
        name=question,
        model="competitive",
        inputs=tuple(inputs),
        head=ActionsHead(actions=tuple(actions), fallback=fallback),
        table=TableLayout(target="choice"),
        learning=Learning(rule="winner", rate=0.05, margin=1.0),
        layers=(Layer.from_arrays(weights, bias, "linear"),),
    )
    return Brain(record)
