"""The short proofs that a run, its report and an export's header all quote.

None is stored with a brain, where it could outlive the weights that it is about. Their budget is
one of work, so that a brain gets the same verdicts on every machine.
"""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

from npcbrain.audit.proof import prove
from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record

_BOXES = (200, 50_000)  # for each expectation: at least, and at most
_PRODUCTS = 100_000_000  # boxes × weights


def routine_work(record: Record) -> int:
    return min(max(_PRODUCTS // record.weight_count, _BOXES[0]), _BOXES[1])


def routine_proofs(brain: Brain) -> list[dict[str, Any]]:
    """As `audit --prove --json` has them."""
    record = brain.record
    return list(json.loads(_proofs(record.model_dump_json()))) if record.expectations else []


@lru_cache(maxsize=2)
def _proofs(text: str) -> str:
    brain = Brain(Record.model_validate_json(text))
    return json.dumps([each.as_dict() for each in prove(brain, work=routine_work(brain.record))])
