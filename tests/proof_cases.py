"""Random brains of every kind on small spaces, with random expectations."""

import numpy as np
from random_brains import category, flag, number, random_record

from npcbrain import Brain
from npcbrain.brain.heads import ActionsHead, RiskHead
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.tasks.derived import with_expectations
from npcbrain.tasks.task import make_task

ACTIVATIONS = [("relu", None), ("sigmoid", None), ("swish", None), ("elu", 1.5)]
ACTIVATIONS += [("leaky_relu", 0.1), ("leaky_relu", 2.0)]
HEADS = ["actions", "buttons", "axes", "mixed", "competitive", "risk", "sigmoid axes", "sigmoids"]
DERIVED = [
    "x - y", "x * y", "hypot(x, y)", "x / y", "atan2(y, x)", "abs(x) + min(y, 2)", "sqrt(x + 3)",
    "sin(x) * cos(y / 3)", "x > y", "x", "max(x, o)", "o * 2 + y", "kind", "x * 1e38 - y * 1e38",
    "since(f)", "held(x > 0)", "last(o)", "change(f)",
]  # fmt: skip
ATOMS = [
    "x > {}", "x <= {}", "y < {}", "y >= {}", "x == {}", "y != {}", "x > y", "x + y <= {}", "f",
    "not f", "kind == b", "kind != a", "absent(o)", "o > {}", "not o < {}", "x * y > {}", "x == y",
    "hypot(x, y) < 4.5", "x >= y",
]  # fmt: skip
ON_AXES = [
    "s < {}", "s >= {}", "t > {}", "s > t", "s <= t", "abs(s) < {}", "s + t < {}", "s < x / 9",
    "s * x <= 1", "max(s, t) > {}", "s < {0} or t > {0}", "s <= 1", "s > -1", "t < 1", "s != t",
    "max(s, o) > {}", "-s * 2 < {}", "s == 1", "s >= -1 and t < {}",
]  # fmt: skip


def expecting(record, *entries):
    task = make_task({"name": "wishes", "expectations": entries})
    return Brain(with_expectations(task, record))


def relayered(record, layers=None, **changes):
    fields = dict(record) | changes | {"layers": layers or record.layers}
    return Record(**fields)


def condition(random, most=2):
    atoms = random.choice(ATOMS, random.integers(1, most + 1))
    word = " or " if random.random() < 0.25 else " and "
    return word.join(atom.format(random.integers(-4, 5)) for atom in atoms)


def random_brain(seed, kind="int"):
    """x and y are of that kind. The seed runs through the heads, activations and derived values."""
    random, head = np.random.default_rng(seed), HEADS[seed % len(HEADS)]

    def rule():
        return condition(random, 1) if random.random() < 0.3 else None

    steps = tuple(np.unique(random.integers(-5, 6, random.integers(3))).tolist())
    inputs = [
        number("x", -6, 6, kind, steps=steps),
        number("y", -5, 7, kind, net=bool(random.random() < 0.8)),
        number("o", -1, 2, "int", optional=True, steps=(1,)),
        category("kind", "a", "b", "c", optional=bool(random.random() < 0.3)),
        flag("f"),
    ]
    outputs, names = {}, []
    if head in ("actions", "mixed", "competitive", "risk", "sigmoids"):
        outputs["actions"] = {"p": None, "q": rule()} | ({} if head == "risk" else {"r": rule()})
        names += outputs["actions"]
    if head in ("buttons", "mixed", "sigmoids"):
        outputs["buttons"] = {"u": rule(), "v": rule()}
        names += outputs["buttons"]
    if "axes" in head or head in ("mixed", "sigmoids"):
        outputs["axes"] = ("s", "t")
    text = DERIVED[seed % len(DERIVED)] if random.random() < 0.8 else None
    narrow = {"min": 0 if text and text[:4] in ("sinc", "held") else -3, "max": 3}
    if text not in ("x > y", "kind"):
        narrow |= {"steps": (1.0,) * int(random.integers(2)), "factor": 0.3}
    always = [(condition(random), random.choice(names)) for _ in names[: random.integers(3)]]
    if "actions" in outputs and random.random() < 0.15:
        outputs["actions"]["q"] = "action != q"
    record = random_record(
        inputs,
        {"d": text} if text else None,
        always=always,
        encodings={"d": {} if text in ("x > y", "kind") else narrow},
        hidden=() if head in ("competitive", "risk") else (6, 5)[: random.integers(1, 3)],
        seed=seed,
        **outputs,
    )
    *hidden, last = record.layers
    activation, alpha = ACTIVATIONS[random.integers(len(ACTIVATIONS)) * random.integers(2)]
    hidden = [
        layer.model_copy(update={"activation": activation, "alpha": alpha}) for layer in hidden
    ]
    changes = {}
    if head in ("competitive", "risk"):
        common = {"actions": record.head.actions, "fallback": 0}
        changes["head"] = (
            RiskHead(accept=seed // 8 % 2, tolerance=0.25, **common)
            if head == "risk"
            else ActionsHead(units_per_action=2, **common)
        )
        weights = random.normal(0, 1, (changes["head"].units, last.inputs + 1))
        last = Layer.from_arrays(weights[:, 1:], weights[:, 0], "linear")
        changes["learning"] = Learning(rule="glvq", rate=0.1)
    if head == "risk" or "sigmoid" in head:
        last = last.model_copy(update={"activation": "sigmoid"})
        changes["learning"] = Learning(rule="squared", rate=0.1)
    return relayered(record, (*hidden, last), **changes)


def random_expectation(random, record):
    names = [out.name for out in record.head.outputs if out.name not in ("s", "t")]
    wishes = [*random.choice(names, random.integers(1, 3), replace=False)] if names else []
    if hasattr(record.head, "axes") and (not names or random.random() < 0.6):
        wishes = [random.choice(ON_AXES).format(round(random.uniform(-0.6, 0.9), 2))]
    word = "then" if random.random() < 0.5 else "never"
    return {"when": condition(random, 3), word: [*map(str, wishes)]}
