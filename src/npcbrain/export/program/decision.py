"""A decision and its options, for every export. `brain/decision.py` is the reference."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npcbrain.brain.decision import FARTHEST
from npcbrain.brain.quantized.decision import MAX_TEMPERATURE
from npcbrain.export.build import Build
from npcbrain.export.program.arithmetic import activated, clamp, decay
from npcbrain.export.program.terms import (
    Index,
    allows,
    b,
    dense,
    dialect,
    enforce,
    inlined,
    inputs,
    is_index,
    is_nan,
    number,
    results,
    routine,
    s,
    unpredictable,
    unrolled,
    w,
    whole,
)


def entries(build: Build) -> dict[str, Callable[..., Any]]:
    """`decide` is a whole decision. A crowd needs only the three steps before it."""
    conclude = {"actions": choose, "buttons": press_buttons, "axes": move_axes}[build.kind]
    steps: dict[str, Any] = {"encode": encode, "forward": forward, "conclude": conclude}
    return steps | {"decide": decide_action if build.chooses else decide_all, "passes": passes}


@routine
def encode() -> None:
    """Raw inputs to the net's features."""
    s.inside = True
    s.has_nan = False
    for i in unrolled(s.INPUT_COUNT):
        x = inputs[i]
        low = w[s.AT_INPUT_MIN + i]
        high = w[s.AT_INPUT_MAX + i]
        if dialect.vectorises:
            held = clamp(x, low, high)
            s.inside &= held == x
            s.has_nan |= is_nan(x)
        else:
            held = x
            if not (x >= low and x <= high) if dialect.has_nan else x < low or x > high:
                held = clamp(x, low, high)
                s.inside = False
                s.has_nan |= is_nan(x)
        first = s.FIRST_FEATURES[i] if b.has_categories else i
        if b.has_categories and s.VALUE_COUNTS[i] > 0:
            if not (b.integer and dialect.vectorises):
                hot = whole(held)
            if not b.integer:
                s.inside &= held == number(hot)
            if s.gathers:
                s.active[i] = first + hot
            if dialect.vectorises:
                for value in range(s.VALUE_COUNTS[i]):
                    s.values[first + value] = 1.0 if x == number(value) else 0.0
            else:
                if not s.gathers or b.learn or dialect.crowds:
                    for value in range(s.VALUE_COUNTS[i]):
                        s.values[first + value] = 0.0
                s.values[first + hot] = 1.0 if x == number(hot) else 0.0
        else:
            if s.gathers:
                s.active[i] = first
            if b.integer:
                s.values[first] = (held - low) / w[s.AT_INPUT_STEP + i] - w[s.AT_INPUT_CENTRE + i]
            else:
                s.values[first] = (held - w[s.AT_INPUT_OFFSET + i]) * w[s.AT_INPUT_FACTOR + i]
    s.falls_back = s.has_nan or (b.record.out_of_range == "fallback" and not s.inside)


@routine
def forward() -> None:
    for layer in b.layers:
        dense(layer)


@routine
def take_logits() -> None:
    """What is compared: the scores before their activation, which would saturate into ties."""
    if b.risk:
        s.logits[b.accept] = s.sums[0] if b.integer else s.sums[0] - w[s.AT_TOLERANCE]
        s.logits[1 - b.accept] = -s.logits[b.accept]
    elif b.group > 1:
        for k in range(s.OUTPUT_COUNT):
            # An action owns several units.
            first: Index = k * b.group
            s.logits[k] = s.sums[first]
            for u in range(first + 1, first + b.group):
                if s.sums[u] > s.logits[k]:
                    s.logits[k] = s.sums[u]


@routine
def score() -> None:
    if b.last.activation == "softmax":
        most = s.logits[0]
        for k in range(s.OUTPUT_COUNT):
            most = s.logits[k] if s.logits[k] > most else most
        total = 0.0
        for k in range(s.OUTPUT_COUNT):
            s.outputs[k] = decay((most - s.logits[k]) / b.last.divisor)
            total += s.outputs[k]
        for k in range(s.OUTPUT_COUNT):
            if b.integer:
                s.outputs[k] = s.outputs[k] * s.ONE / total
            else:
                s.outputs[k] /= total
    else:
        for k in range(s.OUTPUT_COUNT):
            s.outputs[k] = activated(b.last, s.logits[k])


@routine
def check_rules() -> None:
    if dialect.on_stack and b.requirements:
        for k in range(s.OUTPUT_COUNT):
            s.barred[k] = False
    for rule in b.requirements:
        enforce(rule)


@inlined
def is_barred(k: Index) -> bool:
    return s.barred[k] if b.requirements else False


@inlined
def is_open(k: Index) -> bool:
    return not is_barred(k) and allows(s.allowed, k)


@routine
def choose() -> Index:
    """From the last layer's sums to the open action with the highest logit, or the fallback."""
    take_logits()
    check_rules()
    best: Index = 0
    most = 0.0
    found = False
    for k in range(s.OUTPUT_COUNT):
        logit = s.logits[k]
        if b.risk and b.accept == 0:
            # A tie refuses.
            leads = not found or logit >= most
        else:
            leads = not found or logit > most
        if unpredictable(leads and is_open(k)):
            best = k
            most = logit
            found = True
    s.falls_back |= not found
    return s.OUTPUTS[b.fallback] if s.falls_back else best


@routine
def press_buttons() -> None:
    """From the last layer's sums to the buttons."""
    check_rules()
    for k in unrolled(s.OUTPUT_COUNT):
        above = s.logits[k] > w[s.AT_BUTTON_CUT + k]
        results[k] = above and not s.falls_back and is_open(k)


@routine
def move_axes() -> None:
    """From the last layer's sums to the axes."""
    score()
    for k in unrolled(s.OUTPUT_COUNT):
        if b.integer:
            reach = w[s.AT_AXIS_REACH + k]
            change = clamp(s.outputs[k], -reach, reach) * w[s.AT_AXIS_FACTOR + k] / s.ONE
        else:
            change = s.outputs[k] * w[s.AT_AXIS_FACTOR + k]
        low = w[s.AT_AXIS_MIN + k]
        value = clamp(w[s.AT_AXIS_OFFSET + k] + change, low, w[s.AT_AXIS_MAX + k])
        results[k] = w[s.AT_AXIS_REST + k] if s.falls_back else value


@routine
def fill_report() -> None:
    for k in range(s.OUTPUT_COUNT):
        s.scores[k] = s.outputs[k]
        if b.requirements or (dialect.on_stack and b.kind != "axes"):
            s.forbidden[k] = is_barred(k)
    s.in_range = s.inside
    s.fell_back = s.falls_back
    if s.has_nan:
        s.in_range = False
        for k in range(s.OUTPUT_COUNT):
            s.scores[k] = 0.0


@routine
def draw(best: Index, temperature: float, random: float) -> Index:
    """The open actions share the range of the random number by exp(logit / temperature)."""
    if b.integer:
        heat = clamp(temperature, 1, MAX_TEMPERATURE)
    total = 0.0
    for k in range(s.OUTPUT_COUNT):
        s.shares[k] = 0.0
        if b.integer:
            if is_open(k):
                gap = clamp((s.logits[best] - s.logits[k]) / b.last.divisor, 0, 10 * heat)
                s.shares[k] = decay(gap * 256 / heat * 16)
        else:
            gap = (s.logits[best] - s.logits[k]) / temperature
            if gap < FARTHEST and is_open(k):
                s.shares[k] = decay(gap)
        total += s.shares[k]
    if b.integer:
        held = clamp(random, 0, s.ONE - 1)
        # The product comes in two parts, to fit 32 bits.
        mark = total / s.ONE * held + total % s.ONE * held / s.ONE
    else:
        mark = clamp(random, 0, 1) * total
    drawn = best
    start = 0.0
    for k in range(s.OUTPUT_COUNT):
        if s.shares[k] > 0 and start <= mark:
            drawn = k
        start += s.shares[k]
    return drawn


@routine
def decide_action(current: Index, margin: float, temperature: float, random: float) -> Index:
    encode()
    forward()
    best = choose()
    if s.reporting:
        score()
        fill_report()
    if s.falls_back:
        return best
    if margin > 0 and is_index(current, s.OUTPUT_COUNT):
        if not s.reporting:
            score()
        lead = s.outputs[best] - s.outputs[current]
        if lead <= margin and is_open(current):
            return current
    return draw(best, temperature, random) if temperature > 0 else best


@routine
def decide_all() -> None:
    encode()
    forward()
    if b.kind == "buttons":
        press_buttons()
    else:
        move_axes()
    if s.reporting:
        if b.kind == "buttons":
            score()
        fill_report()


@routine
def meets(got: float, wanted: float) -> bool:
    if b.integer:
        return got == wanted
    room = 0.001 * (1 - wanted) if wanted < 0 else 0.001 * (1 + wanted)
    return got >= wanted - room and got <= wanted + room


@routine
def passes() -> bool:
    """Whether a case of the self-test holds. After its inputs come its result and its scores."""
    if b.chooses:
        action = decide_action(0, 0, 0, 0)
        met = meets(number(action), inputs[s.INPUT_COUNT])
    else:
        decide_all()
        met = True
    for k in range(s.OUTPUT_COUNT):
        if not b.chooses:
            got = (1.0 if results[k] else 0.0) if b.kind == "buttons" else results[k]
            met &= meets(got, inputs[s.INPUT_COUNT + k])
        met &= meets(s.scores[k], inputs[s.INPUT_COUNT + b.result_count + k])
    return met
