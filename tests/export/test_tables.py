"""A designer's table in every language. `test_every_runtime.py` runs the usual kinds."""

import re

import numpy as np
import pytest
from export_brains import HOSTILE_NAMES
from export_runtimes import BY_NAME, SOURCES, faults, in_c, in_lua, in_node, runtime, trial
from table_brains import (
    CHOICE,
    SENTRY,
    SENTRY_ROWS,
    hostile_table,
    long_table,
    named,
    rarer_kinds,
    warden,
)

from npcbrain import Brain
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.export import INTEGER_TARGETS, export, render
from npcbrain.export.build import Build
from npcbrain.export.verify.judge import judge
from npcbrain.export.verify.trial import make_trial

LANGUAGES = [*SOURCES, "the JASS simulator"]


@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.parametrize("mode", ["learn", "integer"])
def test_the_rarer_tables_and_guards_decide_as_python_does(name, mode):
    target = BY_NAME[name].target
    modes = {} if (target, mode) == ("jass", "learn") else {mode: True}
    records = [*rarer_kinds(), hostile_table(HOSTILE_NAMES), long_table(300)]
    assert faults(name, [trial(record, target, 30, **modes) for record in records]) == {}


@pytest.mark.parametrize("name", ["gcc", "Mono", "Godot 4", "Lua 5.1", "Node.js", "rustc"])
def test_ten_thousand_rows_build_and_decide_as_python_does(name):
    record = long_table(10_000)
    states = np.random.default_rng(0).integers([0, -100, 0], [101, 100, 3], (300, 3)) / [1, 10, 1]
    made = make_trial(Build(record), BY_NAME[name].target, states)
    [answers] = runtime(name).run([made])
    assert judge(made, answers)[0] == []
    assert answers.row.max() > 9000


@pytest.mark.parametrize("target", INTEGER_TARGETS)
def test_each_row_is_one_if_with_its_line(target):
    source = next(iter(render(warden(), target).values()))
    [body] = re.findall(r"(?is)follow_?table(?:(?!follow_?table).)*?line 21\b.*?\n.*?\n", source)
    assert re.findall(r"line (\d+)", body) == [str(line) for line in range(2, 22)]
    assert len(re.findall(r"\bif\b", body)) == 20 + 3 + (target != "jass")  # `always`, and NaN


@pytest.mark.parametrize("target", INTEGER_TARGETS)
def test_a_plain_table_has_no_net_dice_or_expectations(target):
    plain = named("plain", SENTRY + CHOICE, SENTRY_ROWS)
    unused = r"(?i)sigmoid|logits|layer|_roll\b|\broll\b|chances|breach"
    assert not re.search(unused, next(iter(render(plain, target).values())))
    assert re.search(unused, next(iter(render(warden(), target).values())))


def test_a_boss_of_20_rows_and_10_expectations_is_under_300_lines_of_lua():
    [source] = render(warden(), "lua", proofs=routine_proofs(Brain(warden()))).values()
    assert "all 10 are proved" in source.replace("\n-- ", " ")
    assert len(source.splitlines()) < 300
    assert max(map(len, source.splitlines())) <= 120


def test_a_seed_gives_the_same_fight_in_python_c_lua_and_javascript(tmp_path):
    """At this distance line 13 draws between two actions."""
    inputs, character = "2, 90, 8, 0, 0, 0, 0, 0", Brain(warden()).spawn(seed=7)
    decisions = [character.decide([2, 90, 8, 0, 0, 0, 0, 0]) for _ in range(30)]
    wanted = [f"{made.action}:{made.row}" for made in decisions]
    assert set(wanted) == {"chase:13", "shoot:13"}
    export(warden(), "c,js", tmp_path)
    c = """#include <stdio.h>
    #include "warden.h"
    int main(void) {
        const float inputs[] = {INPUTS};
        warden_memory memory;
        warden_report report;
        warden_reset(&memory, 7);
        for (int i = 0; i < 30; ++i) {
            const int action = warden_step_with(&memory, inputs, NULL, &report);
            printf("%s:%d ", warden_action_names[action], report.row);
        }
    }"""
    lua = """local character, said = brain.spawn(nil, 7), {}
    for i = 1, 30 do said[i] = character:decide({INPUTS}) .. ":" .. brain.last.row end
    return table.concat(said, " ")"""
    js = """import { spawn, last } from "./warden.mjs";
    const character = spawn(null, 7);
    for (let i = 0; i < 30; i++) console.log(`${character.decide([INPUTS])}:${last.row}`);"""
    strict = "-O3", "-ffast-math", "-Wconversion", "-Wshadow"
    assert in_c(tmp_path, c.replace("INPUTS", inputs), *strict).split() == wanted
    assert in_lua("Lua 5.1", warden(), lua.replace("INPUTS", inputs)).split() == wanted
    assert in_node(tmp_path, js.replace("INPUTS", inputs)).split() == wanted


def test_the_ifs_of_the_benchmark_decide_as_the_exports_do(tmp_path):
    from benchmarks.inference_tables import TABLES, compiled, times

    runtime("gcc")
    library = compiled(tmp_path, "gcc")
    for name in TABLES:
        assert min(times(library, name, 1, seconds=0.02)) > 0  # It raises where they differ.
