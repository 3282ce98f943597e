"""Brains with random weights, of every kind that a record can hold."""

from itertools import pairwise, product
from pathlib import Path
from random import Random

import numpy as np
import random_brains
from list_records import list_kinds
from table_brains import table_kinds

from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.fields import FLOAT32_MAX
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    RiskHead,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.brain.storage import read_record
from npcbrain.brain.unbounded import UNBOUNDED
from npcbrain.tasks.scaling import fine_copy

SAMPLES = Path(__file__).parents[1] / "samples/v1"
SAMPLE = SAMPLES / "npc_decision"
ALPHAS = {"elu": 0.7, "leaky_relu": 0.2}
NPC_STATES = list(product(range(3), range(2), range(2), range(3)))


def trained_npc():
    return read_record(SAMPLE / "brain.json")


def number(name, low, high, kind="float"):
    half = (high - low) / 2 or 1
    return Input(name=name, type=kind, min=low, max=high, offset=low + half, factor=1 / half)


def flag(name):
    return Input(name=name, type="bool", min=0, max=1)


def category(name, *values):
    return Input(name=name, type="category", min=0, max=len(values) - 1, values=values)


NPC_INPUTS = (
    number("health", 0, 2, "int"),
    flag("knife"),
    flag("gun"),
    number("ammo", 0, 2, "int"),
)
NPC_RULES = {
    "shoot": "gun and ammo > 0",
    "knife_attack": "knife",
    "reload": "gun and ammo == 0",
    "flee": None,
}
MIXED_INPUTS = (
    number("distance", 0.1, 30.3),
    category("weapon", "bow", "sword", "staff"),
    number("angle", -3.14, 3.14),
    number("gold", -5, 100_000, "int"),
    flag("seen"),
    number("constant", 7, 7),
)
MIXED_RULES = {
    "wait": None,
    "strike": "weapon == sword and not distance > 2.1",
    "cast": "weapon != bow and (distance * 0.1 + angle >= 0.3 or -angle * angle < -4)",
    "buy": "gold - 3 * seen >= 50 and angle != 0.1",
    "hide": "distance == 0.1 or 1 > 2 or seen",
}


def outputs(kind, rules, inputs, **fields):
    return tuple(
        kind(name=name, requires=parse_rule(text, inputs) if text else None, **fields)
        for name, text in rules.items()
    )


def actions(rules, inputs, kind=ActionsHead, **fields):
    fallback = list(rules.values()).index(None)
    return kind(actions=outputs(Action, rules, inputs), fallback=fallback, **fields)


def axes(**ranges):
    return AxesHead(
        axes=tuple(
            Axis(name=name, min=low, max=high, rest=low, offset=low, factor=1.25 * (high - low))
            for name, (low, high) in ranges.items()
        )
    )


def brain(name, inputs, head, hidden=(), last="sigmoid", rule="squared", seed=0, **fields):
    """`hidden` is pairs of a width and an activation."""
    random = np.random.default_rng(seed)
    values = *inputs, *fields.get("memory", ()), *fields.get("derived", ())
    sizes = [sum(spec.width for spec in values), *(width for width, _ in hidden), head.units]
    layers = []
    for (before, units), kind in zip(pairwise(sizes), [*(k for _, k in hidden), last], strict=True):
        weights = random.normal(size=(units, before)) * 2 / np.sqrt(before)
        bias = -0.5 * (weights**2).sum(axis=1) if rule == "glvq" else random.normal(size=units) / 4
        layers.append(Layer.from_arrays(weights, bias, kind, ALPHAS.get(kind)))
    learning = Learning(rule=rule, rate=0.05, margin=0.5, steepness=3)
    return Record(
        name=name, model="bpn", inputs=inputs, head=head, layers=layers, learning=learning, **fields
    )


def npc(name="npc_decision", seed=0):
    return brain(name, NPC_INPUTS, actions(NPC_RULES, NPC_INPUTS), [(8, "sigmoid")], seed=seed)


def plain(name, inputs, hidden, count, **fields):
    """A net of so many inputs and actions, with no rules."""
    specs = tuple(number(f"x{i}", -1, 1) for i in range(inputs))
    head = actions({f"a{k}": None for k in range(count)}, specs)
    return brain(name, specs, head, hidden, **fields)


def every_kind(integer=False):
    """Each head, activation and learning rule, and widths that leave part of a block over. Then
    those of version 2, as far as the integer mode takes them, and designers' tables."""
    mixed, rules = MIXED_INPUTS, MIXED_RULES
    choice, controls = actions(rules, mixed), axes(steer=(-1, 1), throttle=(0, 250))
    buttons = ButtonsHead(buttons=outputs(Button, rules, mixed, threshold=0.4))
    risky = {"go": "gold > 0", "stay": None}
    strict = {"out_of_range": "fallback"}
    return [
        npc(),
        brain("deep", mixed, choice, [(37, "relu"), (5, "sigmoid")], "softmax", "cross_entropy"),
        brain("competitive", mixed, choice, (), "linear", "winner", **strict),
        brain("prototypes", mixed, actions(rules, mixed, units_per_action=3), (), "linear", "glvq"),
        brain("risk", mixed, actions(risky, mixed, RiskHead, accept=0, tolerance=1e-6)),
        brain("buttons", mixed, buttons, [(6, "relu")], rule="cross_entropy", **strict),
        brain("axes", mixed, controls, [(7, "sigmoid")]),
        brain("linear_axes", NPC_INPUTS, controls, [(3, "relu")], "linear", **strict),
        *later_kinds(integer),
        *table_kinds(),
        *list_kinds(),
    ]


def guard(name="guard"):
    """Every function and kind of memory, on a clock, with inputs that are absent or hidden."""
    inputs = (
        random_brains.number("time", 0, 100, net=False, declared=False),
        random_brains.number("health", 0, 100, "int", steps=(25, 50.5)),
        random_brains.number("x", optional=True, steps=(-2.5, 0.1, 3)),
        random_brains.number("y"),
        random_brains.category("enemy", "orc", "troll", "elf", optional=True),
        random_brains.flag("drone", net=False),
    )
    derived = {
        "distance": "hypot(x, y)",
        "closing": "-change(distance)",
        "angle": "atan2(y, x) + sin(y) * cos(health / 7)",
        "ratio": "sqrt(y) / (health - 50) + clamp(abs(x), 1, 4)",
        "alarm": "smooth(closing, 3)",
        "calm": "smooth(y * 2, 0.5)",
        "lost_for": "since(present(x) and distance < 6)",
        "trend": "y - prev(y, 3) + change(health)",
        "seen": "last(enemy)",
        "hurt": "health < 30 and alarm > 0",
    }
    actions = {
        "patrol": None,
        "search": "lost_for < 10 and last(x * 2, drone) != 4",
        "attack": "distance <= 5 and since(action == attack) > 2 and enemy != elf",
        "flee": "held(hurt) >= 1 or angle > 1 or prev(x) == 3",
    }
    always = [("health < 25", "flee"), ("absent(enemy) and drone", "search"), ("hurt", "patrol")]
    encodings = {"distance": {"steps": (2, 5.5)}, "lost_for": {"steps": (1, 4)}}
    return random_brains.random_record(
        inputs, derived, actions, always=always, clock=0, encodings=encodings, name=name
    )


def soldier(name="soldier", clock=None):
    """Two groups, buttons and an axis, with all that the integer mode can remember and derive."""
    inputs = (
        random_brains.number("x", optional=True),
        random_brains.number("hit count", 0, 20, "int"),
        random_brains.category("weapon", "bow", "sword"),
        random_brains.category("side", "red", "blue", net=False),
        random_brains.number("time", 0, 60, net=False, declared=False),
    )
    derived = {
        "gap": "abs(x - 1.5) * `hit count` / 4",
        "near": "min(gap, 3, max(x, -1)) < 1",
        "drift": "change(gap) + change(`hit count`)",
        "earlier": "prev(x - 1, 2)",
        "idle": "since(fire)",
        "aim": "last(x, weapon == bow)",
        "turn": "steer * 2",
    }
    return random_brains.random_record(
        inputs,
        derived,
        groups={
            "move": {"stand": None, "left": "gap != 2", "right": "move != left"},
            "arm": {"keep": None, "swap": "held(near) < 2 or side == red"},
        },
        buttons={"fire": "idle > 1 and `hit count` > 0", "duck": None},
        axes=["steer"],
        always=[("x > 6", "left"), ("x > 4", "right"), ("near", "fire"), ("absent(aim)", "swap")],
        clock=clock,
        out_of_range="fallback",
        name=name,
    )


def tapper(name="tapper"):
    """Buttons with steps, a derived value and an `always` rule, but no memory."""
    inputs = (
        random_brains.number("x", steps=tuple(np.linspace(-8, 8, 21).round(2))),
        random_brains.number("y", optional=True, steps=(0,)),
        random_brains.category("weapon", "bow", "sword"),
    )
    buttons, steps = {"fire": "area > -9", "jump": None}, {"area": {"steps": (-3, 0.3)}}
    return random_brains.random_record(
        inputs,
        {"area": "x * y"},
        buttons=buttons,
        always=[("y > 5", "fire")],
        encodings=steps,
        name=name,
    )


def pilot(name="pilot"):
    """Actions and an axis from the inputs alone, so that its crowd works in lanes everywhere."""
    inputs = (random_brains.number("x", optional=True), random_brains.number("zone", net=False))
    actions, always = {"climb": None, "dive": "zone > 0"}, [("absent(x)", "dive")]
    return random_brains.random_record(
        inputs, None, actions, axes=["roll"], always=always, name=name
    )


def scout():
    """Fine copies: of a number whose stand-in the net must not see, and of an optional one."""
    far = Input(name="far", type="float", min=0, max=FLOAT32_MAX, factor=0)
    values = [far, random_brains.number("gold", 0, 9999, "int", optional=True)]
    windows = {"far": (0, 30), "gold": (10, 50)}
    plain = random_brains.random_record(
        values,
        {f"{x} 2": f"{x} + 0" for x in windows},
        {"stay": None, "go": "far < 12"},
        name="scout",
    )
    for place, (low, high) in enumerate(windows.values()):
        scaled = {"offset": (low + high) / 2, "factor": 2 / (high - low)}
        values.append(fine_copy(values, place, (low, high)).model_copy(update=scaled))
    return plain.with_values(values)


def imported():
    """The activations of other tools, an input with no range, and two axes that are alike."""
    free = Input(name="free", type="float", min=-UNBOUNDED, max=UNBOUNDED, declared=False)
    hidden = [(9, "swish"), (5, "elu"), (6, "leaky_relu")]
    head = axes(left=(-1, 1), right=(-1, 1))
    return brain("imported", (*NPC_INPUTS, free), head, hidden)


def later_kinds(integer=False):
    return [
        *([soldier(clock=4)] if integer else [guard(), soldier(), imported()]),
        tapper(),
        pilot(),
        scout(),
    ]


def widened(record):
    """With enough weights that its crowd gets the code for 512-bit vectors."""
    hidden = [(90, "sigmoid"), (7, "relu")]
    net = hidden, record.layers[-1].activation, record.learning.rule
    later = {key: getattr(record, key) for key in (*record.later, "out_of_range")}
    return brain(record.name, record.inputs, record.head, *net, **later)


def with_weights(record, *layers):
    """Each layer is rows of a unit's weights and then its bias."""
    arrays = zip(map(np.array, layers), record.layers, strict=True)
    made = tuple(old.with_arrays(a[:, :-1], a[:, -1]) for a, old in arrays)
    return record.model_copy(update={"layers": made})


def thinned(record, share=0.03):
    """With only this share of its weights left, so that its layers are written out."""
    random = np.random.default_rng(0)
    arrays = (layer.arrays() for layer in record.layers)
    rows = (np.column_stack([w * (random.random(w.shape) < share), bias]) for w, bias in arrays)
    return renamed(with_weights(record, *rows), f"thin {record.name}")


def renamed(record, name):
    return record.model_copy(update={"name": name})


HOSTILE_NAMES = (
    *("class", "end", "type", "Equals", "count", "names", "__proto__", "Action", "1st", "+"),
    *("move left", "move-left", "Move_Left", "move_left_2", "血量", "café", "😀", 'say "hi"'),
    *("back\\", "*/ x /*", "]] --[[", "// x", "//! import", "# x", "??/", "%s {0} ${x} {{ x }}"),
    *("</script><!--", "two\nlines", "tab\tand\u2028break", "it's", "[/codeblock]", "\u202eflip"),
)


def hostile(name="*/ 敌人 --]]\n#"):
    """Every name is an input, a category's value and an action, and some stand in a rule."""
    inputs = (*map(flag, HOSTILE_NAMES), category("Values", *HOSTILE_NAMES))
    rules = dict.fromkeys(HOSTILE_NAMES)
    rules["class"] = "`*/ x /*` or `血量` and not `back\\`"
    rules["end"] = "`two\nlines` and Values != '??/'"
    return brain(name, inputs, actions(rules, inputs), [(4, "sigmoid")])


def random_brain(seed):
    """Its inputs, rules, head and layers are all drawn."""
    random = Random(seed)
    inputs = tuple(_random_input(random, f"x{i}") for i in range(random.randint(1, 7)))
    rules = {f"a{k}": _random_rule(random, inputs, 2) for k in range(random.randint(0, 5))}
    pairs = [*rules.items(), ("idle", None)]
    rules = dict(random.sample(pairs, len(pairs)))
    hidden = [
        (random.choice([1, 2, 3, 8, 13, 33]), random.choice(["sigmoid", "relu"]))
        for _ in range(random.randint(0, 3))
    ]
    risky = {"go": _random_rule(random, inputs, 1), "stay": None}
    controls = axes(**{name: (-random.random(), random.choice([0, 1, 90])) for name in rules})
    buttons = outputs(Button, rules, inputs, threshold=random.uniform(0.1, 0.9))
    net = random.choice(
        [
            (actions(rules, inputs), hidden),
            (actions(rules, inputs), hidden, "softmax", "cross_entropy"),
            (actions(rules, inputs), (), "linear", "winner"),
            (actions(rules, inputs, units_per_action=random.randint(1, 4)), (), "linear", "glvq"),
            (actions(risky, inputs, RiskHead, accept=random.randint(0, 1)),),
            (ButtonsHead(buttons=buttons), hidden),
            (controls, hidden, random.choice(["sigmoid", "linear"])),
        ]
    )
    policy = random.choice(["clamp", "fallback"])
    return brain(f"random{seed}", inputs, *net, seed=seed, out_of_range=policy)


def random_later_brain(seed, integer=False):
    """Its derived values, memories, steps, outputs and `always` rules are all drawn."""
    random = Random(seed)
    forms = ["{} + {}", "{} * 0.5", "abs({}) - 1", "min({}, {})", "max({}, 2) / 4", "-{}"]
    if not integer:
        forms += ["{} / {}", "{} * {}", "hypot({}, {})", "sqrt({})", "sin({})", "atan2({}, {})"]
    if remembers := random.random() < 0.7:
        forms += ["prev({})", "prev({}, 3)", "change({})", "last({})", "last({}, {} > 0)"]
        forms += ["min(since({} > 1), 9)", "held({} < 2)", *["smooth({}, 2)"] * (not integer)]

    def encoding():
        steps = sorted(random.sample([-3, -0.5, 0, 0.1, 1, 2.5], random.choice([0, 0, 1, 5])))
        return {"net": random.random() < 0.8, "steps": tuple(steps)}

    inputs = [random_brains.number("x0", steps=encoding()["steps"])]
    for name in ["x1", "x2", "x3"][: random.randint(0, 3)]:
        kind, optional = random.choice(["int", "float"]), random.random() < 0.4
        inputs.append(random_brains.number(name, kind=kind, optional=optional, **encoding()))
    names, derived = [spec.name for spec in inputs], {}
    for name in ["d1", "d2", "d3", "d4"][: random.randint(0, 4)]:
        derived[name] = random.choice(forms).format(*random.choices(names, k=2))
        names.append(name)
    if random.random() < 0.5:
        shown = {"optional": random.random() < 0.5, "net": random.random() < 0.7}
        inputs.append(random_brains.category("kind", "a", "b", "c", **shown))

    def rule():
        left = random.choice(["{}", "{}", *forms]).format(*random.choices(names, k=2))
        op = random.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"{left} {op} {random.choice([0, 1, 2.5])}"

    kinds = random.sample(["g", "h", "buttons", "axes"], random.choice([1, 1, 2, 3, 4]))
    groups = {g: {f"{g}0": None, f"{g}1": rule(), f"{g}2": None} for g in kinds if len(g) == 1}
    buttons = {"fire": rule(), "jump": None} if "buttons" in kinds else {}
    if remembers and (buttons or "axes" in kinds):
        derived["again"] = "jump + 1" if buttons else "steer"
    taken = [*buttons, *(action for group in groups.values() for action in group)]
    return random_brains.random_record(
        inputs,
        derived,
        groups=groups,
        buttons=buttons,
        axes=["steer"] * ("axes" in kinds),
        always=[(rule(), random.choice(taken)) for _ in range(random.randint(0, 3) * bool(taken))],
        clock=random.choice([None, 0]) if remembers else None,
        encodings={name: encoding() for name in derived},
        hidden=random.choice([(), (5,), (9, 3)]),
        seed=seed,
        name=f"later{seed}",
        out_of_range=random.choice(["clamp", "fallback"]),
    )


def _random_input(random, name):
    low = random.choice([-40, -1, 0, 0, 3])
    return random.choice(
        [
            flag(name),
            number(name, low, low + random.randint(0, 9), "int"),
            number(name, round(low * random.random(), 2), 3 + round(random.expovariate(0.1), 1)),
            category(name, *"abcde"[: random.randint(1, 5)]),
        ]
    )


def _random_rule(random, inputs, depth):
    if depth and random.random() < 0.5:
        left, right = (_random_rule(random, inputs, depth - 1) for _ in range(2))
        return f"{random.choice(['', 'not '])}({left} {random.choice(['and', 'or'])} {right})"
    spec = random.choice(inputs)
    if spec.values:
        return f"{spec.name} {random.choice(['==', '!='])} {random.choice(spec.values)}"
    terms = [other.name for other in inputs if not other.values] + ["0", "1", "0.1", "-2.5"]
    left = spec.name
    if random.random() < 0.5:
        left += f" {random.choice('+-*')} {random.choice(terms)}"
    return f"{left} {random.choice(['<', '<=', '>', '>=', '==', '!='])} {random.choice(terms)}"
