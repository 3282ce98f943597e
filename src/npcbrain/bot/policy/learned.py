"""Trained brains as the answers to a command centre's questions."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from npcbrain.bot.encounter import Encounter, Tactic
from npcbrain.bot.game import Offer
from npcbrain.bot.growth import Growth
from npcbrain.bot.odds import Odds
from npcbrain.bot.outlook import Errand, Outlook
from npcbrain.bot.policy.judgement import Judgement
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.heads import RiskHead

QUESTIONS = tuple(field.name for field in fields(Judgement))
STRATEGY = "errand_choice"  # the one that may be left without a brain
_NAMES = {choice: choice.value for choice in (*Tactic, *Errand)}


class Nets:
    """Brains, by the name of the question. Each reads the inputs that it names."""

    def __init__(self, brains: Mapping[str, Brain]) -> None:
        self.brains = dict(brains)
        self._accepts: dict[str, str] = {}  # the action that takes the risk
        for question in QUESTIONS:
            if question == STRATEGY and question not in brains:
                continue
            brain, head = brains[question], brains[question].record.head
            if not question.endswith("_risk"):
                if brain.kind != "actions":
                    raise UserError(f"{question} must choose one of its actions, not {brain.kind}.")
            elif isinstance(head, RiskHead):
                self._accepts[question] = brain.output_names[head.accept]
            else:
                raise UserError(f"{question} must be a risk neuron: train it with model=risk.")
        self._actions = {question: set(brain.output_names) for question, brain in brains.items()}
        self._margins: dict[tuple[object, ...], float] = {}  # a neuron has few states

    @classmethod
    def load(cls, *folders: str | os.PathLike[str]) -> Nets:
        """Take each brain from the first folder that has NAME.json, NAME/ or NAME/latest."""
        brains: dict[str, Brain] = {}
        for folder in map(Path, reversed(folders)):
            found = {}
            for name in QUESTIONS:
                if (folder / f"{name}.json").is_file():
                    found[name] = Brain.load(folder / f"{name}.json")
                elif (folder / name / "brain.json").is_file():
                    found[name] = Brain.load(folder / name)
                elif (folder / name).is_dir():
                    found[name] = Brain.load(folder / name / "latest")
            if not found:
                raise UserError(f"{folder} holds no brain named {listing(QUESTIONS)}.")
            brains |= found
        if missing := [name for name in QUESTIONS if name not in (*brains, STRATEGY)]:
            raise UserError(f"There is no brain for {listing(missing)} in {listing(folders)}.")
        return cls(brains)

    def judgement(self) -> Judgement:
        errand = self.errand if STRATEGY in self.brains else None
        return Judgement(self.explore, self.battle, self.skill, self.item, self.tactic, errand)

    def explore(self, odds: Odds) -> float:
        return self._margin("explore_risk", odds)

    def battle(self, odds: Odds) -> float:
        return self._margin("battle_risk", odds)

    def skill(self, growth: Growth) -> Offer:
        return self._take("skill_choice", growth)

    def item(self, growth: Growth) -> Offer:
        return self._take("item_choice", growth)

    def tactic(self, fight: Encounter) -> Tactic:
        possible = fight.possible()
        return possible[self._pick("tactic_choice", fight.pattern(), [_NAMES[t] for t in possible])]

    def errand(self, outlook: Outlook) -> Errand:
        possible = outlook.possible()
        return possible[self._pick(STRATEGY, outlook.pattern(), [_NAMES[e] for e in possible])]

    def _take(self, question: str, growth: Growth) -> Offer:
        names = [growth.action(offer) for offer in growth.offers]
        return growth.offers[self._pick(question, growth.pattern(), names)]

    def _margin(self, question: str, odds: Odds) -> float:
        key = question, odds.unbeaten(), len(odds.enemies)
        if key not in self._margins:
            brain = self.brains[question]
            logits = brain.decide(_state(brain, odds.pattern())).logits
            self._margins[key] = logits[self._accepts[question]]
        return self._margins[key]

    def _pick(self, question: str, pattern: Mapping[str, object], names: Sequence[str]) -> int:
        """The place in `names` of the winning unit among those that can be taken now."""
        brain = self.brains[question]
        known = list(filter(self._actions[question].__contains__, names))
        action = brain.output_names[brain.decide(_state(brain, pattern), allowed=known).index]
        # A brain may know none of them, as when the game has new items.
        return names.index(action) if action in names else 0


def _state(brain: Brain, pattern: Mapping[str, object]) -> list[object]:
    try:
        return list(map(pattern.__getitem__, brain.input_names))
    except KeyError as error:
        name = error.args[0]
        raise UserError(
            f"The brain {brain.name} reads {name!r}, which the bot does not perceive. "
            f"{suggestion(name, pattern)}"
        ) from error
