"""Brains with memory, rules and several outputs, and designers' tables beside them."""

import json

import numpy as np
from made_brains import in_run
from random_brains import category, flag, number, random_record

from npcbrain import Brain
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.record import Expectation


def rule(text, brain):
    return parse_rule(text, Scope.of(brain.record))


def made(*inputs, expectations=(), valid_when=None, **more):
    brain = Brain(random_record(inputs, **more))
    wishes = tuple(
        Expectation(**each | {"when": rule(each["when"], brain)}) for each in expectations
    )
    update = {"expectations": wishes, "valid_when": valid_when and rule(valid_when, brain)}
    return Brain(brain.record.model_copy(update=update))


def guard(**more):
    """It has a clock, an optional input, a derived value, memory and `always` rules."""
    return made(
        number("time", 0, 600, net=False, declared=False),
        number("health", 0, 100),
        flag("sees_player"),
        number("enemy_x", optional=True),
        number("enemy_y", optional=True),
        category("alert", "calm", "wary", "alarmed"),
        **{
            "name": "guard",
            "clock": 0,
            "derived": {"distance": "hypot(enemy_x, enemy_y)", "lost_for": "since(sees_player)"},
            "actions": {
                "patrol": None,
                "search": None,
                "chase": "sees_player",
                "throw": "distance < 6 and since(action == throw) > 3",
                "flee": None,
            },
            "always": [("health < 25", "flee"), ("lost_for < 2 and not sees_player", "search")],
        }
        | more,
    )


def soldier(**more):
    """It has two groups, buttons and an axis."""
    return made(
        number("health", 0, 4, "int"),
        number("ammo", 0, 3, "int"),
        number("range", 0, 5, "int", optional=True),
        **{
            "name": "soldier",
            "groups": {
                "move": {"stand": None, "run": "health > 0", "hide": None},
                "weapon": {"knife": None, "gun": "ammo > 0"},
            },
            "buttons": {"fire": "present(range)", "jump": None},
            "axes": ("aim",),
            "always": [("health == 1", "hide"), ("range == 0", "fire")],
        }
        | more,
    )


def some_states(brain, count=300):
    return next(Space(brain.record, limit=0, samples=count).chunks())[0]


def with_rows(folder, brain, count=300):
    """In a run folder, whose rows are the brain's own decisions."""
    states = some_states(brain, count)
    return in_run(folder, brain, states, brain.decide_many(states).outputs)


def with_patterns(folder, brain, *rows):
    """As version 2 stored a net that was fitted to rows. Each is a rule and its results."""
    loaded = with_rows(folder, brain, len(rows))
    patterns = [
        {"when": rule(when, brain).model_dump(), "results": results, "place": f"t.csv, line {line}"}
        for line, (when, *results) in enumerate(rows, 2)
    ]
    stored = dict(np.load(folder / "examples.npz"))
    about = json.loads(str(stored["about"]))
    about |= {"version": 2, "file_names": ["t.csv"], "patterns": patterns}
    np.savez(folder / "examples.npz", **stored | {"about": json.dumps(about)})
    return loaded
