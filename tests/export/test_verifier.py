"""The checks themselves must be able to fail."""

from dataclasses import replace
from functools import cache

import pytest
from export_brains import (
    NPC_INPUTS,
    actions,
    brain,
    every_kind,
    guard,
    scout,
    soldier,
    tapper,
    trained_npc,
    with_weights,
)
from export_runtimes import faults, runtime, trial
from list_records import list_kinds
from random_brains import number, random_record
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain.brain.record import Record
from npcbrain.export.build import Build
from npcbrain.export.targets import lua
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.targets.jass.parser import JassError
from npcbrain.export.verify.judge import judge


@pytest.mark.parametrize(
    ("mode", "right", "wrong", "complaint"),
    [
        ({}, "logit > most", "logit < most", "Decisions differ"),
        ({}, "(1.0 + E", "(1.001 + E", "Scores differ"),
        ({}, "local sum = row[5]", "local sum = 0", "self-test failed"),
        ({}, "has_nan = true", "has_nan = false", "fell_back flags differ"),
        ({}, "in_range = false", "in_range = true", "in_range flags differ"),
        ({}, "not allowed or", "true or", "with options differ"),
        ({}, "<= margin", "<= 2 * margin", "with options differ"),
        ({}, "/ temperature", "* temperature", "with options differ"),
        ({}, "gap < 16.0", "gap < 700.0", "with options differ"),
        ({}, "start <= mark", "start < mark", "with options differ"),
        ({"integer": True}, "fine + 2048", "fine + 2000", "Scores differ"),
        ({"learn": True}, " * (1.0 - values[v])", "", "a weight is off"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, mode, right, wrong, complaint):
    made = trial(trained_npc(), "lua", least=2000, **mode)
    assert complaint in planted(monkeypatch, made, right, wrong)


def planted(monkeypatch, made, right, wrong):
    [(name, text)] = lua.files(made.build).items()
    assert right in text
    monkeypatch.setattr(lua, "files", lambda build: {name: text.replace(right, wrong)})
    return " ".join(faults("Lua 5.4", [made]).get(made.build.record.name, []))


def fighter():
    return list_kinds()[1]


@cache
def trial_of(make, mode):
    return trial(make(), "lua", **dict.fromkeys(mode.split(), True))


@pytest.mark.parametrize(
    ("make", "mode", "right", "wrong", "complaint"),
    [
        (fighter, "", "own > most and own or most", "own", "Scores differ"),
        (fighter, "", "count < most and count or most", "count < 4 and count or 4", "differ"),
        (guard, "", "character.memory[i] = 0", "character.memory[i] = 1", "States differ"),
        (guard, "", "fresh and now or memory[k]", "memory[k]", "Memories differ"),
        (guard, "", "time > memory[2] and not fresh", "not fresh", "States differ"),
        (guard, "", "if not remembers then", "if false then", "Memories differ"),
        (guard, "", "if remembers then", "if true then", "Memories differ"),
        (guard, "", "0.5 ^ (elapsed / 3.0)", "0.50001 ^ (elapsed / 3.0)", "States differ"),
        (guard, "", "math.sin(", "1.01 * math.sin(", "Scores differ"),
        (guard, "", "x ~= x and NOTHING or x", "x ~= x and 0.0 or x", "States differ"),
        (guard, "", "KNOWN.DISTANCE] <= 5.0", "KNOWN.DISTANCE] < 5.0", "Rules differ"),
        (guard, "", "KNOWN.DISTANCE] < 6.0", "KNOWN.DISTANCE] <= 6.0", "States differ"),
        (guard, "", "KNOWN.LOST_FOR] < 10.0", "KNOWN.LOST_FOR] <= 10.0", "Rules differ"),
        (guard, "", "health] < 25.0", "health] <= 25.0", "`always` rules differ"),
        (
            scout,
            "",
            "_1] = known[INPUT.far]",
            "_1] = floor(known[1]) == 5 and 0 or known[1]",
            "Scores differ",
        ),
        (tapper, "", "x >= w[AT_STEPS", "x > w[AT_STEPS", "Scores differ"),
        (tapper, "learn", "held >= cut", "held > cut", "Scores differ"),
        (tapper, "", "mark = next_random(mark)", "", "with options differ"),
        (tapper, "", "lead > -16.0 and", "", "with options differ"),
        (soldier, "", "spot * 251", "spot * 253", "with options differ"),
        (soldier, "", "lead <= margin", "false", "with options differ"),
        (soldier, "", "if last.insisted[k] then return end", "", "`always` rules differ"),
        (guard, "", "if memory[1] == 1.0 then sort_slots(memory) end", "", "States differ"),
        (guard, "", "or memory[1] == STAMP", "or memory[1] > 1", "in_range flags differ"),
        (guard, "", "timer > magnitude(time)", "false", "States differ"),
        (soldier, "integer", "longer or -1", "longer or 0", "Memories differ"),
    ],
)
def test_a_planted_fault_in_memory_steps_or_draws_is_found(
    monkeypatch, make, mode, right, wrong, complaint
):
    assert complaint in planted(monkeypatch, trial_of(make, mode), right, wrong)


def boss():
    return designed(BOSS, BOSS_ROWS)


def tank():
    return designed(TANK, TANK_ROWS, [4])


@pytest.mark.parametrize("mode", ["", "integer"])
@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("13849", "13848", "Memories differ"),
        ("12345", "12346", "Memories differ"),
        ("covered < length", "covered <= length", "States differ"),
    ],
)
def test_a_planted_fault_in_dice_or_durations_is_found(monkeypatch, mode, right, wrong, complaint):
    assert complaint in planted(monkeypatch, trial_of(boss, mode), right, wrong)


def mutants(part, text=""):
    """Copies of a stored part, each with one border on its other side or one chance changed, and
    the text of the rule that it is in."""
    if isinstance(part, dict):
        text, flipped = part.get("text", text), {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
        if part.get("op") in flipped:
            yield text, part | {"op": flipped[part["op"]]}
        if part.get("chances") and 0 < part["chances"][0] < 10_000:
            yield "a chance", part | {"chances": (part["chances"][0] - 300, *part["chances"][1:])}
        for key, value in part.items():
            yield from ((own, part | {key: new}) for own, new in mutants(value, text))
    elif isinstance(part, tuple):
        for at, value in enumerate(part):
            for own, new in mutants(value, text):
                yield own, (*part[:at], new, *part[at + 1 :])


@pytest.mark.parametrize(
    ("make", "mode", "harmless"),
    [
        (boss, "", ["distance < reach"]),  # The row's action has the same `requires`.
        (boss, "integer", ["distance < reach"]),
        (tank, "", ["side > 0"]),  # It is 1 or -1.
    ],
)
def test_the_export_of_a_table_with_any_one_change_is_found(monkeypatch, make, mode, harmless):
    """In a row, a phase's condition, a cooldown, an `always` rule or a guard."""
    made, files, missed = trial_of(make, mode), lua.files, []
    stored = made.build.record.model_dump()
    parts = {key: stored[key] for key in ("rows", "memory", "head", "always", "guards")}
    changes = [*mutants(parts), ("a guard", {"guards": stored["guards"][:-1]})]
    for text, change in changes:
        mutant = Build(Record(**stored | change), integer=bool(mode))
        monkeypatch.setattr(lua, "files", lambda build, mutant=mutant: files(mutant))
        if not faults("Lua 5.4", [made]):
            missed.append(text)
    assert missed == harmless and len(changes) > 8


def test_the_last_bit_of_a_function_is_excused_and_spoils_no_later_moment(monkeypatch):
    right, wrong = "(math.atan2 or math.atan)(", "1.0000001 * (math.atan2 or math.atan)("
    derived = {"turned": "smooth(atan2(y, x), 4)", "facing": "held(atan2(y, x) > 1)"}
    record = random_record([number("x"), number("y")], derived, {"a": None, "b": "turned > 0.5"})
    made = trial(record, "lua")
    assert planted(monkeypatch, made, right, wrong) == ""
    assert "States differ" in planted(monkeypatch, made, "1.0000001", "1.00001")


@pytest.mark.parametrize(("gap", "excused"), [(1e-5, True), (1e-3, False)])
def test_only_a_near_tie_is_excused(gap, excused):
    record = brain("close", NPC_INPUTS, actions({"a": None, "b": None}, NPC_INPUTS))
    made = trial(with_weights(record, [[0, 0, 0, 0, gap], [0, 0, 0, 0, 0]]), "lua")
    [answers] = runtime("Lua 5.4").run([made])
    second = replace(answers, plain=1.0 - answers.fell_back.clip(0, 1))
    complaints, ties = judge(made, second)
    assert (not complaints, ties > 0) == (excused, excused)


def test_a_wrong_axis_or_button_is_found():
    trials = [trial(record, "lua") for record in every_kind() if record.name in ("axes", "buttons")]
    for made, answers in zip(trials, runtime("Lua 5.4").run(trials), strict=True):
        answers.plain[5, 0] += 0.01 if made.build.kind == "axes" else 1
        assert "Decisions differ in 1 of" in judge(made, answers)[0][0]


def jass(returns, *lines):
    head = f"globals\ninteger array a\nendglobals\nfunction F takes nothing returns {returns}"
    return Machine("\n".join([head, *lines, "endfunction"]), 1).call("F").item()


def test_the_jass_simulator_computes_as_the_game_does():
    assert jass("integer", "return -7 / 2") == -3
    assert jass("boolean", "return 1.0 == 1.0005")
    assert jass("real", "return 16777216.0 + 1.0") == 2**24


@pytest.mark.parametrize(
    ("returns", "body", "message"),
    [
        ("integer", "return 2147483647 + 1", "overflowed"),
        ("integer", "return 1 / 0", "division by zero"),
        ("integer", "return a[8192]", "outside the array"),
        ("integer", "return 010", "no literal"),
        ("integer", "return 7 % 2", "'%'"),
        ("integer", "return G()", "not declared"),
        ("integer", "local integer type = 0", "is taken"),
        ("integer", "local integer x_ = 0", "no name"),
        ("integer", "set a[0] = 1\nlocal integer x = 0", "'local'"),
        ("real", "return 1e5", "no literal"),
        ("real", "return 0.0123456789", "no literal"),
        ("real", "return 1", "returns real"),
        ("integer", f"loop\nset a[0] = {' + '.join('1' * 200)}\nendloop", "died at 300,000"),
    ],
    ids=lambda value: value[:20],
)
def test_the_jass_simulator_refuses_what_the_game_would(returns, body, message):
    with pytest.raises(JassError, match=message):
        jass(returns, body)
