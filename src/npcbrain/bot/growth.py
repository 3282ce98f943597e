"""The choice of a skill or an item, as a net sees it."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from npcbrain.bot.commands import Order
from npcbrain.bot.game import Offer
from npcbrain.bot.memory import Memory
from npcbrain.bot.signals import Hero, View


class Growth(NamedTuple):
    """What one hero can learn, or can pay for, right now."""

    order: Order  # LEARN or BUY
    me: Hero
    offers: list[Offer]
    view: View
    memory: Memory

    def options(self) -> dict[str, Offer]:
        """The offers, by their actions in a net. Each kind of hero has skill units of its own."""
        owner = f"{self.memory.world.kinds[self.me.kind]}_" if self.order == Order.LEARN else ""
        return {owner + offer.name: offer for offer in self.offers}

    def pattern(self) -> dict[str, float | str]:
        """Every signal of this hero, the enemies' mean of each as `enemy_…`, `hero`, `budget`."""
        view = self.view
        others = [hero.id for hero in view.heroes if hero.side != view.side]
        means = view.signals.take(others, axis=0).sum(axis=0) / len(others)
        values = means.tolist() + view.signals[self.me.id].tolist()
        values += max(offer.price for offer in self.offers), self.memory.world.kinds[self.me.kind]
        return dict(zip(_keys(*view.names), values, strict=True))


@cache
def _keys(*signals: str) -> list[str]:
    return [*(f"enemy_{name}" for name in signals), *signals, "budget", "hero"]
