"""Brains with random or chosen weights, and run folders around them, made without training."""

import json

import numpy as np

from npcbrain import Brain
from npcbrain.audit.findings import as_text
from npcbrain.audit.space import MAX_STATES, SAMPLES, Space
from npcbrain.audit.sweep import Audit
from npcbrain.brain.examples import Examples
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.heads import Action, ActionsHead, AxesHead, Axis, Button, ButtonsHead, RiskHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Expectation, Layer, Learning, Record
from npcbrain.cli.main import main
from npcbrain.report import report_on, result_of

KINDS = ("actions", "competitive", "risk", "buttons", "axes")


def whole(name, high, low=0):
    return Input(name=name, type="int", min=low, max=high)


def real(name, low=0.0, high=1.0):
    return Input(name=name, type="float", min=low, max=high)


def category(name, *values):
    return Input(name=name, type="category", min=0, max=len(values) - 1, values=values)


def make_brain(
    inputs,
    kind="actions",
    names=("a", "b", "c"),
    *,
    seed=0,
    weights=None,
    bias=None,
    requires=None,
    valid_when=None,
    expectations=(),
    name="made",
):
    """One layer. `requires` is the rule of the first output; the last is the fallback."""

    def rule(text):
        return parse_rule(text, inputs) if text else None

    rules = [rule(requires), *[None] * len(names)]
    actions = tuple(Action(name=n, requires=r) for n, r in zip(names, rules, strict=False))
    if kind == "buttons":
        head = ButtonsHead(buttons=tuple(Button(name=a.name, requires=a.requires) for a in actions))
    elif kind == "axes":
        axes = (Axis(name=n, min=-1, max=1, rest=0, offset=-1, factor=2) for n in names)
        head = AxesHead(axes=tuple(axes))
    elif kind == "risk":
        head = RiskHead(actions=actions[:2], fallback=1, accept=0)
    else:
        head = ActionsHead(actions=actions, fallback=len(names) - 1)
    random = np.random.default_rng(seed)
    shape = head.units, sum(spec.width for spec in inputs)
    layer = Layer.from_arrays(
        random.normal(size=shape) if weights is None else weights,
        random.normal(size=head.units) if bias is None else bias,
        "linear" if kind == "competitive" else "sigmoid",
    )
    record = Record(
        name=name,
        model="bpn",
        inputs=tuple(inputs),
        head=head,
        valid_when=rule(valid_when),
        expectations=tuple(Expectation(**e | {"when": rule(e["when"])}) for e in expectations),
        learning=Learning(rule="winner" if kind == "competitive" else "squared", rate=0.5),
        layers=(layer,),
    )
    return Brain(record)


def in_run(folder, brain, states, targets, counts=None, held_out=None):
    """The brain, loaded from a folder with these rows beside it. They start on line 2."""
    rows = len(states)
    counts = np.ones(rows, np.int64) if counts is None else np.array(counts)
    brain.save(folder / "brain.json")
    Examples(
        states=np.array(states, np.float32),
        targets=np.array(targets),
        counts=counts,
        weights=counts.astype(np.float32),
        files=np.zeros(rows, np.int64),
        lines=np.arange(rows) + 2,
        held_out=np.zeros(rows, bool) if held_out is None else np.array(held_out),
        file_names=("rows.csv",),
        columns=(*brain.input_names, *brain.output_names),
        label_column=None,
        distinct=rows,
    ).save(folder)
    return Brain.load(folder)


def audit_text(brain, samples=SAMPLES):
    return as_text(Audit(brain, Space(brain.record, MAX_STATES, samples)).run())


def run(capsys, *arguments):
    """The command's exit status, its stdout (parsed if it was asked for JSON) and its stderr."""
    capsys.readouterr()
    try:
        main([str(argument) for argument in arguments])
        status = 0
    except SystemExit as stop:
        status = stop.code
    out, err = capsys.readouterr()
    return status, json.loads(out) if "--json" in arguments and out else out, err


def write_report(folder, rivals=()):
    brain = Brain.load(folder)
    return report_on(brain, result_of(brain), rivals)
