"""Who decides for the NPC: any brain whose names fit the duel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decision
from npcbrain.brain.dice import MAX_SEED
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name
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

    @classmethod
    def load(cls, path: Path | None = None) -> Npc:
        return cls(Brain.load(path or BUILT_IN))

    def reset(self, seed: float | str) -> None:
        """For a new match: it forgets the last, and its dice are set."""
        self.character.reset(Random(seed).randint(0, MAX_SEED))

    def decide(self, signals: Mapping[str, float]) -> Decision:
        """Each call is a moment for its memory."""
        pairs = zip(self.brain.input_names, self.signals, strict=True)
        return self.character.decide({name: signals[signal] for name, signal in pairs})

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
