"""A decision and its options, for every export. `brain/decision.py` is the reference."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from npcbrain.brain.decision import FARTHEST, RANDOM_FACTOR, RANDOM_SHIFT, RANDOM_STEPS
from npcbrain.brain.dice import SIDES
from npcbrain.brain.integer import MAX_TEMPERATURE, WHOLE_SHIFT
from npcbrain.export.program.allowed import (
    check_rules,
    fall_back,
    insist,
    is_barred,
    is_forced,
    is_insisted,
    narrow,
    outputs_from,
    outputs_of,
)
from npcbrain.export.program.arithmetic import activated, as_result, clamp, decay, sigmoid
from npcbrain.export.program.dice import roll, seed_dice
from npcbrain.export.program.encoding import encode, take_state
from npcbrain.export.program.lists import pick, report_pick
from npcbrain.export.program.memory import is_own, note, recall, stored
from npcbrain.export.program.rows import (
    chance_of,
    consult_table,
    is_free,
    rule_action,
    rule_axes,
    rule_buttons,
    tally,
)
from npcbrain.export.program.terms import (
    Index,
    authored,
    b,
    currents,
    dense,
    dialect,
    inlined,
    inputs,
    is_index,
    number,
    results,
    routine,
    s,
    separately,
    unpredictable,
    unrolled,
    w,
    whole,
)

if TYPE_CHECKING:
    from npcbrain.export.build import Build
    from npcbrain.export.program import Dialect


def entries(build: Build, needs: Dialect) -> dict[str, Callable[..., Any]]:
    """What a shell may call. `step` is a decision at a character's next moment, and `decide` one
    from a whole state. A crowd that works side by side needs only the parts before them."""
    decide: Any = decide_action if build.chooses else decide_all
    found: dict[str, Any] = {"decide": decide, "step": decide, "passes": passes}
    if build.memory_count:
        found |= {"owns": is_own, "step": step_action if build.chooses else step_all}
        found["decide"] = action_of_state if build.chooses else all_of_state
    if build.must_step and not needs.takes_state:
        del found["decide"]
    if needs.names_values and build.chooses:  # Its self-test need only compare two actions.
        del found["passes"]
    if build.record.has_dice:
        found["seed"] = seed_dice
    if needs.crowds and build.in_parts:
        conclude: Any = {"actions": choose, "buttons": press_buttons, "axes": move_axes}
        found |= {"perceive": recall if build.remembers else take_state, "encode": encode}
        found |= {"forward": forward, "conclude": conclude.get(build.kind, settle), "note": note}
        if build.has_rules and not needs.on_stack:
            found["rules"] = check_rules
    return found


@routine
def forward() -> None:
    for layer in b.layers:
        dense(layer)
    if b.picks:
        for part in b.unpicked:
            skipped: Any = b.picks[-1].first + b.picks[-1].items.max + 1 - b.picks[0].first
            for k in outputs_of(part):
                s.logits[k] = s.sums[k + (0 if part.kind == "actions" else -skipped)]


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
def softmax(first: int, stop: int) -> None:
    most = s.logits[first if b.mixed else 0]
    for k in outputs_from(first, stop):
        most = s.logits[k] if s.logits[k] > most else most
    total = 0.0
    for k in outputs_from(first, stop):
        s.outputs[k] = decay((most - s.logits[k]) / b.last.divisor)
        total += s.outputs[k]
    for k in outputs_from(first, stop):
        if b.integer:
            s.outputs[k] = s.outputs[k] * s.ONE / total
        else:
            s.outputs[k] /= total


@routine
def score() -> None:
    for part in b.unpicked:
        if part.scoring.activation == "softmax":
            softmax(part.first, part.stop)
        else:
            for k in outputs_of(part):
                s.outputs[k] = activated(part.scoring, s.logits[k])


@routine
def choose(first: int, stop: int, fallback: Index) -> Index:
    """From the last layer's sums to the open action with the highest logit, or the fallback."""
    if not b.mixed:
        take_logits()
    if s.is_alone:
        check_rules()
        narrow()
        insist()
    for k in outputs_from(first, stop):
        if is_insisted(k):
            if not b.mixed:
                s.falls_back = False
            return k
    best: Index = 0
    most = 0.0
    found = False
    for k in outputs_from(first, stop):
        logit = s.logits[k]
        if b.risk and b.accept == 0:
            # A tie refuses.
            leads = not found or logit >= most
        else:
            leads = not found or logit > most
        if unpredictable(leads and is_free(k)):
            best = k
            most = logit
            found = True
    falls = s.gave_up or not found
    s.falls_back |= falls
    spare: Any = fallback if b.mixed else s.OUTPUTS[b.parts[0].fallback]
    if b.bars_fallback and falls:
        fall_back(first, stop, spare)
        return s.taken
    return best if b.bars_fallback or not falls else spare


@routine
def press_buttons() -> None:
    """From the last layer's sums to the buttons."""
    if s.is_alone:
        check_rules()
        narrow()
        insist()
    part: Any = b.buttons
    for j in unrolled(len(part.names) if b.mixed else s.OUTPUT_COUNT):
        k = j + part.first
        above = s.logits[k] > w[s.AT_BUTTON_CUT + j]
        results[j + part.result] = as_result(
            is_forced(k) or (above and not s.gave_up and is_free(k))
        )


@routine
def move_axes() -> None:
    """From the last layer's sums to the axes."""
    part: Any = b.axes
    for k in unrolled(len(part.names) if b.mixed else s.OUTPUT_COUNT):
        output = activated(part.scoring, s.logits[k + part.first])
        if b.integer:
            reach = w[s.AT_AXIS_REACH + k]
            change = clamp(output, -reach, reach) * w[s.AT_AXIS_FACTOR + k] / s.ONE
        else:
            change = output * w[s.AT_AXIS_FACTOR + k]
        low = w[s.AT_AXIS_MIN + k]
        value = clamp(w[s.AT_AXIS_OFFSET + k] + change, low, w[s.AT_AXIS_MAX + k])
        results[k + part.result] = w[s.AT_AXIS_REST + k] if s.gave_up else value
    if s.is_alone:
        authored.clamp_axes()


@inlined
def report_output(k: Index) -> None:
    if b.chooses and not b.layers:
        s.outputs[k] = 0.0 if s.has_nan else chance_of(k)
    elif s.has_nan:
        s.outputs[k] = 0.0
    s.scores[k] = s.outputs[k]
    if b.has_rules or (dialect.on_stack and b.forbids):
        s.forbidden[k] = is_barred(k)
    if s.marks_insisted:
        s.insisted[k] = s.insists[k]
    elif b.insists:
        s.insisted[k] = k == s.taken and s.row_line == 0 and not s.falls_back and not s.asks


@inlined
def fill_report() -> None:
    if not b.picks:
        for k in range(s.OUTPUT_COUNT):
            report_output(k)
    else:
        for part in b.unpicked:
            for k in outputs_of(part):
                report_output(k)
    for each in b.picks:
        separately(report_pick, each)
    if b.memory_count:
        for i in range(s.STATE_COUNT):
            s.state[i] = s.known[i]
    s.in_range = s.inside and s.sound and not s.has_nan
    s.fell_back = s.falls_back
    s.row = s.row_line


@routine
def draw(best: Index, first: int, stop: int, temperature: float, random: float) -> Index:
    """The open actions share the range of the random number by exp(logit / temperature)."""
    if b.integer:
        heat = clamp(temperature, 1, MAX_TEMPERATURE)
    total = 0.0
    for k in outputs_from(first, stop):
        s.shares[k] = 0.0
        if b.integer:
            if is_free(k):
                gap = clamp((s.logits[best] - s.logits[k]) / b.last.divisor, 0, 10 * heat)
                s.shares[k] = decay(gap * 256 / heat * 16)
        else:
            gap = (s.logits[best] - s.logits[k]) / temperature
            if gap < FARTHEST and is_free(k):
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
    for k in outputs_from(first, stop):
        if s.shares[k] > 0 and start <= mark:
            drawn = k
        start += s.shares[k]
    return drawn


@routine
def next_random(random: float) -> float:
    """So that one number from the caller serves every group and button."""
    if b.integer:
        return (clamp(random, 0, s.ONE - 1) * RANDOM_FACTOR + WHOLE_SHIFT) % s.ONE
    spot = whole(clamp(random * RANDOM_STEPS, 0, RANDOM_STEPS - 1))
    following = (spot * RANDOM_FACTOR + RANDOM_SHIFT) % RANDOM_STEPS
    return (number(following) + 0.5) / RANDOM_STEPS


@routine
def draw_buttons(temperature: float, random: float) -> None:
    """An open button is down with the chance sigmoid(logit / temperature)."""
    if b.integer:
        heat = clamp(temperature, 1, MAX_TEMPERATURE)
    mark = clamp(random, 0, s.ONE - 1) if b.integer else random
    part: Any = b.buttons
    for j in range(len(part.names) if b.mixed else s.OUTPUT_COUNT):
        k = j + part.first
        if b.integer:
            lead = clamp(s.logits[k] / b.last.divisor, -10 * heat, 10 * heat)
            down = mark < sigmoid(lead * 256 / heat * 16)
        else:
            lead = s.logits[k] / temperature
            down = lead >= FARTHEST or (lead > -FARTHEST and mark < sigmoid(lead))
        if is_free(k) and not is_forced(k):
            results[j + part.result] = as_result(down)
        mark = next_random(mark)


@inlined
def take_ruled() -> None:
    rule_action(0, 0, s.OUTPUTS[b.parts[0].fallback])
    if s.reporting:
        fill_report()


@routine
def decide_action(current: Index, margin: float, temperature: float, random: float) -> Index:
    if not b.memory_count:
        take_state()
    if b.record.rows:
        consult_table()
    if not s.asks:
        take_ruled()
        return s.taken
    encode()
    forward()
    best = choose(0, 0, 0)
    if s.reporting:
        score()
        fill_report()
    if s.falls_back or is_insisted(best):
        return best
    if margin > 0 and is_index(current, s.OUTPUT_COUNT):
        if not s.reporting:
            score()
        lead = s.outputs[best] - s.outputs[current]
        if lead <= margin and is_free(current):
            return current
    return draw(best, 0, 0, temperature, random) if temperature > 0 else best


@routine
def decide_group(
    group: Index,
    first: int,
    stop: int,
    fallback: Index,
    margin: float,
    temperature: float,
    random: float,
) -> Index:
    """The action of one group, among all outputs."""
    if b.record.rows:
        tally(first, stop)
        if not b.layers or s.total < s.BY_NET:
            rule_action(first, stop, fallback)
            return s.taken
    best = choose(first, stop, fallback)
    if s.gave_up or is_insisted(best) or not is_free(best):
        return best
    if margin > 0 and currents[group] >= 0 and number(stop - first) > currents[group]:
        current: Index = first + whole(currents[group])
        lead = s.outputs[best] - s.outputs[current]
        if lead <= margin and is_free(current):
            return current
    return draw(best, first, stop, temperature, random) if temperature > 0 else best


@routine
def settle(margin: float, temperature: float, random: float) -> None:
    """From the table's word and the last layer's sums to all results."""
    if s.asks and (s.reporting or (b.groups and margin > 0)):
        score()
    if not b.record.rows:
        check_rules()
        narrow()
        insist()
    s.falls_back = s.gave_up and len(b.parts) > len(b.groups)
    if b.masks and b.layers:
        mark = random
    for g in b.groups:
        fallback: Any = s.OUTPUTS[g.fallback]
        chosen: Any = decide_group(
            g.result, g.first, g.stop, fallback, margin, temperature, mark if b.layers else 0
        )
        results[g.result] = number(chosen - g.first)
        if b.layers and (b.buttons or g != b.groups[-1]):
            mark = next_random(mark)
    for each in b.picks:
        separately(pick, each)
    if b.buttons and s.asks:
        press_buttons()
        if temperature > 0 and not s.gave_up:
            draw_buttons(temperature, mark)
    if b.buttons and b.record.rows:
        rule_buttons()
    if b.axes and s.asks:
        move_axes()
    if b.axes and b.record.rows:
        rule_axes()
    authored.clamp_axes()


@routine
def decide_all(margin: float, temperature: float, random: float) -> None:
    if not b.memory_count:
        take_state()
    if b.record.rows:
        consult_table()
    if s.asks:
        encode()
        forward()
    if not s.is_alone:
        settle(margin, temperature, random)
    elif b.buttons:
        press_buttons()
        if temperature > 0 and not s.gave_up:
            draw_buttons(temperature, random)
    else:
        move_axes()
    if s.reporting:
        if s.is_alone:
            score()
        fill_report()


@routine
def action_of_state(current: Index, margin: float, temperature: float, random: float) -> Index:
    s.rolls = False
    take_state()
    return decide_action(current, margin, temperature, random)


@routine
def all_of_state(margin: float, temperature: float, random: float) -> None:
    s.rolls = False
    take_state()
    decide_all(margin, temperature, random)


@routine
def own_random(temperature: float, random: float) -> float:
    """The caller's if it comes with a temperature, and else the roll that each moment takes."""
    rolled: int = roll() if s.remembers else 0
    if b.integer:
        own = number(rolled) * s.ONE / SIDES
    else:
        # A whole division, which not every language has.
        product: int = rolled * RANDOM_STEPS
        spot = whole(number(product - product % SIDES) / SIDES + 0.5)
        own = (number(spot) + 0.5) / RANDOM_STEPS
    return random if temperature > 0 else own


@inlined
def begin_moment() -> None:
    s.rolls = True
    recall()
    if b.record.sample and not b.samples and s.remembers:
        roll()


@routine
def step_action(current: Index, margin: float, temperature: float, random: float) -> Index:
    begin_moment()
    if not b.layers and b.must_step and not dialect.takes_state:
        consult_table()
        take_ruled()
        note(s.taken)
        return s.taken
    mark = own_random(temperature, random) if b.samples else random
    heat = temperature if not b.samples or temperature > 0 else s.ONE
    if not authored.decided:
        return decide_action(current, margin, heat, mark)
    action = decide_action(current, margin, heat, mark)
    note(action)
    return action


@routine
def step_all(margin: float, temperature: float, random: float) -> None:
    begin_moment()
    mark = own_random(temperature, random) if b.samples else random
    heat = temperature if not b.samples or temperature > 0 else s.ONE
    decide_all(margin, heat, mark)
    note(0)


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
        action = step_action(0, 0, 0, 0) if b.memory_count else decide_action(0, 0, 0, 0)
        if not b.layers:
            return number(action) == inputs[s.INPUT_COUNT]
        met = meets(number(action), inputs[s.INPUT_COUNT])
    else:
        step_all(0, 0, 0) if b.memory_count else decide_all(0, 0, 0)
        met = True
        for k in range(s.RESULT_COUNT):
            got = (1.0 if results[k] else 0.0) if b.kind == "buttons" else results[k]
            met &= meets(got, inputs[s.INPUT_COUNT + k])
    if not b.layers:
        return met
    for k in range(s.OUTPUT_COUNT):
        met &= meets(s.scores[k], inputs[s.INPUT_COUNT + b.result_count + k])
    if b.remembers:
        # Then comes what each memory reads.
        for i in range(s.INPUT_COUNT, s.STATE_COUNT):
            reading = stored(s.known[i]) if b.has_absence and not s.marks_absence else s.known[i]
            met &= meets(reading, inputs[i + b.result_count + s.OUTPUT_COUNT])
    return met
