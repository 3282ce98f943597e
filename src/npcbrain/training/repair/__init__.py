"""Meeting the expectations, which every kind of run does between learning and assessing.

Each is stored as a guard, which holds it in every state. A net that has just learned is also taught
to meet them by itself, so that its guards seldom have to step in. Only that loads torch.
"""

from __future__ import annotations

from typing import NamedTuple

from npcbrain.audit.findings import counted, expectation_title
from npcbrain.audit.outcomes import case_text, decision_text
from npcbrain.audit.proof.routine import routine_proofs
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record
from npcbrain.results import Json, Repair
from npcbrain.tasks.guards import guard_of, with_guards
from npcbrain.training.repair.anchors import Anchors

_NAMED_ROWS = 10


class Met(NamedTuple):
    brain: Brain
    proofs: list[Json]  # as `audit --prove --json` has them
    repair: Repair | None  # None if there is no expectation

    @property
    def rounds(self) -> int:
        """Of the teaching that was kept."""
        return self.repair.rounds if self.repair else 0

    @property
    def warnings(self) -> list[str]:
        found = []
        for number, own in enumerate(self.repair.expectations if self.repair else ()):
            proof, rows = self.proofs[number], own["contradicting_rows"]
            problems = _problem(self.brain.record, number, proof), _contradiction(proof, **rows)
            title = expectation_title(proof)
            found += [f'The expectation "{title}" {text}' for text in problems if text]
        return found


def meet_expectations(
    record: Record,
    enabled: bool = True,
    anchors: Anchors | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Met:
    """With no `anchors`, the net stays as it is. Unless `enabled`, it only gives the verdicts."""
    learned = Brain(with_guards(record) if enabled else record.unguarded)
    before = routine_proofs(learned)
    entries = [
        {"before": proof["verdict"], "contradicting_rows": {"count": 0, "places": []}}
        for proof in before
    ]
    repair = Repair(enabled=enabled, rounds=0, expectations=entries)
    if enabled and anchors and _count(before, "verdict", "broken"):
        from npcbrain.training.repair.teaching import teach  # loads torch

        net, rounds = teach(record, anchors, seed, progress)
        taught = Brain(with_guards(net))
        after = routine_proofs(taught)
        # One that no guard holds depends on the net alone, and so comes before all else.
        mends = _count(after, "standing", "broken") < _count(before, "standing", "broken")
        gains = _count(after, "verdict", "proved") > _count(before, "verdict", "proved")
        if mends or (gains and anchors.keeps(taught, learned)):
            repair.rounds = rounds
            return Met(taught, after, repair)
    return Met(learned, before, repair if before else None)


def _count(proofs: list[Json], key: str, word: str) -> int:
    return sum(proof[key] == word for proof in proofs)


def _problem(record: Record, number: int, proof: Json) -> str | None:
    if proof["standing"] == "unknown":
        return (
            "is not proved, though no state was found that breaks it. "
            "`npcbrain audit --prove` tries for longer."
        )
    if proof["standing"] == "unused":
        return (
            "applies to no state within the inputs' ranges, so its proof says nothing. "
            "A task can declare a wider `min` and `max`."
        )
    if proof["standing"] != "broken" and not proof["overrules"]:
        return None
    case = f"{case_text(proof, Space(record, 0).about())} → {decision_text(proof['decision'])}"
    if proof["overrules"]:
        return f"overrules {'; '.join(proof['overrules'])}. Without it: {case}."
    if proof["contradicts"]:
        return (
            f"cannot be met, since it contradicts {proof['contradicts']}. One such state is "
            f"{case}. Narrow its `when`."
        )
    text = f"is broken by line {proof['row']}" if proof["row"] else "is broken"
    text += f", such as in {case}."
    if record.guards and guard_of(record, record.expectations[number])[1]:
        text += " No rule can hold it, since it does not keep one axis between two bounds."
    return text


def _contradiction(proof: Json, count: int, places: list[str]) -> str | None:
    if not count:
        return None
    text = f"is contradicted by {counted(count, 'row')}: {'; '.join(places[:_NAMED_ROWS])}"
    text += "; …" if count > _NAMED_ROWS else "."
    if proof["standing"] in ("proved", "held"):
        text += " The brain follows the expectation there."
    return text
