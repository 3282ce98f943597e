"""Clocks that grow large or wrap around, and memories that outlive their brain."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from export_runtimes import SOURCES, faults, in_c, in_lua, in_node, runtime, trial
from random_brains import category, flag, number, random_record

from npcbrain import Brain, UserError
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.record import Layer
from npcbrain.export import export, render
from npcbrain.export.build import Build
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.targets.rust.driver import RUSTC
from npcbrain.export.verify.runtime import call

SAMPLES = Path(__file__).parents[1] / "samples"
UNIX_TIME = 1.8e9


def timer(wait, reading="since(seen)", clock=0, kind="float"):
    """It searches until the thief has been unseen for so long, and then patrols."""
    return random_record(
        [number("time", 0, 0, kind, net=False, declared=False), flag("seen")],
        {"lost_for": reading},
        {"search": None, "patrol": None},
        always=[(f"lost_for < {wait}", "search"), ("seen >= 0", "patrol")],
        encodings={"lost_for": {"max": wait * 1.1, "factor": 1 / wait}},
        clock=clock,
        name="timer",
    )


def table(rows):
    return json.dumps(rows).replace("[", "{").replace("]", "}")


def in_every_language(folder, record, moments, **mode):
    """By language, each moment's action and `in_range`. Lua and JavaScript save after each."""
    export(record, "c,js", folder, **mode)
    kind, given = ("int32_t", "(int32_t)(int64_t)") if mode else ("float", "(float)")
    c = f"""#include <stdio.h>
    #include "timer.h"
    int main(void) {{
        static const double moments[][2] = {table(moments)};
        timer_memory memory;
        timer_report report;
        timer_reset(&memory);
        for (int n = 0; n < {len(moments)}; ++n) {{
            {kind} inputs[] = {{{given}moments[n][0], {given}moments[n][1]}};
            printf("%d ", timer_step_with(&memory, inputs, NULL, &report));
            printf("%d ", report.in_range);
        }}
    }}"""
    js = f"""import * as brain from "./timer.mjs";
    let character = brain.spawn();
    console.log({json.dumps(moments)}.flatMap((inputs) => {{
      character = brain.spawn(JSON.parse(JSON.stringify(character.memory)));
      return [brain.ACTION[character.decide(inputs)], +brain.last.inRange];
    }}).join(" "));"""
    lua = f"""local character, out = brain.spawn(), ""
    for _, inputs in ipairs({table(moments)}) do
        character = brain.spawn(character.memory)
        local action = brain.ACTION[character:decide(inputs)] - 1
        out = out .. action .. (brain.last.in_range and " 1 " or " 0 ")
    end
    return out"""
    printed = {"c": in_c(folder, c), "js": in_node(folder, js)}
    printed |= {name: in_lua(name, record, lua, **mode) for name in ("Lua 5.1", "Lua 5.4")}
    found = {name: np.array(text.split(), int).reshape(-1, 2) for name, text in printed.items()}
    made = []
    if mode:
        whole, memory = IntegerBrain(record), [0] * Brain(record).recall.size
        for inputs in moments:
            decision = whole.decide_many([whole.read(memory, inputs)])
            made.append([decision.outputs[0], decision.in_range[0]])
    else:
        character = Brain(record).spawn()
        for time, seen in moments:
            character = character.brain.spawn(list(character.memory))
            decision = character.decide(time=time, seen=seen)
            made.append([decision.index, decision.in_range])
    return found | {"python": np.array(made, int)}


@pytest.mark.parametrize("second", [1, 1000])
def test_a_whole_clock_runs_from_any_start_and_across_its_wrap_around(tmp_path, second):
    record, moments = timer(10 * second), []
    scale = IntegerBrain(record).form.inputs[0].scale
    tick = second * scale
    for start in (
        0,
        110 * tick,
        2**30 - 5 * tick,
        2**31 - 5 * tick,
        2**32 - 3,
        1_800_000_000 * tick,
    ):
        moments += [[start + n * tick, int(n == 0)] for n in range(20)]
    # A pause of a day counts, and a clock that is set back does not.
    moments += [[0, 1], [86_400 * tick, 0], [50 * tick, 1], [0, 0]]
    for name, made in in_every_language(tmp_path, record, moments, integer=True).items():
        assert made[:, 0].tolist() == ([0] * 10 + [1] * 10) * 6 + [0, 1, 0, 0], name
        assert made[:, 1].all(), name


def test_a_whole_clocks_scale_holds_the_longest_wait_or_is_refused():
    record = timer(3_600_000)
    whole, memory = IntegerBrain(record), [0, 0, 0]
    moments = whole.whole_states([[4e12, 1], [4e12 + 3_599_000, 0], [4e12 + 3_600_000, 0]])
    states = [whole.read(memory, inputs) for inputs in moments.tolist()]
    assert whole.decide_many(states).outputs.tolist() == [0, 0, 1]
    with pytest.raises(UserError, match="lower --scale"):
        IntegerBrain(record, {"time": 1000})
    [spec] = record.memory
    with pytest.raises(UserError, match="does not fit"):
        IntegerBrain(
            record.with_values([*record.inputs, spec.model_copy(update={"steps": (0.01,)})])
        )


def test_a_whole_timer_never_grows_into_never(tmp_path):
    record = timer(10)
    never = record.memory[0].model_copy(update={"max": 1e38, "factor": 0, "steps": (10, 1e38)})
    weights = Layer.from_arrays([[0, 0, 0, 0], [0, 0, 0, 1]], [0, 0], "softmax")
    record = record.model_copy(update={"memory": (never,), "layers": (weights,), "always": ()})
    moments = [[n * 2**30, int(n == 2)] for n in range(9)]
    for name, made in in_every_language(tmp_path, record, moments, integer=True).items():
        assert made[:, 0].tolist() == [1, 1] + [0] * 7, name


@pytest.mark.parametrize(
    ("start", "second", "fits_32_bits"),
    [(86_400, 1, True), (UNIX_TIME, 1, False), (3e7, 1000, True), (1000 * UNIX_TIME, 1000, False)],
)
def test_a_large_clock_is_right_in_doubles_and_else_out_of_range(
    tmp_path, start, second, fits_32_bits
):
    moments = [[start + 0.3 * second * n, int(n % 50 == 0)] for n in range(100)]
    for name, made in in_every_language(tmp_path, timer(10 * second), moments).items():
        if name == "c" and not fits_32_bits:
            assert not made[:, 1].any()
        else:
            assert made.tolist() == [[n % 50 > 33, 1] for n in range(100)], name


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_the_stored_guard_shoots_as_often_on_unix_time(version):
    brain = Brain.load(SAMPLES / version / "guard")

    def moments(start):
        return [[start + n / 16, 90, 6, 2, 0, 2, 5, 7, 5, 0] for n in range(960)]

    early, character = brain.spawn(), brain.spawn()
    wanted = [early.decide(inputs).action for inputs in moments(0)]
    made = [character.decide(inputs) for inputs in moments(UNIX_TIME)]
    assert wanted.count("shoot") == math.ceil(960 / 18)
    assert [(each.action, each.in_range) for each in made] == [(x, True) for x in wanted]
    np.testing.assert_array_equal(brain.replay(moments(UNIX_TIME)), [each.state for each in made])


@pytest.mark.parametrize("reading", ["since(seen)", "time - last(time, seen)", "change(time)"])
def test_digits_that_are_lost_take_every_language_out_of_range(tmp_path, reading):
    """A game may round the clock itself, and a formula works in 32 bits."""
    times = UNIX_TIME + 1 + np.arange(4) / 8
    times = times.astype(np.float32) if "since" in reading else times
    moments = [[time, 1] for time in times.tolist()]
    for name, made in in_every_language(tmp_path, timer(1, reading), moments).items():
        assert not made[1:, 1].any(), name


def test_a_count_of_frames_is_in_range_for_as_long_as_32_bits_hold_it(tmp_path):
    moments = [[2**24 - 4 + n, int(n == 0)] for n in range(5)]
    made = in_every_language(tmp_path, timer(2, kind="int"), moments)["c"]
    assert made.T.tolist() == [[0, 0, 1, 1, 1], [1, 1, 1, 1, 0]]


@pytest.mark.parametrize("start", [0, UNIX_TIME])
@pytest.mark.parametrize("reading", ["since(seen)", "held(not seen)"])
def test_a_timer_of_many_days_still_grows_by_each_frame(reading, start):
    """From 0, the game was saved and started again, so the timer is older than the clock."""
    character = Brain(timer(1, reading)).spawn()
    for time, seen in [(-1e6, 1), (-1e6, 0), (0, 0)]:
        character.decide([start + time, seen])
    for frame in range(1, 60 * 60 + 1):
        decision = character.decide([start + frame / 60, 0])
    assert decision.state[2] == pytest.approx(1e6 + 60, abs=0.2)


@pytest.mark.parametrize(("wait", "in_range"), [(10, True), (2e7, False)])
def test_a_count_that_stops_is_out_of_range_only_if_the_brain_waits_longer(wait, in_range):
    record = timer(wait, clock=None)
    character = Brain(record).spawn([1, 2**24 - 2])
    assert [character.decide([0, 0]).in_range for _ in range(3)] == [True, in_range, in_range]
    made = trial(record, "c")
    made.starts[:50, 2] = 2**24
    assert faults("gcc", [made]) == {}


LINES = {
    "lost_for": "since(seen)",
    "before": "prev(x, 3)",
    "hurt_for": "since(hit)",
    "where": "last(change(x), hit)",
    "again": "held(action == go)",
}
INPUTS = {"seen": flag("seen"), "hit": flag("hit"), "x": number("x")}


def remembering(lines=LINES, inputs=INPUTS, actions=("wait", "go"), **more):
    always = [("x > 0", "go"), ("x <= 0", "wait")]
    return random_record([*inputs.values()], lines, dict.fromkeys(actions), always=always, **more)


def backwards(entries):
    return dict(reversed(entries.items()))


@pytest.mark.parametrize("released", [False, True])
def test_a_saved_memory_means_the_same_to_a_retrained_brain(released):
    """A released one has no stamp, so it needs the order of lines that it was saved with."""
    old = Brain(remembering(stamped=not released))
    renamed = {f"{name} 2": text for name, text in LINES.items()}
    new = Brain(remembering(renamed if released else backwards(renamed), backwards(INPUTS), seed=1))
    character, random = old.spawn(), np.random.default_rng(0)
    for seen, hit, x in random.integers([0, 0, -3], [4, 4, 9], (40, 3)).tolist():
        moment = {"seen": seen == 0, "hit": hit == 0, "x": x}
        loaded = new.spawn(float(f"{x:.9g}") for x in character.memory).decide(moment)
        wanted = dict(zip(old.state_names, character.decide(moment).state, strict=True))
        got = dict(zip(new.state_names, loaded.state, strict=True))
        np.testing.assert_equal({x: got[f"{x} 2"] for x in LINES}, {x: wanted[x] for x in LINES})
        assert loaded.in_range


@pytest.mark.parametrize(
    "other",
    [
        remembering(LINES | {"hurt_for": "since(not hit)"}),
        remembering(LINES | {"hurt_for": "held(hit)"}),
        remembering(LINES | {"before": "prev(-x, 3)"}),
        remembering(actions=("go", "wait")),
        remembering(
            inputs=INPUTS | {"hit": category("hit", "no", "yes")},
            lines=LINES | {"hurt_for": "since(hit == yes)", "where": "last(change(x), hit == yes)"},
        ),
        remembering(stamped=False),
    ],
)
def test_a_memory_of_other_things_is_refused_though_it_is_as_long(other):
    character = Brain(remembering()).spawn()
    character.decide([1, 0, 2])
    assert len(Brain(other).spawn().memory) == len(character.memory)
    with pytest.raises(UserError, match="holds other things"):
        Brain(other).spawn(character.memory)
    with pytest.raises(UserError, match="holds other things"):
        IntegerBrain(remembering()).read([*map(int, character.memory)], [1, 0, 2])


def test_every_export_tells_whether_a_memory_fits_and_whether_to_draw(tmp_path):
    record = remembering(sample=True)
    stamp, size = Build(record).recall.slots.stamp, Build(record).memory_count
    firsts, wanted = [0, 1, stamp, stamp + 1], "true true true false true"
    export(record, "c,cs,gd,js,rust", tmp_path)
    listed = ", ".join(map(str, firsts))

    printed = in_c(
        tmp_path,
        f"""#include <stdio.h>
        #include "made.h"
        int main(void) {{
            made_memory saved[] = {table([[[x]] for x in firsts])};
            for (int n = 0; n < 4; ++n) puts(made_memory_fits(saved + n) ? "true" : "false");
            puts(MADE_SAMPLE ? "true" : "false");
        }}""",
    )
    assert " ".join(printed.split()) == wanted
    js = f"""import {{ spawn, SAMPLE }} from "./made.mjs";
    function fits(x) {{
      try {{ return !!spawn(Array({size}).fill(x)); }} catch {{ return false; }}
    }}
    console.log(...[{listed}].map(fits), SAMPLE);"""
    assert in_node(tmp_path, js).strip() == wanted
    lua = ", ".join(f"(pcall(brain.spawn, {table([x] * size)}))" for x in firsts)
    assert in_lua("Lua 5.4", record, f"return {lua}, brain.SAMPLE") == (1, 1, 1, 0, 1)
    machine = Machine(render(record, "jass")["made.j"], 4)
    machine.write("Made_memory", np.array([firsts], float).T)
    assert machine.call("Made_MemoryFits", 0).tolist() == [1, 1, 1, 0]
    assert machine.variables["Made_SAMPLE"]

    for name in SOURCES:
        runtime(name)
    (tmp_path / "Game.cs").write_text(f"""class Game {{ static void Main() {{
        var memory = MadeBrain.NewMemory();
        foreach (int x in new[] {{ {listed} }}) {{
            memory[0] = x;
            System.Console.Write(MadeBrain.MemoryFits(memory) + " ");
        }}
        System.Console.Write(MadeBrain.Sample);
    }} }}""")
    assert call(build_mono(tmp_path), tmp_path).lower() == wanted
    (tmp_path / "game.rs").write_text(f"""mod made;
    fn main() {{
        for x in [{listed}] {{ print!("{{}} ", made::Brain::memory_fits(&[x as f32; {size}])); }}
        print!("{{}}", made::SAMPLE);
    }}""")
    call(["rustc", *RUSTC, "game.rs"], tmp_path)
    assert call(["./game"], tmp_path) == wanted
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    fits = ", ".join(f"Made.memory_fits({[x] * size})" for x in firsts)
    (tmp_path / "game.gd").write_text(
        'extends SceneTree\nconst Made := preload("made.gd")\nfunc _init() -> void:\n'
        f'\tprints({fits}, Made.SAMPLE)\n\tprint("done")\n'
    )
    assert wanted in call_godot(["--quit-after", "1", "--script", "game.gd"], tmp_path)


@pytest.mark.parametrize("target", ["c", "csharp", "gdscript", "lua", "js", "rust", "jass", "onnx"])
def test_only_a_brain_that_draws_says_so_at_its_top(target):
    for sample in (False, True):
        text = next(iter(render(remembering(sample=sample), target).values()))
        assert ("This brain plays by drawing" in str(text)) == sample
