"""Brains with random weights that use what version 2 of the format adds."""

from itertools import pairwise

import numpy as np

from npcbrain.brain.expressions.parser import parse_rule, parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    Always,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    Group,
    MixedHead,
    find_output,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record

_LAST = {"actions": "softmax", "buttons": "sigmoid", "axes": "linear", "mixed": "mixed"}


def number(name, low=-9, high=9, kind="float", **more):
    half = (high - low) / 2 or 1
    return Input(
        name=name, type=kind, min=low, max=high, offset=low + half, factor=1 / half, **more
    )


def flag(name, **more):
    return Input(name=name, type="bool", min=0, max=1, **more)


def category(name, *values, **more):
    return Input(name=name, type="category", min=0, max=len(values) - 1, values=values, **more)


def _head(groups, buttons, axes, rule):
    sets = [
        {"actions": tuple(Action(name=n, requires=rule(r)) for n, r in each.items()), "fallback": 0}
        for each in groups.values()
    ]
    pressed = tuple(Button(name=name, requires=rule(text)) for name, text in buttons.items())
    moved = tuple(Axis(name=n, min=-1, max=1, rest=0.25, offset=0.1, factor=0.5) for n in axes)
    if len(sets) + bool(pressed) + bool(moved) > 1:
        named = tuple(Group(name=name, **each) for name, each in zip(groups, sets, strict=True))
        return MixedHead(groups=named, buttons=pressed, axes=moved)
    if sets:
        return ActionsHead(**sets[0])
    return ButtonsHead(buttons=pressed) if pressed else AxesHead(axes=moved)


def random_record(
    inputs,
    derived=None,
    actions=None,
    groups=None,
    buttons=None,
    axes=(),
    always=(),
    clock=None,
    encodings=None,
    hidden=(8,),
    seed=0,
    **more,
):
    """Outputs map names to their `requires`, and the first action is the fallback. `always` has
    pairs of a rule and an output. `encodings` changes fields of derived values and memories."""
    groups = ({"action": actions} if actions else {}) | (groups or {})
    outputs = groups, buttons or {}, axes
    scope = Scope(inputs, _head(*outputs, lambda text: None), clock is not None)
    for name, text in (derived or {}).items():
        scope.derive(name, text, parse_value(text, scope), net=True)
    head = _head(*outputs, lambda text: text and parse_rule(text, scope))
    insisted = [Always(when=parse_rule(w, scope), then=find_output(t, head)) for w, t in always]

    def ranged(spec):
        low = 0 if getattr(spec, "op", "") in ("since", "held") else -10
        wide = {"min": low, "max": 10, "factor": 0.2} if spec.min == spec.max else {}
        return spec.model_copy(update=wide | (encodings or {}).get(spec.name, {}))

    memory, made = tuple(map(ranged, scope.memory)), tuple(map(ranged, scope.derived))
    sizes = [sum(spec.width for spec in (*inputs, *memory, *made)), *hidden, head.units]
    random, kinds = np.random.default_rng(seed), ["relu"] * len(hidden) + [_LAST[head.kind]]
    layers = tuple(
        Layer.from_arrays(random.normal(0, 2 / n**0.5, (m, n)), random.normal(0, 0.3, m), kind)
        for (n, m), kind in zip(pairwise(sizes), kinds, strict=True)
    )
    return Record(
        **{"name": "made", "model": "mlp"} | more,
        inputs=tuple(inputs),
        memory=memory,
        derived=made,
        clock=clock,
        head=head,
        always=tuple(insisted),
        learning=Learning(rule="squared" if head.kind == "axes" else "cross_entropy", rate=0.01),
        layers=layers,
    )
