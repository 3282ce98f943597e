"""A sitting at the duel: match after match, with pauses, corrections and recording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from random import Random
from typing import Literal

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.games.duel.corrections import Corrections, Recording
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.players import PLAYERS, Player
from npcbrain.games.duel.rules import Controls, Event, Match, Winner

Phase = Literal["ready", "playing", "paused", "learning", "over"]
BREAK_TICKS = 110  # between matches


class Duel:
    """With `corrections` the user is the player; with a `recording` the user is the NPC."""

    def __init__(
        self,
        npc: Npc,
        seed: int | None = None,
        corrections: Corrections | None = None,
        recording: Recording | None = None,
        players: dict[str, Player] = PLAYERS,
        tell: Callable[[str], None] = lambda note: None,
    ) -> None:
        """`tell` also gets each note that the panel shows."""
        self._tell, self._dice = tell, Random(seed)
        self.npc, self.corrections, self.recording = npc, corrections, recording
        self.score: Counter[Winner] = Counter()
        self.notes: list[str] = []  # what the user has been told, the latest last
        self._random = np.random.default_rng(seed)
        self._players = list(players.items())
        self._learner = ThreadPoolExecutor(1)  # the window stays alive while torch loads
        self._learning: Future[tuple[Npc, str]] | None = None
        self._start_match()
        self.phase: Phase = "ready"

    def _note(self, note: str) -> None:
        self.notes.append(note)
        self._tell(note)

    def _start_match(self) -> None:
        self.match = Match(self._random)
        self.npc.reset(self._dice.random())
        self.player_name, self._player = self._players[self.score.total() % len(self._players)]
        self._rest = BREAK_TICKS
        self.action: str | None = None
        self.phase = "ready" if self.recording else "playing"
        self._decide()

    def _decide(self) -> None:
        # Kept, so that a correction is for the state on the panel even once the NPC is gone.
        self.signals, self.state = self.match.signals, self.match.state
        self.decision = self.npc.decide(self.signals)
        if not self.recording:
            self.action = self.npc.actions[self.decision.index]

    def tick(self, controls: Controls) -> list[Event]:
        if self.phase == "ready" and not self.recording and (controls.move or controls.fire):
            self.phase = "playing"
        if self.phase == "playing":
            return self._play(controls)
        if self.phase == "over":
            self._rest -= 1
            if not self._rest:
                self._start_match()
        elif self._learning and self._learning.done():
            self._finish_learning(self._learning)
        return []

    def _play(self, controls: Controls) -> list[Event]:
        match = self.match
        assert self.action is not None
        if self.recording:
            controls = self._player(match)
            if match.decision_due:
                self.recording.add(match.state, self.action)
        match.tick(controls, self.action)
        if match.winner:
            self.score[match.winner] += 1
            self.phase = "over"
            try:
                if self.recording:
                    self.recording.save()
            except (UserError, OSError) as error:  # such as a spreadsheet that holds the file
                self._note(f"Not saved yet, and tried again after the next match: {error}")
        elif match.decision_due:
            changed = match.state != self.state
            self._decide()
            if self.recording and changed:
                # Else the moment that a person needs to react would be recorded as a choice.
                self.phase, self.action = "ready", None
        return match.events

    def pause(self) -> None:
        """Or go on."""
        if self.phase in ("playing", "over") or (self.phase == "ready" and not self.recording):
            self.phase = "paused"
        elif self.phase == "paused":
            self._go_on()

    def _go_on(self) -> None:
        self.phase = "over" if self.match.winner else "playing"

    def pick(self, action: str) -> None:
        """The user names an action: the NPC's next while recording, or else a correction."""
        if self.phase == "learning" or (self.recording and self.match.winner):
            return
        if not self.recording and self.phase != "paused":
            self.pause()
        elif not self.state.allows(action):
            self._note(f"The NPC cannot {action} in this state.")
        elif self.recording:
            self.action, self.phase = action, "playing"
        elif self.corrections:
            self.phase = "learning"
            self._learning = self._learner.submit(
                self.corrections.add, self.npc, self.decision.state, action
            )

    def _finish_learning(self, learning: Future[tuple[Npc, str]]) -> None:
        self._learning = None
        try:
            self.npc, note = learning.result()
        except (UserError, OSError) as error:
            self._note(str(error))
            self.phase = "paused"
            return
        self._note(note)
        self.decision = self.npc.decide(self.signals)
        self.action = self.npc.actions[self.decision.index]
        self._go_on()

    def close(self) -> None:
        """Finish and save what is under way."""
        if self._learning:
            self._finish_learning(self._learning)
        self._learner.shutdown()
        if self.recording:
            self.recording.save()
