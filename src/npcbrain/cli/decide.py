"""`npcbrain decide`."""

import csv
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.cli.common import (
    BrainArgument,
    EncodingOption,
    JsonOption,
    SheetOption,
    note,
    print_json,
)

if TYPE_CHECKING:
    from npcbrain import Brain, Decision
    from npcbrain.brain.character import Character


def command(
    brain: BrainArgument,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="The state.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Decide for each row, one line per row.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only that moment of a trace, such as 3:12.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the row or examples, and what would change it.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="For the dice, where it has any.")] = 0,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Show what a brain does in one state, or in each row of a table."""
    from npcbrain import Brain

    loaded = Brain.load(brain)
    character = loaded.spawn(seed=seed)
    if (table and (inputs or (explain and not at))) or (at and not table):
        raise UserError(
            "Give NAME=VALUE or a --table. To --explain a moment of that, add --at 3:12."
        )
    if table and not at:
        _decide_table(character, table, as_json, encoding, sheet)
        return
    assumed, moment = {}, dict[str, Any]()
    if table and at:
        loaded, raw, moment = _moment(loaded, table, at, encoding, sheet)
    else:
        state = _parse_state(loaded, inputs or [])
        assumed = _with_no_past(loaded, state) if loaded.record.rows else {}
        raw = loaded.raw_state(state | assumed)
    roll = partial(loaded.recall.roll, character.memory) if loaded.record.has_chances else None
    decision = loaded.decide_state(raw, {}, roll)
    result, text = decision.as_dict(), _describe(loaded, decision)
    if moment:
        from npcbrain.audit.outcomes import state_text

        result["moment"], seen = moment, state_text(moment["state"], len(moment["state"]))
        did = f"\nin the game: {moment['did']}" if moment["did"] else ""
        text = f"at {moment['time']} ({moment['place']}): {seen}{did}\n{text}"
    if assumed:
        result["assumed"] = assumed
        # The timers of durations and cooldowns, which no cell names, would only bury the rest.
        cells = loaded.record.rows.conditions if loaded.record.rows else ()
        read = {loaded.state_names[place] for cell in cells for place in cell.tree.reads}
        shown = [f"{name}={value}" for name, value in assumed.items() if name in read]
        text += f"\nwith no past: {', '.join(shown) or 'as in its first moment'}"
    if explain:
        from npcbrain.audit import explain as explaining

        explanation = explaining.explain(loaded, raw)
        result["explanation"] = explanation.as_dict()
        text += "\n\n" + explaining.describe(explanation)
    if as_json:
        print_json(result)
    else:
        print(text)


def _moment(
    brain: "Brain", path: Path, at: str, encoding: str | None, sheet: str | None
) -> "tuple[Brain, Any, dict[str, Any]]":
    """The brain under the game's mask, the state, and what else the trace says of that moment."""
    from npcbrain.audit.outcomes import Outcomes
    from npcbrain.audit.trace import Trace, clock_text, seconds_in

    seconds, trace = seconds_in(at), Trace(brain, path, encoding, sheet)
    for warning in trace.table.warnings:
        note(f"warning: {warning}")
    row = trace.row_at(seconds)
    about = {
        "time": clock_text(trace.times[row]),
        "place": trace.table.short_place(row),
        "state": Outcomes(brain).state(trace.states[row]),
        "did": None if trace.done is None else brain.record.head.text(trace.done[row]),
    }
    return trace.brain_at(row), trace.states[row], about


def _parse_state(brain: "Brain", pairs: list[str]) -> dict[str, Any]:
    from npcbrain.tasks.task import parse_yaml

    lists = [brain.input_names[each.items.length] for each in brain.record.lists]
    state: dict[str, Any] = {}
    for pair in pairs:
        if "=" not in pair:
            raise UserError(f"Write {pair!r} as NAME=VALUE, such as {brain.input_names[0]}=1.")
        # A name may itself hold an equals sign.
        known = [name for name in brain.state_names if pair.startswith(f"{name}=")]
        name = max(known, key=len) if known else pair.partition("=")[0]
        if name in state:
            raise UserError(f"The input {name!r} is given twice.")
        if name in lists:
            state[name] = parse_yaml(pair[len(name) + 1 :] or "[]", f"The list {name}")
            continue
        state[name] = _without_unit(brain, name, pair[len(name) + 1 :])
        _refuse_unknown_value(brain, name, state[name])
    return state


def _with_no_past(brain: "Brain", state: dict[str, str]) -> dict[str, Any]:
    """The clock and the memories that are left out, as in a character's first moment."""
    from npcbrain.brain.fields import find_name

    record, size = brain.record, len(brain.record.inputs)
    places = {name: find_name(name, brain.state_names) for name in state}
    # A name that it does not have is left among the inputs, and refused there.
    given = {n: record.state[n].raw(state[name]) for name, n in places.items() if n and n >= size}
    inputs = {name: state[name] for name, n in places.items() if n not in given}
    clock = [n for n in [record.clock] if n is not None and n not in places.values()]
    raw = brain.raw_inputs(inputs | {brain.input_names[n]: 0 for n in clock})
    values, _ = brain.recall.read(brain.recall.fresh(), raw.tolist(), given)
    left_out = [*clock, *(n for n in range(size, len(values)) if n not in given)]
    return {brain.state_names[n]: record.state[n].display(values[n]) for n in left_out}


def _refuse_unknown_value(brain: "Brain", name: str, text: str) -> None:
    """A game may meet a value that the brain does not know, but a person has misspelt it."""
    from npcbrain.brain.fields import find_name
    from npcbrain.brain.inputs import UNKNOWN_CATEGORY

    place = find_name(name, brain.state_names)
    spec = None if place is None else brain.record.state[place]
    if not (spec and spec.values) or text in ("-1", spec.display(UNKNOWN_CATEGORY)):
        return
    if spec.raw(text) == UNKNOWN_CATEGORY:
        raise UserError(
            f"{spec.name} has no value {text!r}. {suggestion(text, spec.values)} For one that "
            f"the brain does not know, write {spec.name}=-1."
        )


def _without_unit(brain: "Brain", name: str, text: str) -> str:
    """`90%` or `5 m`, where the brain's table had it so."""
    from npcbrain.tasks.tables.spelling import PARTS_OF_ONE

    unit = (brain.record.table.units or {}).get(name)
    if unit and unit in text.lower():
        with suppress(ValueError):
            return repr(float(text.lower().replace(unit, "")) / PARTS_OF_ONE.get(unit, 1))
    return text


def _describe(brain: "Brain", decision: "Decision") -> str:
    lines = [f"{group}: {action}" for group, action in decision.groups.items()]
    lines += [
        f"{name}: {'none' if item is None else item}" for name, item in decision.picks.items()
    ]
    if decision.buttons:
        down = [name for name, pressed in decision.buttons.items() if pressed]
        lines.append(f"buttons: {', '.join(down) or 'none'}")
    if decision.axes:
        lines.append("axes: " + ", ".join(f"{k}={v:.6g}" for k, v in decision.axes.items()))
    if decision.fell_back and len(lines) > 1:
        lines.append("fell_back: true")
    elif decision.fell_back:
        lines[0] += " (the fallback)"
    if decision.insisted:
        lines.append(f"by an `always` rule: {', '.join(decision.insisted)}")
    made = brain.decide_many(decision.state[None])
    if table := brain.record.rows:
        turns = [table.rows[index] for index in sorted(set(made.rows[0].tolist()) - {-1})]
        lines += [f"row: {table.place(row)}" for row in turns] or ["row: none"]
    scores = zip(zip(brain.output_names, made.scores[0], strict=True), made.chances[0], strict=True)
    if drawn := [f"{name} {100 * x:.4g}%" for (name, x), chance in scores if chance and x < 1]:
        lines.append(f"drawn from: {', '.join(drawn)}")
    if not table or made.open.any():
        width = max(map(len, brain.output_names))
        lines += ["scores:", *(f"  {k:<{width}} {v:7.3f}" for k, v in decision.scores.items())]
    lines.append(f"in_range: {str(decision.in_range).lower()}")
    lines.append(f"forbidden: {', '.join(decision.forbidden) or 'none'}")
    return "\n".join(lines)


def _decide_table(
    character: "Character", path: Path, as_json: bool, encoding: str | None, sheet: str | None
) -> None:
    import numpy as np

    from npcbrain.brain.scoring import taken
    from npcbrain.tasks.tables.states import (
        given_memory,
        open_table,
        played_states,
        states_of,
        unfamiliar_rows,
    )

    brain, record = character.brain, character.brain.record
    table = open_table(record, path, encoding, sheet)
    states, starts = played_states(brain, table)
    for warning in table.warnings + unfamiliar_rows(record, table, states):
        note(f"warning: {warning}")
    rolled = []
    if record.has_dice:
        inputs = states_of(record, table, np.float64)
        rolled = list(character.play(inputs, starts, given_memory(record, table)))
    if as_json:
        print_json([each.as_dict() for each in rolled or map(brain.decide, states)])
        return
    outputs = np.array([each.results for each in rolled]) if rolled else taken(brain, states)
    columns = record.head.columns(record.head.typed(outputs))
    if record.head.exclusive:  # A line is just the name, with no quotes.
        print("\n".join(columns[0]))
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(zip(*columns, strict=True))
