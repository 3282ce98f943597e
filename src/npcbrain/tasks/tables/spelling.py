"""How people and games spell numbers, vectors, gaps, comments and targets.

Each pattern must match a text in one way only, or it takes exponential time to refuse a long cell.
"""

import re
from functools import lru_cache

from npcbrain.brain.fields import BOOLEAN_WORDS, fold
from npcbrain.tasks.tables.conditions import resembles_condition

NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
MISSING = re.compile(r"n/?a|[-+]?nan|[-+]?inf(inity)?|null|nil|\?|-+|#.*", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?\d{1,3}(?:[ ,.'’]\d{3})+(?:[.,]\d+)?")  # 1 234,5 is one number

# A sign, a currency, the number and its unit: -$5, 90 %, 3.5 m/s², 12米
QUANTITY = re.compile(
    rf"([-+−]?)((?:[A-Z]{{0,2}}[$€£¥₩₽₹])?) ?({NUMBER.pattern}) ?"
    r"((?:[%‰°℃℉$€£¥₩₽₹㎡′″'\x22][^\W\d_]*|[^\W\d_]+(?: [^\W\d_]+)?)"
    r"(?:[/·][^\W\d_]+)*(?:\^?[23]|[²³.])?|)"
)
PARTS_OF_ONE = {"%": 100.0, "‰": 1000.0}

COMPONENT = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
LABEL = r"""["']?[A-Za-z]+["']? ?[=:] ?"""
OPENING, CLOSING = r"(?:[A-Za-z_][\w.]* ?)?[(\[{<]+ *", r",? *[)\]}>]+"
PARTS = rf"(?:{LABEL})?{COMPONENT}f?(?:(?: *[,;|] *| +)(?:{LABEL})?{COMPONENT}f?)+"
# (1, 2), [1 2], Vector2(1, 2), {X:1 Y:2}, or X=1 Y=2
VECTOR = re.compile(rf"{OPENING}{PARTS}{CLOSING}|{LABEL}{COMPONENT}(?:,? {LABEL}{COMPONENT})+")

COMMENT_MARKS = ("#", "//", "%", "--", ";", "/*")
# Values that start like a comment: a lone sign, a spreadsheet's error, a colour.
_NO_COMMENT = re.compile(r"[#%;/*-]{1,2}|#N/A|#NV|#[A-Z/0]+[!?]|#{3,}|#[0-9a-fA-F]{6,8}")


@lru_cache(4096)
def is_value(cell: str) -> bool:
    """Whether a cell holds some kind of number or condition, and so is no name or note."""
    cell = fold(cell)[:2000]
    return cell in BOOLEAN_WORDS or bool(
        QUANTITY.fullmatch(cell) or resembles_condition(cell) or VECTOR.fullmatch(cell)
    )


def is_commented(cell: str) -> bool:
    """Whether a row's first cell switches the row off."""
    return cell.startswith(COMMENT_MARKS) and not _NO_COMMENT.fullmatch(cell.strip())


def is_target_name(name: str) -> bool:
    return fold(name).removesuffix("s") in ("action", "decision", "label", "动作")
