"""A brain's record before it has weights (its scaling, head and learning rule), and its data."""

from __future__ import annotations

from typing import Any, NamedTuple

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import BOOLEAN_WORDS, FLOAT32_MAX, Floats, fold, shortest
from npcbrain.brain.heads import ActionsHead, Head, RiskHead, axes_of, sections
from npcbrain.brain.record import Activation, Learning, LearningRule, Record
from npcbrain.nets.risk import rounding_tolerance
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.outputs import find_output
from npcbrain.tasks.scaling import (
    mean_and_deviation,
    rescaled,
    unscaled_names,
    with_copies_of,
    with_fine_copies,
)
from npcbrain.tasks.task import Task
from npcbrain.training.data import Array, TrainingData
from npcbrain.training.models import check_size
from npcbrain.training.settings import ModelSettings, Settings

# For one example at a time with no momentum, as a game would learn.
_RATES = {"squared": 0.5, "cross_entropy": 0.01, "winner": 0.05, "glvq": 0.1}
_LINEAR_RATE = 0.005  # Nothing bounds a linear output's error.
_SCALES = ("offset", "factor", "steps")
_ACCEPTING = ("1", "accept", "acceptable", *(word for word, on in BOOLEAN_WORDS.items() if on))


class Lesson(NamedTuple):
    """As much of a `Dataset` as a net needs, for rows that stand in no file."""

    task: Task
    record: Record
    states: Floats
    targets: Array
    weights: Floats


def rule_and_output(head: Head, model: ModelSettings) -> tuple[LearningRule, Activation]:
    """The learning rule, and the activation of the last layer."""
    if model.name == "competitive":
        return "winner" if model.units_per_action == 1 else "glvq", "linear"
    if model.name == "risk" or model.loss == "squared":
        return "squared", "sigmoid"
    if not head.discrete:
        return "squared", "linear"
    return "cross_entropy", "mixed" if head.field == "mixed" else head.activation


def make_data(
    dataset: Dataset | Lesson,
    settings: Settings,
    earlier: Record | None = None,
    copies: bool = True,
) -> TrainingData:
    """With `earlier`, inputs and axes keep the scales that its weights expect."""
    record, model = untrained_record(dataset, settings, earlier, copies), settings.model
    record = _scaled_like(record, earlier) if earlier else record
    hidden = (1,) if model.hidden is None else model.hidden  # the least that a search could pick
    sizes = [sum(spec.width for spec in record.values), *hidden, record.head.units]
    check_size(sizes, model.max_weights)
    output = rule_and_output(record.head, model)[1]
    balance = dataset.task.balance == "auto"
    return TrainingData(record, output, dataset.states, dataset.targets, dataset.weights, balance)


def untrained_record(
    dataset: Dataset | Lesson, settings: Settings, earlier: Record | None, copies: bool
) -> Record:
    model, record = settings.model, dataset.record
    head = _head_for(dataset, model)
    rule, output = rule_and_output(head, model)
    raw = unscaled_names(dataset.task, record)
    if model.name == "risk":  # Its weights are meant to be read: each is what one enemy counts for.
        raw += [s.name for s in record.values if s.type == "bool" or model.weights is not None]
    if earlier:
        record = with_copies_of(record, earlier)
    elif model.weights is None and model.init is None and copies:
        record = with_fine_copies(record, dataset.states, raw, final=True)
    learning = Learning(
        rule=rule,
        rate=_LINEAR_RATE if axes_of(head) and output != "sigmoid" else _RATES[rule],
        margin=model.margin if rule == "winner" else 0,
        steepness=model.steepness if rule == "glvq" else 0,
    )
    scaled = rescaled(record, dataset.states, raw)
    return scaled.model_copy(update={"model": model.name, "head": head, "learning": learning})


def _head_for(dataset: Dataset | Lesson, model: ModelSettings) -> Head:
    head = dataset.record.head
    if dataset.record.pools and (model.name in ("competitive", "risk") or model.loss == "squared"):
        raise UserError(f"model={model.name} with its loss takes no lists or picks. Use model=mlp.")
    if isinstance(head, ActionsHead):
        if model.name == "risk":
            return _risk_head(dataset, head, model)
        return head.model_copy(update={"units_per_action": model.units_per_action})
    if model.name in ("competitive", "risk"):
        raise UserError(
            f"model={model.name} chooses one action, but this task has "
            f"{head.field.replace('mixed', 'several outputs')}. Use model=mlp or model=bpn."
        )
    last, axes = sections(head)[-1], []
    if last.head.discrete:
        return head
    for axis, numbers in zip(axes_of(head), last.of(dataset.targets).T, strict=True):
        offset, factor = mean_and_deviation(numbers)
        if model.loss == "squared":  # A sigmoid runs from 0 to 1.
            offset, factor = axis.min, min(axis.max - axis.min, FLOAT32_MAX)
        axes.append(
            axis.model_copy(update={"offset": shortest(offset), "factor": shortest(factor)})
        )
    return head.model_copy(update={"axes": tuple(axes)})


def _risk_head(dataset: Dataset | Lesson, head: ActionsHead, model: ModelSettings) -> RiskHead:
    task, names = dataset.task, head.names
    if len(names) != 2:
        raise UserError(
            f"model=risk chooses between two actions, but this task has {len(names)}: "
            f"{listing(names)}. Use model=competitive or model=mlp."
        )
    obvious = [index for index, name in enumerate(names) if fold(name) in _ACCEPTING]
    if task.accept:
        accept = find_output(task, "accept", task.accept, names)
    elif len(obvious) == 1:
        accept = obvious[0]
    elif task.fallback or model.weights is None:  # Learned weights suit either choice.
        accept = 1 - head.fallback
    else:
        raise UserError(
            f"Which of {listing(names)} is taken above the threshold? "
            "Say so with `accept:` in the task, or task.accept=NAME."
        )
    specs = dataset.record.values
    reach = [1 if s.values or n else max(-s.min, s.max) for s in specs for n in range(s.width)]
    terms = [weight * most for weight, most in zip(model.weights or (), reach, strict=False)]
    tolerance = shortest(min(rounding_tolerance(terms, model.threshold or 0), FLOAT32_MAX))
    return RiskHead(
        actions=head.actions, fallback=head.fallback, accept=accept, tolerance=tolerance
    )


def _scaled_like(record: Record, earlier: Record) -> Record:
    """With the task's ranges and rules as they are now, and the scales that the weights expect."""

    def kept(now: Any, then: Any) -> tuple[Any, ...]:
        scales = (
            {key: getattr(part, key) for key in _SCALES if hasattr(part, key)} for part in then
        )
        return tuple(part.model_copy(update=scale) for part, scale in zip(now, scales, strict=True))

    head = record.head
    if axes := axes_of(head):
        head = head.model_copy(update={"axes": kept(axes, earlier.head.outputs[-len(axes) :])})
    changes = {"head": head, "settings": earlier.settings}
    return record.with_values(kept(record.values, earlier.values)).model_copy(update=changes)
