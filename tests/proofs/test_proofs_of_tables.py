"""The prover on random tables with chances, open cells and guards, beside trying every state."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from table_records import BOSS, BOSS_ROWS, designed

from npcbrain import Brain
from npcbrain.audit.proof import prove
from npcbrain.audit.proof.steady import steady_box
from npcbrain.training.repair import meet_expectations

TASK = """
name: made
inputs:
  x: {type: int, min: -3, max: 4}
  y: {type: int, min: 0, max: 5}
  o: {type: int, min: 0, max: 2, optional: true}
  kind: {values: [a, b, c]}
derived: {band: floor(x / 2), pick: x if kind == a else o}
groups: {move: {actions: {p: {}, q: {requires: y > 0}, r: {requires: x != 2}}}}
buttons: {u: {requires: kind != c}}
axes: {s: {min: -1, max: 1, rest: 0}}
"""
ATOMS = ["x > {}", "x <= {}", "y < {}", "y != {}", "kind == b", "kind != a", "absent(o)", "o > {}"]
ATOMS += ["not o < {}", "x > y", "band == {}", "pick >= {}", "x + y <= {}"]
MOVES = ["p", "q", "r", {"p": 3000, "q": 7000}, {"q": 5000, "r": 5000}]
OPEN = [["p", "r"], ["q", "r"], None]
# Each with what it asks of the move, the button, the axis and the input x.
WISHES = {
    "p": lambda move, u, s, x: move == 0,
    "q": lambda move, u, s, x: move == 1,
    "r": lambda move, u, s, x: move == 2,
    "u": lambda move, u, s, x: u == 1,
    "s < 0.5": lambda move, u, s, x: s < 0.5,
    "s >= -0.25": lambda move, u, s, x: s >= -0.25,
    "s > x / 8": lambda move, u, s, x: s > x / 8,
}
STATES = np.array([*itertools.product(range(-3, 5), range(6), [0, 1, 2, np.nan], range(3))], "f")


def random_table(seed):
    """Every third has no net."""
    random, has_net = np.random.default_rng(seed), seed % 3 > 0

    def one_of(options):
        return options[random.integers(len(options))]

    def atoms(least):
        return [
            one_of(ATOMS).format(random.integers(-1, 4)) for _ in range(random.integers(least, 3))
        ]

    rows = [
        (
            atoms(0),
            one_of(MOVES + OPEN * has_net),
            one_of([0, 10000, 2500] + [None] * has_net),
            one_of([-1.0, 0.0, 0.5] + [None] * has_net),
        )
        for _ in range(random.integers(1, 7))
    ]
    wanted = [
        f"{{when: {' and '.join(atoms(1))}, {one_of(['then', 'never'])}: {one_of([*WISHES])}}}"
        for _ in range(3)
    ]
    always = f"always: [{{when: {' and '.join(atoms(1))}, then: {one_of('pqru')}}}]\n"
    task = f"{TASK}{always * (seed % 2)}expectations: [{', '.join(wanted)}]"
    return designed(task, rows, [4] if has_net else None, seed)


def breaking(record, expectation):
    """[states]: some outcome breaks it."""
    made, broken = Brain(record).decide_many(STATES), np.zeros(len(STATES), bool)
    move, u, s = made.outputs.T
    (wish,), wanted = expectation.then_texts + expectation.never_texts, bool(expectation.then_texts)
    for drawn, down in itertools.product(range(3), range(2)):
        moves = np.where(made.chances[:, drawn] > 0, drawn, move)
        presses = np.where(made.chances[:, 3] == 2500, down, u)
        broken |= WISHES[wish](moves, presses, s.astype("f"), STATES[:, 0]) != wanted
    return broken & expectation.when.holds(STATES)


@pytest.mark.parametrize("seed", range(60))
def test_verdicts_match_going_through_every_state(seed):
    record = random_table(seed)
    alone, guarded = (
        prove(Brain(x), work=20_000, descend=False) for x in (record.unguarded, record)
    )
    for expectation, bare, proof in zip(record.expectations, alone, guarded, strict=True):
        broken = breaking(record.unguarded, expectation)
        assert bare.verdict == ("broken" if broken.any() else "proved") and not bare.held
        if breaking(record, expectation).any():
            assert proof.standing == "broken" and proof.contradicts
        else:
            assert proof.held and proof.verdict == bare.verdict
        if line := bare.as_dict()["row"]:
            assert line - 2 in Brain(record.unguarded).decide_many(STATES[broken]).rows


@pytest.mark.parametrize("seed", range(6))
def test_no_state_in_a_steady_box_can_decide_otherwise(seed):
    brain = Brain(random_table(seed))
    made, places = brain.decide_many(STATES), list(enumerate(brain.record.inputs))
    for row in np.random.default_rng(seed).integers(len(STATES), size=2):
        if box := steady_box(brain, STATES[row]):
            inside = np.ones(len(STATES), bool)
            for place, spec in places:
                ends, own = [spec.raw(end) for end in box[spec.name]], STATES[:, place]
                inside &= (
                    np.isnan(own) if np.isnan(ends[0]) else (own >= ends[0]) & (own <= ends[-1])
                )
            assert inside[row] and not (made.chances[inside] % 10_000).any()
            assert (abs(made.outputs[inside] - made.outputs[row]) <= 0.2).all()


def boss(*expectations):
    task = f"{BOSS.partition('expectations')[0]}expectations: [{', '.join(expectations)}]"
    met = meet_expectations(designed(task, BOSS_ROWS))
    return met.proofs, met.warnings


def test_what_a_phase_and_a_duration_imply_is_used():
    proofs, warnings = boss(
        "{when: phase == calm and hp <= 66 and action == slam and staggered, never: slam}",
        "{when: staggered and distance > 5, never: slam}",
        "{when: action != slam and distance > 5, never: slam}",
    )
    assert [proof["standing"] for proof in proofs] == ["unused", "proved", "proved"]
    assert len(warnings) == 1


def test_each_row_rule_and_duration_that_a_guard_overrules_is_named():
    proofs, warnings = boss(
        "{when: hp > 80, never: shoot}",
        "{when: distance > 20, never: slam}",
        "{when: hp < 5 and distance > 25, never: wait}",
    )
    assert [proof["standing"] for proof in proofs] == ["held"] * 3
    assert [proof["overrules"] for proof in proofs] == [
        ["boss.csv, line 3", "boss.csv, line 4"],
        ["the `lasts` of slam"],
        ['the rule "always wait when hp <= 0"'],
    ]
    assert (proofs[0]["row"], proofs[0]["decision"]) == (3, "shoot")  # its less likely outcome
    assert "overrules boss.csv, line 3; boss.csv, line 4." in warnings[0]


def test_what_no_guard_can_hold_is_broken_and_says_why():
    proofs, _ = boss(
        "{when: hp == 50, then: slam}",
        "{when: hp == 70, then: wait}",
        "{when: hp >= 70, then: chase}",
    )
    assert [proof["standing"] for proof in proofs] == ["broken", "held", "broken"]
    assert proofs[0]["contradicts"].startswith('the rule "slam requires distance < reach')
    assert proofs[2]["contradicts"] == 'the expectation for "hp == 70"'


@pytest.mark.parametrize(
    "wish",
    [
        "then: abs(s) < 0.25",
        "never: abs(s) > y / 8",
        "then: abs(s - x / 8) < 0.1",
        "then: -s <= 0.3",
        "never: x / 7 - s >= 0.1",
        "then: s + y / 9 < 0.3",
        "then: s == x / 8",
        "then: [s > 0, s < 1, s <= 0.7]",
    ],
)
def test_a_clamp_holds_its_condition_to_the_last_bit(wish):
    record = designed(f"{TASK}expectations: [{{when: x < 9, {wish}}}]", hidden=[4])
    (expected,), states = record.expectations, STATES + np.float32([0.37, 0.11, 0, 0])
    holds = []
    for brain in (Brain(record.unguarded), Brain(record)):
        both = np.column_stack([states, brain.decide_many(states).outputs])
        met = [rule.holds(both) for rule in expected.then_axes]
        holds.append(np.all(met + [~rule.holds(both) for rule in expected.never_axes]))
    assert holds == [False, True] and prove(brain, work=500)[0].standing == "held"


def test_a_condition_that_is_no_clamp_stays_broken():
    record = designed(f"{TASK}expectations: [{{when: x < 9, then: s * x < 0}}]", hidden=[4])
    met = meet_expectations(record)
    assert met.proofs[0]["standing"] == "broken" and "No rule can hold it" in met.warnings[0]


def test_a_closed_table_is_proved_without_torch_or_numba(tmp_path):
    Brain(random_table(0)).save(tmp_path / "brain.json")
    code = f"""if True:
        import sys
        from npcbrain import Brain
        from npcbrain.audit.proof.steady import steady_box
        from npcbrain.training.repair import meet_expectations
        brain = Brain.load({str(tmp_path)!r})
        assert len(meet_expectations(brain.record).proofs) == 3
        steady_box(brain, brain.raw_state([0, 0, 0, 0]))
        assert not {{"torch", "numba"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
