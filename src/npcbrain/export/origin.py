"""Telling the export of a retrained brain from that of another brain with the same name.

A name that somebody chose says which brain it is. One that came from a file such as `model.onnx`
does not, so that brain has an origin as well, which its exports carry after their mark.
"""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from npcbrain.brain.record import Record

MARK = "Made by npcbrain"  # near the top of every export; a file without it is never replaced
ORIGIN = "origin"  # in a brain's settings
_STAMP = re.compile(rb", origin ([0-9a-f]{8})\b")
# What tools and people call a file when they give it no thought.
_WORDS = (
    "model|policy|actor|agent|net|network|brain|checkpoint|onnx|export|exported|output|best|final|"
    "last|latest|my|behavior|ppo|sac|dqn|td|task|data|table|train|play|recording"
)


def is_generic(name: str) -> bool:
    return all(re.fullmatch(_WORDS, word) for word in re.findall(r"[^\W\d_]+", name.lower()))


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]


def origin_of(record: Record) -> str | None:
    """Settings are free notes, and this one goes into code."""
    origin = str(record.settings.get(ORIGIN))
    return origin if re.fullmatch("[0-9a-f]{8}", origin) else None


def with_origin(record: Record, origin: str | None) -> Record:
    others = {key: value for key, value in record.settings.items() if key != ORIGIN}
    return record.model_copy(update={"settings": others | ({ORIGIN: origin} if origin else {})})


def stamped(content: str | bytes, mark: str, origin: str) -> str | bytes:
    """Bytes are an ONNX model."""
    if isinstance(content, str):
        return content.replace(mark, f"{mark}, origin {origin}", 1)
    import onnx

    model = onnx.load_model_from_string(content)
    model.doc_string = str(stamped(model.doc_string, mark, origin))
    return bytes(model.SerializeToString())


def is_of_another(head: bytes, origin: str | None) -> bool:
    """Of the start of an export. Where either has no origin, the name decides."""
    found = _STAMP.search(head)
    return bool(found and origin and found[1].decode() != origin)
