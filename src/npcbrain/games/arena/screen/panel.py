"""The side panel: the teams, and one hero's strength, risk, tactic, queue, skills and items."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil

from pygame import Rect, Surface

from npcbrain.bot import Order, Strength, Tactic
from npcbrain.games.arena.pilot import Pilot
from npcbrain.games.arena.replay import LiveMatch, Playback
from npcbrain.games.arena.rulebook import SKILLS, TEAM, Effect
from npcbrain.games.arena.screen.field import PIXELS, health_bar, spoken
from npcbrain.games.arena.screen.ground import SIDES
from npcbrain.games.paint import AMBER, DIM, INK, RAISED, Colour, box, text

WIDTH = 440
LEFT, INNER = PIXELS + 12, WIDTH - 24
SLOTS = 10
TACTIC_KEYS = "QWERTYU"
LIT = (60, 84, 120)


class Panel:
    """Drawing also lays out `buttons`: what a click on each card does, and `hints`."""

    def __init__(
        self, show: LiveMatch | Playback, surface: Surface, choose: Callable[[int], None]
    ) -> None:
        self.show, self.surface, self._choose = show, surface, choose
        self.arena, self.rules = show.arena, show.arena.board.rulebook
        self.kinds = [self.arena.world.kinds[kind] for kind in self.arena.lineup]
        self.buttons: list[tuple[Rect, Callable[[], None]]] = []
        self.hints: list[tuple[Rect, str]] = []

    def draw(self, hero: int, fog: int | None, pilot: Pilot | None) -> None:
        self.buttons, self.hints = [], []
        # A person may look at an enemy's skills and items, but not into its mind or purse.
        private = pilot is not None and hero // TEAM != pilot.side
        pilot = pilot if pilot and pilot.hero == hero else None
        self._teams(hero, fog)
        self._summary(hero, fog, private)
        if not private:
            self._tactics(hero, pilot)
            self._queue(hero)
        self._skills(hero, pilot)
        self._items(hero, pilot)

    def _strength(self, hero: int, fog: int | None) -> float:
        gold, *rest = (self.arena.units[hero][name] for name in Strength.model_fields)
        return self.rules.strength.of([gold if fog in (None, hero // TEAM) else 0, *rest])

    def _teams(self, chosen: int, fog: int | None) -> None:
        for side, card in enumerate(self._grid("", 36, 2, 1, 18)):
            total = sum(self._strength(side * TEAM + rank, fog) for rank in range(TEAM))
            name = f"{self.rules.map.sides[side]}: {self.show.players[side]}"
            self._row(card, name[:24], f"{total:.0f}", SIDES[side], size=13)
        for hero, card in enumerate(self._grid("", 56, 2, TEAM, 21)):
            unit = self.arena.units[hero]
            name, colour, wait = f"{self.kinds[hero]} {unit['level']:.0f}", SIDES[hero // TEAM], ""
            if not unit["alive"]:
                colour, wait = DIM, f"back in {unit['respawn_at'] - self.arena.clock():.0f} s"
            self._row(card, name, wait, colour, hero == chosen, 13)
            if unit["alive"]:
                health_bar(self.surface, Rect(card.right - 76, card.centery - 3, 70, 6), unit)
            self.buttons.append((card, partial(self._choose, hero)))

    def _summary(self, hero: int, fog: int | None, private: bool) -> None:
        unit, mind = self.arena.units[hero], self.show.minds[hero]
        name = spoken(self.kinds[hero]).title()
        text(self.surface, name, 18, SIDES[hero // TEAM], midleft=(LEFT, 196))
        text(self.surface, "" if private else mind.errand, 13, DIM, midright=(LEFT + INNER, 196))
        facts = {
            "strength": f"{self._strength(hero, fog):.0f}",
            "risk": "–" if private or mind.chance is None else f"{1 - mind.chance:.0%}",
            "health": f"{unit['health']:.0f}/{unit['max_health']:.0f}",
            "gold": "–" if private else f"{unit['gold'] // 1:.0f}",
            "kills/deaths": f"{unit['kills']:.0f}/{unit['deaths']:.0f}",
        }
        for label, card in zip(facts, self._grid("", 210, len(facts), 1, 38), strict=True):
            self._tile(card, facts[label], label)

    def _tactics(self, hero: int, pilot: Pilot | None) -> None:
        fight = pilot.encounter() if pilot else None
        heading = f"tactic (keys {TACTIC_KEYS})" if pilot else "tactic"
        for tactic, card in zip(Tactic, self._grid(heading, 272, len(Tactic), 1, 22), strict=True):
            lit = self.show.minds[hero].tactic == tactic.value
            colour = INK if lit or (fight and tactic in fight.possible()) else DIM
            self._row(card, lit=lit)
            text(self.surface, tactic.value, 11, colour, center=card.center)
            if pilot:
                self.buttons.append((card, partial(pilot.use, tactic)))

    def _queue(self, hero: int) -> None:
        queue, completion = self.show.minds[hero].queue, self.arena.units[hero]["completion"]
        for slot, card in enumerate(self._grid("queue", 318, 2, SLOTS // 2, 19)):
            if slot < len(queue):
                description, timer = queue[slot]
                state = f"{timer:g} s" if slot else f"{completion:.0f}%"
                self._row(card, f"{slot + 1}  {description[:25]}", state, lit=slot == 0)
            else:
                self._row(card, f"{slot + 1}", colour=DIM)

    def _skills(self, hero: int, pilot: Pilot | None) -> None:
        unit, skills = self.arena.units[hero], self.rules.heroes[self.kinds[hero]].skills
        points = int(unit["skill_points"]) if pilot else 0
        heading = f"skills: {points} to learn (keys 1–5)" if points else "skills"
        cards = self._grid(heading, 450, SKILLS, 1, 36)
        for number, (name, effect) in enumerate(skills.items()):
            card, rank = cards[number], unit[f"rank_{number + 1}"]
            self._tile(card, f"{name} {rank:.0f}", min(effect).replace("_bonus", " %"), points > 0)
            self.hints.append((card, f"{_described(name, effect)} per rank"))
            if pilot:
                self.buttons.append((card, partial(pilot.take, Order.LEARN, number)))

    def _items(self, hero: int, pilot: Pilot | None) -> None:
        gold, rows = self.arena.units[hero]["gold"], ceil(len(self.rules.items) / 3)
        offers = pilot.player.offers(Order.BUY) if pilot else []
        affordable = [offer.name for offer in offers if offer.cost <= gold]
        cards = self._grid(
            "items (click to buy)" if pilot else "items", 510, 3, rows, 168 // rows - 2
        )
        for number, (name, item) in enumerate(self.rules.items.items()):
            card, held = cards[number], self.arena.bags[hero, number]
            colour = AMBER if name in affordable else INK if held else DIM
            label = f"{name} ×{held:.0f}" if held > 1 else name
            self._row(card, label, f"{item.price:g}", colour, held > 0)
            self.hints.append((card, _described(name, item.effects)))
            if pilot:
                self.buttons.append((card, partial(pilot.take, Order.BUY, number)))

    def _grid(self, heading: str, top: int, columns: int, rows: int, height: int) -> list[Rect]:
        """Cards across the panel, column by column."""
        text(self.surface, heading, 11, DIM, midleft=(LEFT, top - 10))
        step = (INNER + 4) / columns
        return [
            Rect(LEFT + column * step, top + row * (height + 2), step - 4, height)
            for column in range(columns)
            for row in range(rows)
        ]

    def _row(
        self,
        card: Rect,
        left: str = "",
        right: str = "",
        colour: Colour = INK,
        lit: bool = False,
        size: int = 11,
    ) -> None:
        box(self.surface, card, LIT if lit else RAISED, 4)
        text(self.surface, spoken(left), size, colour, midleft=(card.left + 6, card.centery))
        text(self.surface, right, 11, DIM, midright=(card.right - 6, card.centery))

    def _tile(self, card: Rect, upper: str, lower: str, lit: bool = False) -> None:
        self._row(card, lit=lit)
        text(self.surface, spoken(upper), 12, center=(card.centerx, card.top + 12))
        text(self.surface, lower, 11, DIM, center=(card.centerx, card.top + 27))


def _described(name: str, effects: Mapping[Effect, float]) -> str:
    return spoken(f"{name}: " + ", ".join(f"{what} +{size:g}" for what, size in effects.items()))
