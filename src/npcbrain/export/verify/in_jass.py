"""JASS's driver. No interpreter of the game's is to be had, so this uses the simulator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.export import names
from npcbrain.export.jass import operations
from npcbrain.export.plan import Plan
from npcbrain.export.verify.jass_machine import Machine
from npcbrain.export.verify.jass_parser import JassError
from npcbrain.export.verify.programs import RunError
from npcbrain.export.verify.trial import read_cases


def run(folder: Path, plans: Sequence[Plan]) -> None:
    answers = []
    for plan, cases in zip(plans, read_cases(plans, np.fromfile(folder / "in.bin")), strict=True):
        source = (folder / f"{plan.symbol}.j").read_text(encoding="utf-8")
        try:
            answers.append(_answer(plan, Machine(source, len(cases[0])), *cases))
        except JassError as error:
            raise RunError(f"{plan.symbol}.j: {error}") from None
    np.concatenate(answers).tofile(folder / "out.bin")


def _answer(
    plan: Plan, machine: Machine, states: Doubles, allowed: Doubles, options: Doubles
) -> Doubles:
    prefix, count = names.pascal(plan.symbol) + "_", len(plan.output_names)

    def decide(function: str, *arguments: Doubles) -> Doubles:
        action = machine.call(prefix + function, *arguments)
        if (most := machine.operations.max()) > operations(plan):
            raise JassError(f"A decision took {most:,} operations, which is above the estimate.")
        return action if plan.chooses else machine.read(prefix + plan.kind, count)

    passed = machine.call(prefix + "SelfTest").all()
    machine.write(prefix + "inputs", states)
    plain = decide("Decide")
    if plan.kind != "axes":
        machine.write(prefix + "blocked", allowed == 0)
    varied = decide("DecideWith", *options.T) if plan.chooses else decide("Decide")
    forbidden = 0 * allowed if plan.kind == "axes" else machine.read(prefix + "forbidden", count)
    flags = [
        machine.everyone & machine.variables[prefix + flag] for flag in ("inRange", "fellBack")
    ]
    rows = np.column_stack(
        [plain, varied, machine.read(prefix + "scores", count), forbidden, *flags]
    )
    return np.concatenate([[passed], rows.ravel()], dtype=np.float64)
