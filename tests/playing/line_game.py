"""A `cmd:` game with every kind of input and output, each of which has a right answer.

With `--fault=CODE`, it runs that code before its step number `--at`.
"""

import json
import os
import random
import sys
import time  # noqa: F401 (for a fault)

OPTIONS = dict(word[2:].split("=", 1) for word in sys.argv[1:])
OPENING = {
    "inputs": {
        "foe": {"values": ["orc", "elf"]},
        "gap": {"type": "float", "min": -1, "max": 1, "optional": True},
        "loot": {"max": 3, "of": {"worth": {}, "kind": {"values": ["gem", "coin"]}}},
    },
    "actions": {"fight": {}, "greet": {}, "nap": {"requires": "absent(gap)"}},
    "groups": {"hand": ["left", "right"]},
    "picks": {"take": {"of": "loot"}},
    "buttons": ["shout"],
    "axes": {"lean": {"min": -2, "max": 2}},
    "player": True,
}


def best(seen):
    worths = [item["worth"] for item in seen["loot"]]
    return {
        "action": "fight" if seen["foe"] == "orc" else "greet",
        "hand": "right" if seen["foe"] == "elf" else "left",
        "take": worths.index(max(worths)) if worths else None,
        "shout": seen["gap"] is None,
        "lean": seen["gap"] or 0,
    }


print("starting", os.getpid(), "{not a message}")
print(json.dumps(OPENING | json.loads(OPTIONS.get("opening", "{}"))), flush=True)
seen, steps = {}, 0
for line in sys.stdin:
    message, answer = json.loads(line), {}
    if "reset" in message:
        dice, age = random.Random(message["reset"]), 0
    else:
        right, age, steps = best(seen), age + 1, steps + 1
        done = message["controls"] or right
        assert done["action"] != "nap" or seen["gap"] is None, "the game's own rule"
        assert done["hand"] == "left" or seen["foe"] == "elf", "forbidden"
        wrong = [done[name] != right[name] for name in ("action", "hand", "take", "shout")]
        reward = -sum(wrong) - abs(done["lean"] - right["lean"])
        answer = {"reward": reward, "terminated": age == 4, "controls": done}
    loot = [
        {"worth": dice.random(), "kind": dice.choice(["gem", 1])} for _ in range(dice.randrange(4))
    ]
    gap = dice.choice([None, dice.uniform(-1, 1)])
    seen = {"foe": dice.choice(["orc", "elf"]), "gap": gap, "loot": loot}
    answer |= {"inputs": seen, "forbidden": ["hand.right"] * (seen["foe"] == "orc")}
    if "fault" in OPTIONS and steps == int(OPTIONS.get("at", 1)):
        exec(OPTIONS["fault"])
    print(json.dumps(answer), flush=True)
