"""The scale of each value and formula, from a worst-case bound on 32 bits."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from npcbrain.brain.clock import Timing
from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.formulas import Formulas, Term, formulas
from npcbrain.brain.heads import Axis, axes_of, buttons_of, output_rules, result_names
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.lists import general_name
from npcbrain.brain.quantized.cells import cell_numbers, exact_scale, require_whole, table_scales
from npcbrain.brain.quantized.exact import Exact
from npcbrain.brain.quantized.form import (
    ONE,
    IntegerForm,
    QuantizedAxis,
    QuantizedInput,
)
from npcbrain.brain.quantized.layers import whole_layers
from npcbrain.brain.quantized.memory import LONGEST
from npcbrain.brain.quantized.rules import (
    INT_MAX,
    SUM_MAX,
    InexactError,
    decimal,
    fitted,
    whole_bound,
    whole_rule,
    whole_value,
)
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import is_unbounded

_MOST_LEVELS = 2**14  # an input with more values than this is divided by a step
_FINE, _COARSE = 4096, 100  # the values that a range has at a chosen scale: wanted, and at least
_CLOCK_SCALE = 1000  # A clock's range says nothing of how short a moment is.
# A frame time is added up, and its rounding with it. At this scale a millisecond is whole, and so
# is a frame at 24, 30, 50, 60, 64, 72, 75, 90, 120, 144, 240 or 360 a second.
_DELTA_SCALE = 360_000


def integer_form(record: Record, scales: Mapping[str, int] | None = None) -> IntegerForm:
    """`scales` declares those of float inputs and axes by name; the others are chosen."""
    if activation := record.imported_activation:
        raise UserError(
            f"The integer mode has no {activation}, which {record.name} uses. "
            "`npcbrain import BRAIN --shrink` makes a ReLU net of it."
        )
    if loose := [spec.name for spec in record.values if spec.net and is_unbounded(spec)]:
        raise UserError(
            f"The integer mode needs a range for {listing(loose)}. Import the policy again, with "
            "a --task that gives each a `min` and `max`."
        )
    declared = dict(scales or {})
    axes, buttons = axes_of(record.head), buttons_of(record.head)
    scalable = [general_name(x) for x in record.inputs if x.type == "float" and not x.item]
    scalable += [axis.name for axis in axes]
    for name, scale in declared.items():
        if name not in scalable:
            hint = suggestion(name, scalable) if scalable else "This brain has none."
            raise UserError(f"Only a float input or an axis has a scale, not {name!r}. {hint}")
        if not (isinstance(scale, int) and 1 <= scale <= SUM_MAX):
            raise UserError(f"The scale of {name!r} must be a whole number from 1 to {SUM_MAX:,}.")
    moved = tuple(_axis(axis, declared.get(axis.name) or _scale(axis, _FINE)) for axis in axes)
    results = [1] * (len(result_names(record.head)) - len(axes)) + [axis.scale for axis in moved]
    inputs, whole = _inputs_and_formulas(record, declared, results)
    layers, queries = whole_layers(record, inputs) if record.layers else ((), ())
    cuts = (fitted(math.floor(x.cut * ONE * layers[-1].divisor)) for x in buttons if layers)
    firsts = (round(decimal(spec.first) * results[spec.result]) for spec in record.memory)
    tick = 1 if record.clock is None else inputs[record.clock].scale
    lengths = (
        fitted(math.ceil(decimal(spec.length) * (tick if spec.op == "lasting" else 1)))
        for spec in record.memory
    )
    later = tuple(cuts), moved, tuple(firsts), tuple(lengths), queries
    return IntegerForm(inputs, layers, whole, *later)


def _scale(spec: Input | Axis, levels: int) -> int:
    """The lowest power of ten that gives the range so many values, as far as it fits."""
    scale, size = 1, max(abs(spec.min), abs(spec.max), 1)
    while ((spec.max - spec.min) or size) * scale < levels and size * scale * 10 < SUM_MAX:
        scale *= 10
    return scale


def _input_scale(record: Record, place: int) -> int:
    """Fine enough for each view that the net has of it, as far as the widest fits."""
    spec = record.inputs[place]
    if spec.type != "float":
        return 1
    views = [each for each in record.fine_copies if each.original == spec.name]
    if not views:
        return _scale(spec, _FINE)
    scale = max(_scale(view, _FINE) for view in views)
    while spec.factor and scale > 1 and max(-spec.min, spec.max) * scale >= SUM_MAX:
        scale //= 10
    return scale


def _range(spec: Input | Axis, scale: int) -> tuple[int, int]:
    low, high = math.floor(decimal(spec.min) * scale), math.ceil(decimal(spec.max) * scale)
    if max(-low, high) > SUM_MAX:
        # such as a time since something that never was, or a stand-in that only copies show
        is_unseen = isinstance(spec, Input) and not (spec.factor and spec.bounded)
        if isinstance(spec, Memory) or is_unseen:
            return max(min(low, SUM_MAX), -SUM_MAX), min(max(high, -SUM_MAX), SUM_MAX)
        raise UserError(
            f"At scale {scale:,}, the range of {spec.name!r} ({spec.min:g} to {spec.max:g}) does "
            f"not fit the integer mode's ±{SUM_MAX:,}. Narrow the range, or lower the scale."
        )
    return low, high


def _input(spec: Input, scale: int) -> QuantizedInput:
    low, high = _range(spec, scale)
    step = (high - low) // _MOST_LEVELS + 1
    # A step at `never` lies past what the range is cut to.
    tops = (high if cut <= spec.max else INT_MAX for cut in spec.steps)
    wholes = (fitted(math.ceil(decimal(cut) * scale)) for cut in spec.steps)
    cuts = tuple(map(min, wholes, tops))
    return QuantizedInput(scale, low, high, step, (high - low) // step // 2, cuts)


class _TooFineError(Exception):
    """Its arguments are what could overflow, in words, and the inputs that it depends on."""


def _inputs_and_formulas(
    record: Record, declared: Mapping[str, int], result_scales: list[int]
) -> tuple[tuple[QuantizedInput, ...], Formulas]:
    specs, plain = record.inputs, formulas(record, guarded=True, strict=False)
    scales = [_input_scale(record, place) for place in range(len(specs))]
    scales = table_scales(record, scales) if record.rows else scales
    scales = [
        declared.get(general_name(spec), scale) for spec, scale in zip(specs, scales, strict=True)
    ]
    if record.clock is not None:
        clock = specs[record.clock]
        scales[record.clock] = scale = _clock_scale(record, clock, declared.get(clock.name))
        # It wraps around, so the times that were recorded need not fit.
        most = 0.999 * SUM_MAX / scale
        ends = {end: min(max(getattr(clock, end), -most), most) for end in ("min", "max")}
        specs = tuple(spec.model_copy(update=ends) if spec is clock else spec for spec in specs)
        record = record.model_copy(update={"inputs": specs})
    cells = cell_numbers(record)
    least = [_scale(spec, _COARSE) if spec.bounded else _COARSE for spec in specs]
    least = list(map(max, least, map(exact_scale, cells)))
    while True:
        for spec, numbers, scale in zip(specs, cells, scales, strict=True):
            require_whole(spec.name, numbers, scale)
        try:
            return _at_scales(record, plain, scales, result_scales)
        except _TooFineError as error:
            what, read = error.args
        # A product of inputs may fit once the finest of them is coarser.
        free = [
            i
            for i in sorted(read)
            if general_name(specs[i]) not in declared and scales[i] > least[i]
        ]
        if not free:
            raise UserError(
                f"In integer mode {what} could overflow 32 bits. Write it with "
                "fewer products or decimals, or give its inputs a lower --scale."
            )
        scales[max(free, key=lambda i: _reach(specs[i], scales[i]))] //= 10


def _clock_scale(record: Record, clock: Input, declared: int | None) -> int:
    """The coarser it is, the longer the timers that fit, and the leaps that count as forward."""
    durations = [length for length in Timing(record).durations if length < NEVER] or [1.0]
    scale = declared or 1
    if clock.type == "float" and not declared and record.delta:
        scale = _DELTA_SCALE
        while scale > 1 and max(*durations, clock.max) * scale > LONGEST:
            scale = max(scale // 10, 1)
    elif clock.type == "float" and not declared:
        scale = max(_scale(clock, _FINE), _CLOCK_SCALE)
        # An unstamped memory cannot tell of a change in scale, so its brain keeps the finest.
        shortest = min(durations) if record.stamped else 0.0
        while scale > 1 and (shortest * scale >= 10 * _FINE or max(durations) * scale > LONGEST):
            scale //= 10
        while scale < _CLOCK_SCALE and min(durations) * scale < 10:  # It could not tell that one.
            scale *= 10
    if max(durations) * scale > LONGEST:
        raise UserError(
            f"At scale {scale:,}, a time of {max(durations):g} does not fit the integer mode's "
            f"±{SUM_MAX:,}. Give {clock.name!r} a lower --scale, or count it in larger units."
        )
    return scale


def _reach(spec: Input, scale: int) -> int:
    return max(map(abs, _range(spec, scale)))


def _at_scales(
    record: Record, plain: Formulas, input_scales: list[int], result_scales: list[int]
) -> tuple[tuple[QuantizedInput, ...], Formulas]:
    """A memory or a derived value has the scale at which it is exact."""
    specs, later = record.values, len(record.values) - len(record.inputs)
    scales = input_scales + [1] * later
    reaches = [*map(_reach, record.inputs, input_scales)] + [0] * later
    roots = {i: {i} for i in range(len(record.inputs))}

    def converted(what: str, term: Term, convert: Callable[..., Any]) -> Any:
        try:
            return convert(term, scales, reaches)
        except OverflowError:
            raise _TooFineError(what, {root for i in term.reads for root in roots[i]}) from None
        except InexactError as error:
            raise _inexact(what, str(error)) from None

    derived = {at: terms[0] for at, terms in plain.values.items() if at >= len(record.state)}
    exact = Exact(scales, reaches, derived)

    def condition(what: str, term: Term) -> Any:
        """Beside a table's rows, the other rules hold for any value too, where they can."""
        if record.rows:
            with suppress(InexactError, OverflowError):
                return exact.rule(term)
        return converted(what, term, whole_rule)

    values = {}
    for place in plain.in_order(record):
        spec, terms = specs[place], plain.values[place]
        op = spec.op if isinstance(spec, Memory) else ""
        what = f"the {'memory' if op else 'derived value'} {spec.name!r}"
        roots[place] = {root for term in terms for i in term.reads for root in roots[i]}
        if op == "smooth":
            raise _inexact(what, op)
        own = []
        if op in ("since", "held"):
            scales[place] = 1 if record.clock is None else scales[record.clock]
        elif isinstance(spec, Memory) and op == "decided":
            scales[place] = result_scales[spec.result]
        elif op not in ("lasting", "phase", "earlier"):
            term, scales[place], reach = converted(what, terms[0], whole_value)
            own, reaches[place] = [term], reach * (2 if op == "change" else 1)
        if not op and max(-spec.min, spec.max) * scales[place] >= SUM_MAX:
            raise _TooFineError(what, roots[place])
        reaches[place] = reaches[place] or _reach(spec, scales[place])
        values[place] = (*own, *(condition(what, x) for x in terms[len(own) :]))

    pairs = zip(output_rules(record.head), plain.requires, strict=True)
    requires = tuple(condition(f"the rule {r.text!r}", x) if r and x else None for r, x in pairs)
    about = [f"the rule {each.when.text!r}" for each in record.always]
    always = tuple(map(condition, about, plain.always))
    cells = zip(record.rows.conditions if record.rows else (), plain.conditions, strict=True)
    conditions = tuple(
        converted(f"the cell {rule.text!r}", term, lambda cell, *_: exact.rule(cell))
        for rule, term in cells
    )
    about = [f"the expectation for {guard.when.text!r}" for guard in record.guards]
    guards, clamps = tuple(map(condition, about, plain.guards)), []
    stated = [(what, x) for what, own in zip(about, record.guards, strict=True) for x in own.clamps]
    for (what, clamp), limit in zip(stated, plain.clamps, strict=True):
        scale = result_scales[clamp.axis - len(record.head.outputs)]  # The axes come last.
        bound = converted(what, limit.bound, partial(whole_bound, clamp=clamp, axis_scale=scale))
        clamps.append(limit._replace(when=condition(what, limit.when), bound=bound))
    picks = tuple(converted("a pick's rule", term, whole_value)[0] for term in plain.picks)
    whole = Formulas(
        values, requires, always, conditions, guards, tuple(clamps), picks, plain.stages
    )
    for items in (each.items for each in record.lists):
        scales[items.room] = [scales[place] for place in items.fields] * items.max
    return tuple(map(_input, specs, scales)), whole


def _inexact(what: str, function: str) -> UserError:
    return UserError(
        f"The integer mode cannot work out {what} exactly, since it has {function}. Let the game "
        "pass it as an input, or leave out --integer."
    )


def _axis(axis: Axis, scale: int) -> QuantizedAxis:
    low, high = _range(axis, scale)
    rest, offset, factor = (
        round(decimal(v) * scale) for v in (axis.rest, axis.offset, axis.factor)
    )
    # Beyond this score, the value is at one end of its range.
    reach = max(abs(high - offset), abs(low - offset)) * ONE // max(abs(factor), 1) + 1
    if max(reach * max(abs(factor), 1), abs(offset) * 2) > INT_MAX:
        raise UserError(
            f"At scale {scale:,}, the axis {axis.name!r} could overflow the integer mode's 32 "
            "bits. Narrow its range, or lower the scale."
        )
    return QuantizedAxis(scale, low, high, rest, offset, factor, reach)
