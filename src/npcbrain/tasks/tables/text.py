"""From a text file's bytes to its lines, and to rows of cells."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import webencodings

from npcbrain.brain.errors import UserError
from npcbrain.tasks.tables.spelling import CLOSING, NUMBER, OPENING, PARTS, is_commented
from npcbrain.tasks.tables.table import Row, cut_off

_SEPARATORS = "\t;|, "  # in the order that settles a tie
_CHUNK = 1 << 20  # characters; no line is longer


def _not_text(path: Path, encoding: str | None, line: int, reason: str) -> UserError:
    with path.open("rb") as file:
        start = file.read(4096).rstrip(b"\0")
    # No encoding has so many of these. UTF-16 has NULs, and they are not among them.
    if len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", start)) > len(start) / 50:
        return UserError(
            f"{path} is no text, and no kind of file that npcbrain reads by its name: .xlsx, .ods, "
            ".parquet, .npz, .npy or .demo. Unpack it, or save it as one of those or as CSV."
        )
    return UserError(
        f"{path} is not {encoding or 'UTF-8'} text (see line {line}: {reason}). Delete that line "
        'if it is damaged. Or else save the file as "CSV UTF-8", or name its encoding with '
        "task.encoding=NAME (--encoding NAME in `decide` and `evaluate`), such as windows-1252, "
        "windows-1251, gbk, shift_jis or utf-16le."
    )


def decode(path: Path, encoding: str | None) -> tuple[str, codecs.CodecInfo]:
    """By its byte-order mark, or else as `encoding`, or else as UTF-8. Nothing is guessed."""
    try:
        text, used = webencodings.decode(path.read_bytes(), encoding or "utf-8", "strict")
    except LookupError:
        raise UserError(f"There is no encoding {encoding!r}. Name it as on the web.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_text(path, encoding, line, error.reason) from None
    return text, used.codec_info


def read_text(path: Path, encoding: str | None, warnings: list[str]) -> str:
    text = decode(path, encoding)[0].replace("\ufeff", "")  # Joined files keep a mark each.
    whole, damaged, rest = text.partition("\0")
    if rest.strip("\0"):
        raise _not_text(path, encoding, whole.count("\n") + 1, "a NUL character")
    if damaged:  # A crash leaves NULs where the file had grown but was not yet written.
        whole = whole[: max(whole.rfind("\n"), whole.rfind("\r")) + 1]
        warnings.append(cut_off(path, whole.count("\n") + 1, "the file ends in damaged bytes"))
    return whole


def lines_of(text: str) -> Iterator[str]:
    """Lines may end in LF, CR LF, CR CR LF or CR."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        chunk = text[start:end].replace("\r\r\n", "\n").replace("\r\n", "\n")
        yield from chunk.replace("\r", "\n").removesuffix("\n").split("\n")
        start = end


def delimited_rows(path: Path, text: str) -> tuple[Iterator[Row], str]:
    """The rows that are not blank, and their separator."""
    sample = list(islice(filter(str.strip, lines_of(text)), 100))
    if max(map(len, sample)) > _CHUNK:
        raise UserError(f"{path} has a line of over a million characters, so it is no table.")
    separator, lines = _separator(sample), lines_of(text)

    # Games print `(1.0, 2.0)` into a line as it is, though it holds the separator.
    gap, opening = (" \t", OPENING.replace(" ?", "")) if separator == " " else (separator, OPENING)
    bare = re.compile(rf'"[^"]*"|(?<![^{gap}])( *{opening}{PARTS}{CLOSING})(?= *(?:[{gap}]|$))')
    if any(separator in found for line in sample for found in bare.findall(line)):
        lines = (bare.sub(_quoted, line) for line in lines)
    return _rows(path, lines, separator), separator


def _quoted(found: re.Match[str]) -> str:
    return '"' + found[1].replace('"', '""') + '"' if found[1] else found[0]


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader, start = _reader(lines, separator), 1
    try:
        for cells in reader:
            if reader.line_num > start and _holds_rows(cells, separator):
                raise csv.Error(f"it reaches to line {reader.line_num}")
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{path}: line {start} opens a quote (") too many, or has a huge cell: {error}. '
            "Check that its quotes come in pairs."
        ) from None


def _holds_rows(cells: list[str], separator: str) -> bool:
    """A cell may hold line breaks, but one that holds a row's separators comes of a stray quote."""
    gaps = len(cells) - 1
    for cell in (cell for cell in cells if "\n" in cell):
        first, *_, last = cell.split("\n")
        # Prose has a space after its commas, and those are not counted.
        inside = len(re.findall(f"[{separator}](?! )", cell)) if separator != " " else 0
        if gaps and (inside >= gaps or (first + last).count(separator) == gaps):
            return True
    return cells[-1].endswith("\n")


def _separator(lines: list[str]) -> str:
    # A semicolon at the start of a line may be the separator after an empty cell.
    plain = [line for line in lines if line[0] == ";" or not is_commented(line)]
    bracketed = re.compile(rf"(?<![\w.(\[{{<]){OPENING}{PARTS}{CLOSING}")
    lines = [bracketed.sub("0", line[:10_000]) for line in (plain if len(plain) > 2 else lines)]
    best = max(_SEPARATORS, key=lambda mark: _tidiness(lines, mark))
    return best if _tidiness(lines, best) else ","


def _tidiness(lines: list[str], separator: str) -> float:
    """0 to 1: the lines split into equally many cells, and no other separator is left in those."""
    rows = [cells for line in lines for cells in _reader([line], separator)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths or 2 * widths.total() < len(rows) - 3:  # Three rows may be a title.
        return 0.0
    cells = [cell.strip() for row in rows if len(row) > 1 for cell in row[:50]]
    untidy = re.compile(r"[\t;|,]|\d +[-+]?\d")
    tidy = sum(not untidy.search(cell) or bool(NUMBER.fullmatch(cell)) for cell in cells)
    score = tidy / len(cells) * (widths.total() + max(widths.values())) / (2 * len(rows))
    # Vectors without brackets, as in `1.5, 2.5;go`, split tidily too, but not like their header.
    even = separator in "\t;|" and max(widths.values()) == len(rows) > 1
    return max(score, 0.99) if even else score
