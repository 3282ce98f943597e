"""Brains with random weights, of every kind that a record can hold."""

from itertools import pairwise

import numpy as np

from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    RiskHead,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.brain.rule_parser import parse_rule


def number(name, low, high, kind="float"):
    half = (high - low) / 2 or 1
    return Input(name=name, type=kind, min=low, max=high, offset=low + half, factor=1 / half)


def flag(name):
    return Input(name=name, type="bool", min=0, max=1)


def category(name, *values):
    return Input(name=name, type="category", min=0, max=len(values) - 1, values=values)


NPC_INPUTS = (
    number("health", 0, 2, "int"),
    flag("knife"),
    flag("gun"),
    number("ammo", 0, 2, "int"),
)
NPC_RULES = {
    "shoot": "gun and ammo > 0",
    "knife_attack": "knife",
    "reload": "gun and ammo == 0",
    "flee": None,
}
MIXED_INPUTS = (
    number("distance", 0.1, 30.3),
    category("weapon", "bow", "sword", "staff"),
    number("angle", -3.14, 3.14),
    number("gold", -5, 100_000, "int"),
    flag("seen"),
    number("constant", 7, 7),
)
MIXED_RULES = {
    "wait": None,
    "strike": "weapon == sword and not distance > 2.1",
    "cast": "weapon != bow and (distance * 0.1 + angle >= 0.3 or -angle * angle < -4)",
    "buy": "gold - 3 * seen >= 50 and angle != 0.1",
    "hide": "distance == 0.1 or 1 > 2 or seen",
}


def outputs(kind, rules, inputs, **fields):
    return tuple(
        kind(name=name, requires=parse_rule(text, inputs) if text else None, **fields)
        for name, text in rules.items()
    )


def actions(rules, inputs, kind=ActionsHead, **fields):
    fallback = list(rules.values()).index(None)
    return kind(actions=outputs(Action, rules, inputs), fallback=fallback, **fields)


def axes(**ranges):
    return AxesHead(
        axes=tuple(
            Axis(name=name, min=low, max=high, rest=low, offset=low, factor=1.25 * (high - low))
            for name, (low, high) in ranges.items()
        )
    )


def brain(name, inputs, head, hidden=(), last="sigmoid", rule="squared", seed=0, **fields):
    """`hidden` is pairs of a width and an activation."""
    random = np.random.default_rng(seed)
    sizes = [sum(spec.width for spec in inputs), *(width for width, _ in hidden), head.units]
    layers = []
    for (before, units), kind in zip(pairwise(sizes), [*(k for _, k in hidden), last], strict=True):
        weights = random.normal(size=(units, before)) * 2 / np.sqrt(before)
        bias = -0.5 * (weights**2).sum(axis=1) if rule == "glvq" else random.normal(size=units) / 4
        layers.append(Layer.from_arrays(weights, bias, kind))
    learning = Learning(rule=rule, rate=0.05, margin=0.5, steepness=3)
    return Record(
        name=name, model="bpn", inputs=inputs, head=head, layers=layers, learning=learning, **fields
    )


def npc(name="npc_decision", seed=0):
    return brain(name, NPC_INPUTS, actions(NPC_RULES, NPC_INPUTS), [(8, "sigmoid")], seed=seed)


def plain(name, inputs, hidden, count, **fields):
    """A net of so many inputs and actions, with no rules."""
    specs = tuple(number(f"x{i}", -1, 1) for i in range(inputs))
    head = actions({f"a{k}": None for k in range(count)}, specs)
    return brain(name, specs, head, hidden, **fields)


def every_kind():
    """Each head, activation and learning rule, and widths that leave part of a block over."""
    mixed, rules = MIXED_INPUTS, MIXED_RULES
    choice, controls = actions(rules, mixed), axes(steer=(-1, 1), throttle=(0, 250))
    buttons = ButtonsHead(buttons=outputs(Button, rules, mixed, threshold=0.4))
    risky = {"go": "gold > 0", "stay": None}
    strict = {"out_of_range": "fallback"}
    return [
        npc(),
        brain("deep", mixed, choice, [(37, "relu"), (5, "sigmoid")], "softmax", "cross_entropy"),
        brain("competitive", mixed, choice, (), "linear", "winner", **strict),
        brain("prototypes", mixed, actions(rules, mixed, units_per_action=3), (), "linear", "glvq"),
        brain("risk", mixed, actions(risky, mixed, RiskHead, accept=0, tolerance=1e-6)),
        brain("buttons", mixed, buttons, [(6, "relu")], rule="cross_entropy", **strict),
        brain("axes", mixed, controls, [(7, "sigmoid")]),
        brain("linear_axes", NPC_INPUTS, controls, [(3, "relu")], "linear", **strict),
    ]


def renamed(record, name):
    return record.model_copy(update={"name": name})
