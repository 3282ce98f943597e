"""The short proofs that a run, its report and an export's header all quote.

None is stored with a brain, where it could outlive the weights that it is about. Their budget is
one of work, so that a brain gets the same verdicts on every machine.
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from npcbrain.audit.proof import prove
from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record

_BOXES = (200, 50_000)  # for each expectation: at least, and at most
_PRODUCTS = 100_000_000  # boxes × weights
_BOXES_OF_RULES = 2000  # with no net
_last: list[tuple[Record, list[dict[str, Any]]]] = []


def routine_work(record: Record) -> int:
    if not record.layers:
        return _BOXES_OF_RULES
    return min(max(_PRODUCTS // record.weight_count, _BOXES[0]), _BOXES[1])


def routine_proofs(brain: Brain) -> list[dict[str, Any]]:
    """As `audit --prove --json` has them. The last brain is not proved twice."""
    if not _last or _last[0][0] != brain.record:
        proofs = prove(brain, work=routine_work(brain.record))
        _last[:] = [(brain.record, [each.as_dict() for each in proofs])]
    return deepcopy(_last[0][1])
