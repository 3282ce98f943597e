"""Trained brains as the answers to a command centre's questions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from npcbrain.bot.odds import Odds
from npcbrain.bot.policy.judgement import Judgement, Scene
from npcbrain.brain.brain import Brain
from npcbrain.brain.character import Character
from npcbrain.brain.dice import MAX_SEED
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.heads import RiskHead

QUESTIONS = tuple(field.name for field in fields(Judgement))
RISKS = ("explore_risk", "battle_risk")
STRATEGY = "errand_choice"  # the one that may be left without a brain


class Nets:
    """Brains, by the name of the question. Each reads the inputs that it names."""

    def __init__(self, brains: Mapping[str, Brain]) -> None:
        self.brains = dict(brains)
        self._accepts: dict[str, str] = {}  # the action that takes the risk
        for question, brain in brains.items():
            if question in RISKS:
                if not isinstance(head := brain.record.head, RiskHead) or brain.record.rows:
                    raise UserError(f"{question} must be a risk neuron: train it with model=risk.")
                self._accepts[question] = brain.output_names[head.accept]
            elif brain.kind != "actions":
                raise UserError(f"{question} must choose one of its actions, not {brain.kind}.")
        self._actions = {question: set(brain.output_names) for question, brain in brains.items()}
        self._margins: dict[tuple[object, ...], float] = {}  # a neuron has few states

    @classmethod
    def load(cls, *folders: str | os.PathLike[str]) -> Nets:
        """Take each brain from the first folder that has NAME.json, NAME/ or NAME/latest."""
        brains: dict[str, Brain] = {}
        for folder in map(Path, reversed(folders)):
            found = {}
            for name in QUESTIONS:
                for path in (folder / f"{name}.json", folder / name / "brain.json", folder / name):
                    if name not in found and path.exists():
                        found[name] = Brain.load(path / "latest" if path.is_dir() else path)
            if not found:
                raise UserError(f"{folder} holds no brain named {listing(QUESTIONS)}.")
            brains |= found
        if missing := [name for name in QUESTIONS if name not in (*brains, STRATEGY)]:
            raise UserError(f"There is no brain for {listing(missing)} in {listing(folders)}.")
        return cls(brains)

    def judgement(self, seed: int | str | None = None) -> Judgement:
        """For one match. Each hero has its own memory in each brain, and dice that `seed` fixes."""
        choose = partial(self._choose, {}, Random(seed))
        answers: dict[str, Any] = {
            name: partial(self._margin if name in RISKS else choose, name) for name in self.brains
        }
        return Judgement(**answers)

    def _margin(self, question: str, odds: Odds) -> float:
        key = question, odds.unbeaten(), len(odds.enemies)
        if key not in self._margins:
            brain = self.brains[question]
            logits = brain.decide(_state(brain, odds.pattern())).logits
            self._margins[key] = logits[self._accepts[question]]
        return self._margins[key]

    def _choose(
        self,
        characters: dict[tuple[str, int], Character],
        dice: Random,
        question: str,
        scene: Scene,
    ) -> Any:
        brain, options, key = self.brains[question], scene.options(), (question, scene.me.id)
        if brain.recall.size and key not in characters:
            characters[key] = brain.spawn(seed=dice.randint(0, MAX_SEED))
        known = list(filter(self._actions[question].__contains__, options))
        decision = characters.get(key, brain).decide(_state(brain, scene.pattern()), allowed=known)
        # A brain may know none of the options, as when the game has new items.
        return options.get(brain.output_names[decision.index]) or next(iter(options.values()))


def _state(brain: Brain, pattern: Mapping[str, object]) -> list[object]:
    try:
        return list(map(pattern.__getitem__, brain.input_names))
    except KeyError as error:
        name = error.args[0]
        raise UserError(
            f"The brain {brain.name} reads {name!r}, which the bot does not perceive. "
            f"{suggestion(name, pattern)}"
        ) from error
