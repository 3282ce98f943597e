"""From a file's bytes to its lines."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import webencodings

from npcbrain.brain.errors import UserError
from npcbrain.tasks.tables.grid import cut_off

_CHUNK = 1 << 20  # characters
_NAME_IT = (
    "name its encoding with task.encoding=NAME (--encoding NAME in `decide` and `evaluate`), such "
    "as windows-1252, windows-1251, gbk, shift_jis or utf-16le"
)


def _cut_character(error: UnicodeError) -> tuple[str, int]:
    """A log may stop within a character, which then reads as the NULs that a crash leaves."""
    assert isinstance(error, UnicodeDecodeError)
    if error.object[error.end :].strip(b"\0") or error.reason == "invalid start byte":
        raise error
    return "\0", len(error.object)


codecs.register_error("npcbrain-cut", _cut_character)


def decode(path: Path, encoding: str | None) -> tuple[str, codecs.CodecInfo]:
    """By its byte-order mark, or else as `encoding`, or else as UTF-8. Nothing is guessed."""
    try:
        text, used = webencodings.decode(path.read_bytes(), encoding or "utf-8", "npcbrain-cut")
    except LookupError:
        raise UserError(f"There is no encoding {encoding!r}. For {path}, {_NAME_IT}.") from None
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = before.count(b"\n") + 1
        raise UserError(
            f'{path} is not {encoding or "UTF-8"} text (see line {line}). Save it as "CSV UTF-8", '
            f"or {_NAME_IT}."
        ) from None
    return text, used.codec_info


def read_text(path: Path, encoding: str | None, warnings: list[str]) -> str:
    text = decode(path, encoding)[0].replace("\ufeff", "")  # Joined files keep a mark each.
    whole = text.rstrip("\0")
    if (place := whole.find("\0")) >= 0:
        line = whole.count("\n", 0, place) + 1
        raise UserError(
            f"{path} is not {encoding or 'UTF-8'} text: line {line} holds a NUL character. Delete "
            f"that line if it is damaged, or {_NAME_IT}."
        )
    if len(whole) < len(text):
        # A crash leaves NULs where the file had grown but was not yet written.
        whole = whole[: max(whole.rfind("\n"), whole.rfind("\r")) + 1]
        warnings.append(cut_off(path, whole.count("\n") + 1, "the file ends in damaged bytes"))
    return whole


def lines_of(text: str) -> Iterator[str]:
    """Lines may end in LF, CR LF, CR CR LF or CR."""

    def chunks() -> Iterator[list[str]]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _CHUNK) + 1 or len(text)
            chunk = text[start:end].replace("\r\r\n", "\n").replace("\r\n", "\n")
            yield chunk.replace("\r", "\n").removesuffix("\n").split("\n")
            start = end

    return chain.from_iterable(chunks())
