"""What a run tells the teaching of expectations."""

from collections.abc import Callable
from typing import NamedTuple

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Floats


class Anchors(NamedTuple):
    """What a net must keep to while it is taught."""

    states: Floats  # [rows, state] that it has learned from
    keeps: Callable[[Brain, Brain], bool]  # whether the taught brain is as good as the learned one
    settled: bool = False  # Its decisions in all other states matter as much, as under from=.
    costly: bool = False  # `keeps` plays a game, and so is asked only at the end.
