"""The variables and constants that routines share, for one brain in one dialect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from npcbrain.brain.clock import MOST_COUNTED
from npcbrain.brain.dice import FACTORS, MODULI, SIDES
from npcbrain.brain.heads import result_outputs
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.integer import TAIL
from npcbrain.brain.memory import NOTHING
from npcbrain.brain.quantized.form import ONE
from npcbrain.brain.quantized.memory import CLOCK_LIMIT
from npcbrain.brain.quantized.rules import INT_MAX
from npcbrain.export import names
from npcbrain.export.program.tree import Expr, Type, Variable, negated

if TYPE_CHECKING:
    from npcbrain.export.program import Program


def declare(program: Program) -> SimpleNamespace:
    """Where a program needs no such variable, its name stands for another, or for a plain value."""
    b, dialect, s = program.build, program.dialect, SimpleNamespace()
    inputs, outputs, spare = len(b.input_names), len(b.output_names), dialect.spare
    specs, state = b.specs, len(b.state_names)

    def add(name: str, kind: Any, type_: Type, size: int = 0, about: str = "", **more: Any) -> Expr:
        made = Expr("variable", type_, value=Variable(name, kind, type_, size, about, **more))
        setattr(s, name, made)
        return made

    def fixed(name: str, value: Any, about: str = "") -> None:
        add(name, "constant", "count", len(value) if about else 0, about, value=value)
        if dialect.unrolls:
            setattr(s, name, value)

    def each(name: str, numbers: Iterable[int], about: str, usual: int) -> None:
        """A number for each value. If all are the `usual` one, there is no array."""
        fixed(name, listed := tuple(map(int, numbers)), about)
        if set(listed) == {usual}:
            setattr(s, name, defaultdict(lambda: usual))

    def starts(sizes: Iterable[int]) -> tuple[int, ...]:
        return tuple(accumulate(sizes, initial=0))[:-1]

    s.PLACES = {
        x.value: add(x.identifier, "label", "count", value=x.value) for x in b.input_constants
    }
    s.OUTPUTS = [add(c.identifier, "label", "count", value=c.value) for c in b.output_constants]
    s.VALUES, constants = {}, iter(b.value_constants)  # by a category's name, and by its values
    for spec in b.categories:
        labels = [
            add(c.identifier, "label", "number", value=c.value)
            for c in islice(constants, len(spec.values))
        ]
        s.VALUES[spec.name] = labels
        s.VALUES.setdefault(spec.values, labels)
    s.KNOWN_COUNT = s.STATE_COUNT = add("INPUT_COUNT", "named", "count", value=inputs)
    s.OUTPUT_COUNT = add(f"{b.output_word.upper()}_COUNT", "named", "count", value=outputs)
    s.RESULT_COUNT = s.OUTPUT_COUNT
    if b.mixed:
        add("RESULT_COUNT", "named", "count", value=b.result_count)
    if b.memory_count:
        s.KNOWN_COUNT = add("STATE_COUNT", "named", "count", value=state)
    s.ONE = add("ONE", "named", "number", value=ONE) if b.integer else 1.0
    for section in program.table.sections:
        fixed(f"AT_{section.name}", section.at)
    s.AT_LAYERS = {x.number: getattr(s, f"AT_LAYER{x.number}", None) for x in b.denses}

    s.marks_absence = b.integer or not dialect.has_nan  # by a number, and not by NaN
    s.NOTHING = add("ABSENT", "named", "number")
    if not (s.marks_absence and b.has_absence):
        add("NOTHING", "constant", "number", about="an absent value, in a memory", value=NOTHING)
    never = INT_MAX if b.integer else NEVER
    add("NEVER", "constant", "number", about="the time since what has not been", value=never)
    layout, timing = b.recall.slots, b.recall.timing
    add("STAMP", "constant", "number", about="a checksum of a memory's meaning", value=layout.stamp)
    add("SWAPS", "constant", "count", len(layout.swaps), "to sort a memory", value=layout.swaps)
    s.dice = layout.dice.start if layout.dice else None
    add("MODULI", "constant", "count", len(MODULI), "of the dice", value=MODULI)
    add("FACTORS", "constant", "count", len(FACTORS), "of the dice", value=FACTORS)
    add("MOST_COUNTED", "constant", "number", about="by a 32-bit float", value=MOST_COUNTED)
    limit = CLOCK_LIMIT if b.integer else timing.limit
    add("CLOCK_LIMIT", "constant", "number", about="where 32 bits get too few", value=limit)
    s.watches_clock = timing.subtracts if b.integer else bool(b.recall.time_slots)
    s.keeps_doubles = s.watches_clock and dialect.takes_doubles and not b.integer
    add("clock", "state", "number", about="the time, with all its digits")
    words = names.plain_words(spec.name for spec in b.record.values[inputs:])
    for place, word in enumerate(words, inputs):
        s.PLACES[place] = add(f"KNOWN_{word}", "constant", "index", value=place)
    slots = zip(words, b.recall.places, strict=False)
    s.SLOTS = [add(f"SLOT_{word}", "constant", "index", value=at) for word, at in slots]
    if b.record.derived:
        add("KNOWN_COUNT", "constant", "count", value=len(b.record.values))

    net, steps = b.net, [len(spec.steps) if spec.net else 0 for spec in specs]
    s.spreads = set(net.widths) != {1}
    fixed("FIRST_FEATURES", tuple(net.firsts), "of each input")
    each("VALUE_COUNTS", (len(x.values) for x in specs), "of each category; 0 for a number", 0)
    each("SEEN", (spec.net for spec in specs), "1 for each input that the net sees", 1)
    each("OPTIONAL", (spec.optional for spec in specs), "1 for each that may be absent", 0)
    s.MAY_BE_ABSENT = s.OPTIONAL
    if b.lists:
        each("MAY_BE_ABSENT", (x.optional for x in b.record.values), "1 for each such input", 0)
    bounded = (place < inputs and x.bounded for place, x in zip(b.places, specs, strict=True))
    each("BOUNDED", bounded, "1 for each that counts as out of range past its ends", 1)
    fixed("FIRST_FLAGS", tuple(net.first_flags), "where each input's flags start")
    each("STEP_COUNTS", steps, "of each input", 0)
    fixed("FIRST_STEPS", starts(steps), "of each input")
    if net.looks_up:
        turns = {place: turn for turn, place in enumerate(net.looked_up)}
        fixed("LOOKUPS", tuple(turns.get(place, 0) for place in b.places), "of each category")
        fixed("STEPPED", tuple(net.stepped), "the inputs that have steps")
        fixed("FIRST_ROWS", tuple(net.first_rows[x] for x in net.looked_up), "of each lookup")
        s.most_steps, s.skips_inputs = max(steps), net.stepped != [*range(len(net.stepped))]
        s.strides = [2**power for power in reversed(range(s.most_steps.bit_length()))]
        s.each_step = range(s.most_steps)
        s.counts_steps = s.most_steps <= (16 if dialect.vectorises else 4)
        s.repeats_steps = {*steps} - {0} != {s.most_steps if s.counts_steps else sum(s.strides)}
    add("TAIL_TABLE", "constant", "number", len(TAIL), "sigmoid(-t) at even steps", value=TAIL)

    add("w", "lent", "number", program.table.count)
    add("memory", "lent", "number", b.memory_count)
    s.known = add("inputs", "lent", "number", inputs)
    s.results = add(b.kind, "lent", "bool" if b.kind == "buttons" else "number", outputs)
    add("targets", "lent", s.results.type, outputs)
    add("allowed", "lent", "bool", outputs)
    add("currents", "lent", "number", outputs)
    if dialect.unrolls and b.layers:
        numbers = program.table.numbers().tolist()
        s.w = [Expr("literal", "number", value=x) for x in numbers]

    if b.extends:
        add(
            "known",
            "state",
            "number",
            len(b.record.values),
            "the inputs, then what is remembered or derived",
        )
    size = max(net.value_count + spare, 1)
    add("values", "state", "number", size, "the features, then each hidden layer's units")
    add("found", "state", "index", len(net.looked_up), "the row of each category or stretch")
    s.sums = add("logits", "state", "number", outputs + spare, "the scores before their activation")
    add("keys", "state", "number", b.key_count, "of each item, for a pick")
    add("admitted", "state", "bool", outputs, "a pick may take it")
    add("picked", "state", "count", len(b.picks), "each pick's item, or else its list's max")
    if b.risk or b.group > 1 or b.picks:
        add("sums", "state", "number", b.sizes[-1] + spare, "of the last layer")
    add("shares", "state", "number", outputs, "of a draw")
    add("deltas", "state", "number", sum(b.sizes), "of the values, then of the last layer's sums")
    s.has_nan = dialect.has_nan and add("has_nan", "state", "bool")
    s.remembers = not dialect.has_nan or add("remembers", "state", "bool")
    s.sound = not b.memory_count or add("sound", "state", "bool", about="its memory can be trusted")

    table = b.record.rows
    s.is_alone = not (b.mixed or table)  # One kind of output is all that there is to settle.
    s.marks_insisted = b.insists and not (table and b.chooses)
    s.marks_open = not b.chooses or len(b.guard_batches) != 1  # Else `least` tells what is open.
    # Where rows are inlined, a rule or an expectation is asked only of the output in question.
    s.asks_rules_late = dialect.on_stack and not b.layers
    s.is_lazy = s.asks_rules_late and not s.marks_open
    s.offers = b.has_chances or bool(b.layers)
    s.BY_NET = SIDES + 1
    if b.layers:
        add("BY_NET", "constant", "count", about="in place of a chance", value=s.BY_NET)
    s.asks = bool(b.layers) and (not table or add("asks", "state", "bool", 0, "the net has a say"))
    s.rolls = not (dialect.takes_state and b.has_chances) or add("rolls", "state", "bool")
    s.total = add("total", "state", "count", 0, "of a set's chances") if s.offers or b.mixed else 0
    add("chances", "state", "count", outputs, "that the rows give")
    add("taken", "state", "index")
    add("given", "state", "number", outputs, "to an axis by a row")
    add("waits", "state", "bool", b.result_count, "for a row")
    add("served", "state", "bool", b.result_count, "by a row, or by what comes before the rows")
    owners = [r for r, (_, own) in enumerate(result_outputs(b.head)) for _ in s.OUTPUTS[own]]
    add("RESULT_OF", "constant", "count", outputs, "each output", value=owners)
    add("open", "state", "bool", outputs, "it is possible, and no expectation bars it")
    add("least", "state", "count")
    add("pressed", "state", "bool", outputs, "by an expectation")

    s.reporting = add("report", "lent", "bool") if dialect.on_stack else True
    if dialect.crowds and not dialect.on_stack and not (b.in_parts and not b.record.sample):
        s.reporting = negated(add("in_crowd", "state", "bool", 0, "for which nothing is reported"))
    reported: list[tuple[str, str, Type, int, str]] = [
        (
            "scores",
            "outputs",
            "number",
            outputs,
            "the net's, or where it has no say each outcome's chance"
            if table
            else "the logits, activated",
        ),
        ("forbidden", "barred", "bool", outputs, "its rule does not hold"),
        ("in_range", "inside", "bool", 0, "no input was clamped or unknown"),
        ("fell_back", "falls_back", "bool", 0, "the fallback is taken"),
        ("insisted", "insists", "bool", outputs, "an `always` rule took it"),
        ("row", "row_line", "count", 0, "the line of the table's row that decided, or 0"),
    ]
    for public, own, type_, size, about in reported:
        setattr(s, own, add(public, "report", type_, size, about))
        if dialect.crowds or b.learn:  # These leave the report of the latest decision as it is.
            add(own, "state", type_, size, about)
    add("state", "report", "number", state, "the inputs, then what each memory read")
    s.gave_up = s.falls_back
    if not b.layers and b.record.out_of_range != "fallback":
        s.gave_up = s.has_nan
    elif not s.is_alone:
        add("gave_up", "state", "bool", about="only an `always` rule has a say")
    if not table:
        s.row = s.row_line = 0
    shown = [s.scores, s.forbidden] if b.forbids else [s.scores]
    shown += [s.in_range, s.fell_back]
    if b.insists:
        shown.append(s.insisted)
    if b.memory_count:
        shown.append(s.state)
    if table:
        shown.append(s.row)
    s.REPORT = [variable.value for variable in shown]
    return s
