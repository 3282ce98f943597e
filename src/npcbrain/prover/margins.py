"""How near a condition is to turning, and where it is too near to ask."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.inputs import Input

TINY = np.finfo(np.float32).tiny


def cut_at_tiny(spec: Input) -> bool:
    """The step for `x > 0` lies at `TINY`, since a processor may take the numbers below for 0.

    No net could follow the rule in between, so no expectation is asked to hold there.
    """
    return spec.net and TINY in np.array(spec.steps, np.float32)


def margin(condition: Node, states: Floats) -> Doubles:
    """[rows]: above 0 where it holds, and below where it does not. Absence makes it infinite."""
    op, args = condition.op, condition.args
    if op == "not":
        return -margin(args[0], states)
    if op in ("and", "or"):
        parts = np.array([margin(arg, states) for arg in args])
        return np.asarray(parts.min(axis=0) if op == "and" else parts.max(axis=0))
    certain = np.where(condition.evaluate(states), np.inf, -np.inf)
    if op == "absent":
        return certain
    lead = args[0].evaluate(states).astype(float) - args[1].evaluate(states)
    if op in ("==", "!="):
        lead = abs(lead)
    return np.where(np.isnan(lead), certain, -lead if op in ("<", "<=", "==") else lead)
