"""Rules and exact picks beside plain Python, and what must hold for any net."""

import re
from random import Random

import numpy as np
import pytest
from list_records import ENEMIES, FIGHT, TARGET, WEAKEST, learned, listed
from list_states import fights

from npcbrain import Brain, UserError
from npcbrain.audit.proof import prove
from npcbrain.brain.integer import IntegerBrain

RULES = {
    "count(enemies) > 2": lambda hp, items: len(items) > 2,
    "count(enemies, distance < 15) == 1": lambda hp, items: (
        sum(x["distance"] < 15 for x in items) == 1
    ),
    "any(enemies)": lambda hp, items: bool(items),
    "any(enemies, hp < self.hp and class != bat)": lambda hp, items: any(
        x["hp"] < hp and x["class"] != "bat" for x in items
    ),
    "all(enemies, distance > 5)": lambda hp, items: all(x["distance"] > 5 for x in items),
    "min(enemies.distance) > 9": lambda hp, items: all(x["distance"] > 9 for x in items),
    "max(enemies.hp - enemies.distance) > hp": lambda hp, items: any(
        x["hp"] - x["distance"] > hp for x in items
    ),
    "sum(enemies.hp) > 2 * hp": lambda hp, items: sum(x["hp"] for x in items) > 2 * hp,
    "count(enemies, hp > min(enemies.hp)) == 2": lambda hp, items: (
        sum(x["hp"] > min(y["hp"] for y in items) for x in items) == 2
    ),
}


def ruled(rule):
    task = f'{ENEMIES}actions: {{wait: {{}}, go: {{requires: "{rule}"}}}}'
    return listed("ruled", task, "hp,action\n*,go\n*,wait\n", hidden=None)


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_over_a_list_says_what_python_does(rule):
    brain, states = Brain(ruled(rule)), fights(300)
    wanted = [RULES[rule](state["hp"], state["enemies"]) for state in states]
    assert [brain.decide(state).action == "go" for state in states] == wanted
    whole = IntegerBrain(brain.record)
    raw = whole.whole_states(np.array([*map(brain.raw_state, states)], "f"))
    assert whole.decide_many(raw).outputs.tolist() == wanted and 20 < sum(wanted) < 280


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("enemies.hp > 3", "'enemies' has many items; write min(enemies.distance) or any("),
        ("any(foes, hp > 3)", "Its lists are enemies."),
        ("any(enemies, distanse > 3)", "there is no input 'distanse'. Did you mean"),
        ("any(enemies, change(distance) > 3)", "an item has no past"),
        ("sum(hp) > 3", "write sum(list.field)"),
    ],
)
def test_a_wrong_rule_is_told_how_to_say_it(rule, message):
    with pytest.raises(UserError, match=re.escape(message)):
        ruled(rule)


def test_an_exact_pick_takes_the_first_of_the_least_that_are_allowed_or_none():
    brain, found = Brain(listed("weakest", ENEMIES + WEAKEST, hidden=None)), set()
    for state in fights(500):
        items = enumerate(state["enemies"])
        keys = {n: x["hp"] + x["distance"] for n, x in items if x["class"] != "elf"}
        found.add(wanted := min(keys, key=keys.get, default=None))
        assert brain.decide(state).picks == {"target": wanted}
    assert found == {None, *range(5)}


@pytest.mark.parametrize("summed", [0, 2])
def test_the_order_of_the_items_changes_nothing_and_a_pick_keeps_to_its_rule(summed):
    brain = Brain(learned("fighter", ENEMIES + FIGHT + TARGET, items=(20, 12), summed=summed))
    dice, picked = Random(0), set()
    for state in fights(400):
        items = state["enemies"]
        others = dice.sample(items, len(items))
        one, other = brain.decide(state), brain.decide(state | {"enemies": others})
        assert one.action == other.action
        assert one.scores["wait"] == pytest.approx(other.scores["wait"], abs=1e-6)
        picked.add(index := one.picks["target"])
        if index is None:
            assert other.picks["target"] is None and all(x["distance"] >= 20 for x in items)
        else:
            assert items[index]["distance"] < 20
            assert other.scores[f"target.{others.index(items[index])}"] == pytest.approx(
                max(x for name, x in other.scores.items() if name.startswith("target.")), abs=1e-6
            )
    assert picked == {None, *range(5)}


def test_a_longer_list_is_cut_and_is_not_in_range():
    brain, [state] = Brain(learned("fighter", ENEMIES + FIGHT + TARGET)), fights(1, 8, 8)
    long, cut = brain.decide(state), brain.decide(state | {"enemies": state["enemies"][:5]})
    assert long.scores == cut.scores and (long.in_range, cut.in_range) == (False, True)


def test_a_proof_over_lists_is_never_wrong():
    standings = []
    for seed in range(12):
        for wish in ("never: wait", "never: flee", "then: wait"):
            task = f'{ENEMIES}{FIGHT}expectations: [{{when: "count(enemies) < 2", {wish}}}]'
            brain = Brain(learned("proved", task, seed=seed, summed=seed % 2).unguarded)
            [proof], (word, action) = prove(brain, work=100), wish.split(": ")
            states = np.array([*map(brain.raw_state, fights(300, 0, 1))], "f")
            taken = brain.decide_many(states).outputs == brain.output_names.index(action)
            if proof.verdict == "proved":
                assert (taken == (word == "then")).all(), (seed, wish)
            standings.append(proof.verdict)
    assert {"proved", "broken"} <= set(standings)
