"""The side panel: the teams, and one hero's strength, risk, tactic, queue, skills and items."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from pygame import Rect

from npcbrain.bot import Order, Strength, Tactic
from npcbrain.games.arena.pilot import Pilot
from npcbrain.games.arena.replay import Playback, Recording
from npcbrain.games.arena.rulebook import HEROES, TEAM, Effect
from npcbrain.games.arena.screen.field import PIXELS
from npcbrain.games.arena.screen.pen import FAINT, GOOD, INK, SIDES, WARNING, Pen, spoken

WIDTH = 440
LEFT, INNER = PIXELS + 12, WIDTH - 24
SLOTS = 10
TACTIC_KEYS = "QWERTYU"


class Panel:
    """Drawing also lays out `buttons`: what a click on each card does, and `hints`."""

    def __init__(
        self,
        show: Recording | Playback,
        pilot: Pilot | None,
        pen: Pen,
        choose: Callable[[int], None],
    ) -> None:
        self.show, self.pilot, self.pen, self._choose = show, pilot, pen, choose
        self.arena = show.arena
        self.buttons: list[tuple[Rect, Callable[[], None]]] = []
        self.hints: list[tuple[Rect, str]] = []

    def draw(self, chosen: int, fog: int | None) -> None:
        self.buttons, self.hints = [], []
        self._teams(chosen, fog)
        # A person may look at an enemy's skills and items, but not into its mind or purse.
        private = self.pilot is not None and chosen // TEAM != self.pilot.side
        pilot = self.pilot if self.pilot and self.pilot.hero == chosen else None
        self._summary(chosen, fog, private)
        if not private:
            self._tactics(chosen, pilot)
            self._queue(chosen)
        self._skills(chosen, pilot)
        self._items(chosen, pilot)

    def _strength(self, hero: int, fog: int | None) -> float:
        unit = self.arena.units[hero]
        gold, *rest = (float(unit[name]) for name in Strength.model_fields)
        known = fog in (None, hero // TEAM)
        return self.arena.board.rulebook.strength.of((gold if known else 0.0, *rest))

    def _teams(self, chosen: int, fog: int | None) -> None:
        pen, arena = self.pen, self.arena
        for side, box in enumerate(_grid(36, 2, 2, 18)):
            total = sum(self._strength(hero, fog) for hero in range(side * TEAM, (side + 1) * TEAM))
            name = f"{arena.board.rulebook.map.sides[side]}: {self.show.players[side]}"
            pen.text(name[:24], SIDES[side], midleft=(box.left + 6, box.centery))
            pen.text(f"{total:.0f}", FAINT, midright=(box.right - 6, box.centery))
        for index, box in enumerate(_grid(56, HEROES, 2, 21)):
            hero = index % 2 * TEAM + index // 2
            unit = arena.units[hero]
            pen.card(box, hero == chosen)
            name = spoken(arena.world.kinds[arena.lineup[hero]])
            colour = SIDES[hero // TEAM] if unit["alive"] else FAINT
            pen.text(f"{name} {unit['level']:.0f}", colour, midleft=(box.left + 6, box.centery))
            if unit["alive"]:
                bar = Rect(box.right - 76, box.centery - 3, 70, 6)
                pen.bar(bar, float(unit["health"] / unit["max_health"]), GOOD)
            else:
                wait = f"back in {unit['respawn_at'] - arena.clock():.0f} s"
                pen.text(wait, FAINT, 16, midright=(box.right - 6, box.centery))
            self.buttons.append((box, partial(self._choose, hero)))

    def _summary(self, hero: int, fog: int | None, private: bool) -> None:
        pen, unit, mind = self.pen, self.arena.units[hero], self.show.minds[hero]
        name = spoken(self.arena.world.kinds[self.arena.lineup[hero]])
        pen.text(name.title(), SIDES[hero // TEAM], 26, midleft=(LEFT, 196))
        pen.text("" if private else mind.errand, FAINT, midright=(LEFT + INNER, 196))
        facts = {
            "strength": f"{self._strength(hero, fog):.0f}",
            "risk": "–" if private or mind.chance is None else f"{1 - mind.chance:.0%}",
            "health": f"{unit['health']:.0f}/{unit['max_health']:.0f}",
            "gold": "–" if private else f"{unit['gold'] // 1:.0f}",
            "kills/deaths": f"{unit['kills']:.0f}/{unit['deaths']:.0f}",
        }
        for (label, value), box in zip(facts.items(), _grid(210, 5, 5, 38), strict=True):
            pen.card(box)
            pen.text(label, FAINT, 16, center=(box.centerx, box.top + 10))
            pen.text(value, center=(box.centerx, box.top + 27))

    def _tactics(self, hero: int, pilot: Pilot | None) -> None:
        fight = pilot.encounter() if pilot else None
        self._heading("tactic" + f" (keys {TACTIC_KEYS})" * bool(pilot), 262)
        for tactic, box in zip(Tactic, _grid(272, len(Tactic), len(Tactic), 22), strict=True):
            lit = self.show.minds[hero].tactic == tactic.value
            usable = fight is not None and tactic in fight.possible()
            self.pen.card(box, lit)
            self.pen.text(tactic.value, INK if lit or usable else FAINT, 16, center=box.center)
            if pilot:
                self.buttons.append((box, partial(pilot.use, tactic)))

    def _queue(self, hero: int) -> None:
        queue, unit = self.show.minds[hero].queue, self.arena.units[hero]
        self._heading("queue", 308)
        for index, box in enumerate(_grid(318, SLOTS, 2, 19)):
            slot = index % 2 * SLOTS // 2 + index // 2
            self.pen.card(box, slot == 0 and bool(queue))
            self.pen.text(f"{slot + 1}", FAINT, 16, center=(box.left + 10, box.centery))
            if slot < len(queue):
                description, timer = queue[slot]
                self.pen.text(
                    spoken(description)[:25], INK, 16, midleft=(box.left + 22, box.centery)
                )
                state = f"{timer:g} s" if slot else f"{unit['completion']:.0f}%"
                self.pen.text(state, FAINT, 16, midright=(box.right - 4, box.centery))

    def _skills(self, hero: int, pilot: Pilot | None) -> None:
        unit, arena = self.arena.units[hero], self.arena
        kind = arena.board.rulebook.heroes[arena.world.kinds[arena.lineup[hero]]]
        points = int(unit["skill_points"]) if pilot else 0
        self._heading(f"skills: {points} to learn (keys 1–5)" if points else "skills", 440)
        boxes = _grid(450, len(kind.skills), len(kind.skills), 36)
        for number, ((name, effect), box) in enumerate(
            zip(kind.skills.items(), boxes, strict=True)
        ):
            self.pen.card(box, points > 0)
            self.hints.append((box, f"{spoken(name)}: {_described(effect)} per rank"))
            rank = unit[f"rank_{number + 1}"]
            self.pen.text(f"{spoken(name)} {rank:.0f}", INK, 16, center=(box.centerx, box.top + 11))
            what = spoken(next(iter(effect))).replace(" bonus", " %")
            self.pen.text(what, FAINT, 16, center=(box.centerx, box.top + 26))
            if pilot:
                self.buttons.append((box, partial(pilot.take, Order.LEARN, number)))

    def _items(self, hero: int, pilot: Pilot | None) -> None:
        arena, items = self.arena, self.arena.board.rulebook.items
        gold = arena.units[hero]["gold"]
        offers = pilot.player.offers(Order.BUY) if pilot else []
        affordable = {offer.number for offer in offers if offer.cost <= gold}
        self._heading("items (click to buy)" if pilot else "items", 500)
        rows = -(-len(items) // 3)
        boxes = list(_grid(510, 3 * rows, 3, 168 // rows - 2))
        for number, (name, item) in enumerate(items.items()):
            box, held = boxes[number % rows * 3 + number // rows], arena.bags[hero, number]
            self.pen.card(box, held > 0)
            self.hints.append((box, f"{spoken(name)}: {_described(item.effects)}"))
            colour = WARNING if number in affordable else INK if held else FAINT
            label = spoken(name) + f" ×{held:.0f}" * int(held > 1)
            self.pen.text(label, colour, 16, midleft=(box.left + 6, box.centery))
            self.pen.text(f"{item.price:g}", FAINT, 16, midright=(box.right - 4, box.centery))
            if pilot:
                self.buttons.append((box, partial(pilot.take, Order.BUY, number)))

    def _heading(self, words: str, y: int) -> None:
        self.pen.text(words, FAINT, 16, midleft=(LEFT, y))


def _described(effects: Mapping[Effect, float]) -> str:
    return ", ".join(f"{spoken(name)} +{amount:g}" for name, amount in effects.items())


def _grid(top: int, count: int, columns: int, height: int) -> Iterator[Rect]:
    """`count` cards across the panel, row by row."""
    step = (INNER + 4) / columns
    for index in range(count):
        row, column = divmod(index, columns)
        yield Rect(LEFT + column * step, top + row * (height + 2), step - 4, height)
