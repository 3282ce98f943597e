"""The three bots, the league's styles, anyone's team, and how a measurement varies them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random

from npcbrain.bot import random_judgement
from npcbrain.bot.policy.learned import QUESTIONS, Nets
from npcbrain.brain.errors import UserError, require_known, suggestion
from npcbrain.games.arena.guest import Guest, find_team
from npcbrain.games.arena.league.numbers import League, load_league
from npcbrain.games.arena.league.styles import STYLES
from npcbrain.games.arena.match import Bot, Entry
from npcbrain.games.arena.rulebook import Bots

BRAINS = Path(__file__).with_name("brains")
KINDS = ("learned", "scripted", "random")


@dataclass(frozen=True)
class Contestant:
    """All three kinds share the perception, queue, referee and doctrine. Only answers differ."""

    kind: str  # one of KINDS or STYLES, or module:name
    settings: Bots
    brains: Path | Nets | None = None  # these take the place of the shipped ones
    scripted: tuple[str, ...] = ()  # the questions that the script answers instead
    personality: float | None = None
    league: League = field(default_factory=load_league)

    def __post_init__(self) -> None:
        if ":" in self.kind:
            find_team(self.kind)
        elif self.kind not in (known := [*KINDS, *STYLES]):
            hint = f"{suggestion(self.kind, known)} A team of your own is module:name."
            raise UserError(f"There is no bot {self.kind!r}. {hint}")
        if self.kind not in KINDS and (self.scripted or self.personality is not None):
            raise UserError(f"{self.kind} has no nets and no personality to change.")
        for question in self.scripted:
            require_known(question, QUESTIONS, "net")
        if self.personality is not None and not 0 <= self.personality <= 1:
            raise UserError(f"A personality lies between 0 and 1, and {self.personality} does not.")
        if self.brains and self.kind != "learned":
            raise UserError(f"The {self.kind} bot uses no brains. Choose the bot `learned`.")

    @cached_property
    def nets(self) -> Nets:
        if isinstance(self.brains, Nets):
            return self.brains
        return Nets.load(*filter(None, (self.brains, BRAINS)))

    def bot(self, seed: int | str, game: str = "the game") -> Bot | Entry:
        if ":" in self.kind:
            return partial(Guest, self.kind, game)
        if self.kind in STYLES:
            return partial(STYLES[self.kind], numbers=self.league[self.kind])
        script = judgement = self.settings.script.judgement()
        if self.kind == "learned":
            judgement = self.nets.judgement(seed)
        elif self.kind == "random":
            judgement = random_judgement(Random(f"bot {seed}"))
        judgement = replace(judgement, **{name: getattr(script, name) for name in self.scripted})
        doctrine = self.settings.doctrine
        if self.personality is not None:
            doctrine = doctrine.model_copy(update={"personality": self.personality})
        return Bot(judgement, doctrine)
