"""Who decides for the NPC: any brain whose names fit the duel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decision
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Floats, find_name
from npcbrain.games.duel.rules import ACTIONS, SIGNALS

BUILT_IN = Path(__file__).with_name("npc.brain.json")  # the task npc_decision, trained


class Npc:
    """A brain's inputs and actions are matched by name, so their order does not matter."""

    def __init__(self, brain: Brain) -> None:
        if brain.kind != "actions":
            raise UserError(
                f"The duel needs a brain that picks one action, but {brain.name} has {brain.kind}."
            )
        self.brain = brain
        self.signals = _matched(brain, brain.input_names, SIGNALS, "input")
        self.actions = _matched(brain, brain.output_names, ACTIONS, "action")  # by its index
        self.character = brain.spawn()
        self._remembered = np.zeros(len(brain.record.memory), np.float32)  # at the last decision

    @classmethod
    def load(cls, path: Path | None = None) -> Npc:
        return cls(Brain.load(path or BUILT_IN))

    def sees(self, signals: Mapping[str, float]) -> Floats:
        """The brain's raw state."""
        return np.append(self.brain.raw_inputs(self._named(signals)), self._remembered)

    def _named(self, signals: Mapping[str, float]) -> dict[str, float]:
        pairs = zip(self.brain.input_names, self.signals, strict=True)
        return {name: signals[signal] for name, signal in pairs}

    def decide(self, signals: Mapping[str, float]) -> Decision:
        """Each call is a moment for its memory, which `character.reset` clears."""
        decision = self.character.decide(self._named(signals))
        self._remembered = decision.state[len(self.signals) :]
        return decision

    def action(self, signals: Mapping[str, float]) -> str:
        """One of the duel's `ACTIONS`."""
        return self.actions[self.decide(signals).index]


def _matched(brain: Brain, names: Sequence[str], known: tuple[str, ...], what: str) -> list[str]:
    found = []
    for name in names:
        index = find_name(name, known)
        if index is None:
            raise UserError(
                f"{brain.name} has the {what} {name!r}, which the duel does not know. "
                f"Train a brain whose {what}s are among: {listing(known)}."
            )
        found.append(known[index])
    return found
