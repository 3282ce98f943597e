"""Finding the examples in a JSON file, however it holds them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import cut_off, left_out

_GAP = re.compile(r"(?:[,\s]|(?://|\#|```)[^\r\n]*|/\*.*?\*/)*", re.DOTALL)  # with comments


def records(
    path: Path, text: str, sheet: str | None, warnings: list[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The examples, each as its line and an object."""
    values = _values(path, text, warnings)
    top = list(islice(values, 2))
    if len(top) == 1 and (rows := _rows_within(path, top[0][1], sheet, warnings)):
        values = zip(repeat(top[0][0]), rows)
        top = list(islice(values, 2))
    names: list[str] = []
    if len(top) == 2:
        (line, first), (_, second) = top
        if _all(first, str) and not _all(second, str):
            names = top.pop(0)[1]
        elif _all([first, second], dict) and first.keys().isdisjoint(second):
            warnings += left_out(path, [top.pop(0)[0]], "a heading: the next has none of its keys")
    if steps := _steps_key(top[0][1]) if top else None:
        warnings.append(f"{path.name}: the rows were read from each record's list {steps!r}.")
    for line, value in chain(top, values):
        if steps and isinstance(value, dict):
            value = value.get(steps) or []
        if isinstance(value, dict):
            yield line, value
        elif _all(value, dict) or value == []:  # an episode
            yield from zip(repeat(line), value)
        elif isinstance(value, list):
            keys = [*names, *(f"column{n + 1}" for n in range(len(names), len(value)))]
            yield line, dict(zip(keys, value, strict=False))
        else:
            raise UserError(
                f"{path}, line {line}: {str(value)[:40]!r} is no example. Write each as an object, "
                'such as {"health": 0.5, "action": "flee"}.'
            )


def _steps_key(record: Any) -> str | None:
    """Where a record is a whole episode: the key of the list whose items have the actions."""
    if not isinstance(record, dict) or any(map(is_target_name, record)):
        return None
    lists = {key: items[0] for key, items in record.items() if _all(items, dict)}
    keys = (key for key in lists if re.search(r"(?i)step|frame|row|sample|tick|transit|traj", key))
    return next((key for key in keys if any(map(is_target_name, lists[key]))), None)


def _all(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _skip(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _values(path: Path, text: str, warnings: list[str]) -> Iterator[tuple[int, Any]]:
    """Values that follow each other, or the items of a list, which a game may have left open."""
    decode = json.JSONDecoder().raw_decode
    place = _skip(text, 0)
    listed = text.startswith("[", place) and text.startswith(("{", "]"), _skip(text, place + 1))
    line, counted, line_end = 1, 0, "\n" if "\n" in text else "\r"
    place, found = place + listed, False
    while (place := _skip(text, place)) < len(text):
        if listed and text[place] == "]":  # Another list may follow, where logs were joined.
            place = _skip(text, place + 1)
            place += text.startswith("[", place)
            continue
        line, counted = line + text.count(line_end, counted, place), place
        try:
            value, end = decode(text, place)
        except json.JSONDecodeError as error:
            rest = text[error.pos :].strip()
            if not re.search(r"[\r\n}\]]", rest) and (found or line_end not in text[place:]):
                warnings.append(cut_off(path, line, "its JSON is not closed"))
                return
            # A line that stops short is only noticed on the next one.
            early = text[place : error.pos].strip().count(line_end) == 0
            where = line if early else line + text.count(line_end, place, error.pos)
            raise UserError(f"{path}, line {where} is not valid JSON: {error.msg}.") from None
        except ValueError:
            raise UserError(f"{path}, line {line} has a number that is too long.") from None
        yield line, value
        place, found = end, True


def _rows_within(path: Path, whole: Any, sheet: str | None, warnings: list[str]) -> list[Any]:
    """The examples of a file that is one value: a list under some key, or a list per column."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else []
    if _all(whole.get("columns"), str) and _all(whole.get("data"), list):
        return [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
    parts = list(whole.values())
    if _all(parts, dict) and all(key.isdecimal() for key in whole):
        return parts
    if _all(parts, dict) and all(key.isdecimal() for part in parts for key in part):
        return [{name: part.get(key) for name, part in whole.items()} for key in parts[0]]
    lists = dict(_lists(whole, ""))
    if sheet is not None:
        if sheet not in lists:
            raise UserError(f"{path} has no list {sheet!r}. {suggestion(sheet, lists)}")
        return lists[sheet]
    longest = max(lists, key=lambda name: len(lists[name]), default="")
    if not longest:
        return []
    rows = lists[longest]
    columns = {name: items for name, items in lists.items() if len(items) == len(rows)}
    if len(columns) > 1 and not all(_all(items, dict) for items in columns.values()):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    elif _all(rows, dict) or _all(rows, list):
        columns = {longest: rows}
    elif len(lists) > 1:
        lengths = listing(f"{name} has {len(items):,}" for name, items in lists.items())
        raise UserError(f"{path}: its lists differ in length: {lengths}. Give each one per row.")
    else:
        return []
    if others := [name for name in lists if name not in columns]:
        warnings.append(
            f"{path.name}: the rows were read from {listing(columns)}, and not from "
            f"{listing(others)}. Choose another list with task.sheet=NAME."
        )
    return rows


def _lists(whole: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, value in whole.items():
        if isinstance(value, dict):
            yield from _lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value:
            yield prefix + key, value
