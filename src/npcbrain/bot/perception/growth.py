"""The choice of a skill or an item, as a net sees it."""

from __future__ import annotations

from typing import NamedTuple

from npcbrain.bot.commands import Order
from npcbrain.bot.game import Offer
from npcbrain.bot.perception.memory import Memory
from npcbrain.bot.perception.signals import Hero, View


class Growth(NamedTuple):
    """What one hero can learn, or can pay for, right now."""

    order: Order  # LEARN or BUY
    me: Hero
    offers: list[Offer]
    view: View
    memory: Memory

    def action(self, offer: Offer) -> str:
        """An offer's name in a net. Each kind of hero has skill units of its own."""
        kind = self.memory.world.kinds[self.me.kind]
        return f"{kind}_{offer.name}" if self.order == Order.LEARN else offer.name

    def pattern(self) -> dict[str, float | str]:
        """Every signal of this hero, the enemies' mean of each as `enemy_…`, `hero`, `budget`."""
        view = self.view
        others = [hero.id for hero in view.heroes if hero.side != view.side]
        means = view.signals[others].mean(axis=0).tolist()
        return {
            **{f"enemy_{name}": mean for name, mean in zip(view.names, means, strict=True)},
            **dict(zip(view.names, view.signals[self.me.id].tolist(), strict=True)),
            "budget": max(offer.price for offer in self.offers),
            "hero": self.memory.world.kinds[self.me.kind],
        }
