"""In turns: a `hider` picks a box, then a `seeker` sees which and picks one."""

import json
import sys

SIDE = {"inputs": {"box": {"type": "int", "min": -1, "max": 2}}, "actions": ["a", "b", "c"]}


def say(**message):
    print(json.dumps(message), flush=True)


say(policies={"hider": SIDE, "seeker": SIDE}, agents={"mouse": "hider", "cat": "seeker"})
for line in sys.stdin:
    controls = json.loads(line).get("controls")
    if "--stray=true" in sys.argv:
        say(agents={"dog": {}})
    elif not controls:
        say(agents={"mouse": {"inputs": {"box": -1}}})
    elif list(controls) == ["mouse"]:
        box = controls["mouse"]["action"]
        say(agents={"cat": {"inputs": {"box": "abc".index(box)}, "forbidden": ["c"]}})
    else:
        assert controls["cat"]["action"] != "c"
        point = 1 if controls["cat"]["action"] == box else -1
        say(agents={"cat": {"reward": point}, "mouse": {"reward": -point}}, terminated=True)
