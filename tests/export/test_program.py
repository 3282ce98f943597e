"""The reader, on routines of its own. The real ones are tested by running their exports."""

import pytest
from export_brains import every_kind, npc, plain, thinned

from npcbrain.export import render
from npcbrain.export.build import Build
from npcbrain.export.program.terms import Index, b, routine, s
from npcbrain.export.targets.c import C
from npcbrain.export.targets.lua import Lua


@routine
def rival(best: Index, unused: float) -> Index:
    found: Index = 0
    for k in range(1, s.OUTPUT_COUNT):
        if b.integer:
            found = 0
        # A later one must be better.
        elif k != best and s.logits[k] > s.logits[found]:
            found = k
    return found


@routine
def confused(best: Index) -> float:
    return s.logits[0] + best


@routine
def endless() -> None:
    while s.inside:
        pass


def printed(printer, function):
    return [line.strip() for line in printer.definition(printer.program.function(function))]


def test_a_routine_keeps_only_what_this_brain_needs():
    lines = printed(C(Build(npc("n"))), rival)
    assert lines[0] == "static inline int n_rival(n_state *s, int best)"
    assert lines[3:7] == [
        "for (int k = 1; k < N_ACTION_COUNT; ++k) {",
        "/* A later one must be better. */",
        "if (k != best && s->logits[k] > s->logits[found])",
        "found = k;",
    ]


def test_lua_counts_from_1_with_no_sums_in_its_subscripts():
    lines = printed(Lua(Build(npc())), rival)
    assert lines[1:3] == ["local found = 1", "for k = 2, ACTION_COUNT do"]
    assert lines[4] == "if k ~= best and logits[k] > logits[found] then found = k end"


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [(confused, TypeError, "where a number is needed"), (endless, SyntaxError, "while s.inside")],
)
def test_a_mistake_in_a_routine_is_named(function, error, message):
    with pytest.raises(error, match=message):
        printed(C(Build(npc())), function)


@pytest.mark.parametrize("target", ["gdscript", "lua", "js", "jass"])
def test_weights_of_0_take_no_room(target):
    dense = plain("wide", 64, [(64, "relu")], 4)
    full, thin = (len(next(iter(render(x, target).values()))) for x in (dense, thinned(dense)))
    assert thin < 0.6 * full


def test_no_printed_line_of_a_language_that_can_continue_one_is_too_long():
    for record in every_kind()[:2]:
        for source in render(record, "lua,js,rust", learn=True).values():
            assert isinstance(source, bytes) or max(map(len, source.split("\n"))) <= 100
