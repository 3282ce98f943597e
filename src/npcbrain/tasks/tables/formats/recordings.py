"""Other tools' recordings: ML-Agents' `.demo`, Godot RL Agents' JSON, and NumPy's files.

Each becomes a row per decision, with its episode, the observation that it answered, and the action.
"""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed
from google.protobuf.unknown_fields import UnknownFieldSet

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.limits import MAX_TABLE_BYTES
from npcbrain.tasks.tables.column import Column
from npcbrain.tasks.tables.table import Table, check_size

Array = np.ndarray[Any, Any]
Fields = dict[int, list[Any]]  # of a protobuf message, by number
_BEHAVIOUR = 33  # the byte of a .demo at which it begins
_OBSERVED = "obs", "observations", "observation", "states", "state"
_DONE = "acts", "actions", "action"
_ENDS = (
    "terminals",
    "dones",
    "done",
    "terminated",
    "terminations",
    "truncated",
    "truncations",
    "timeouts",
)


def _table(path: Path, arrays: Mapping[str, Array], says: Mapping[str, Any]) -> Table:
    """An array [rows, ...] gives a column for each of a row's numbers."""
    rows = len(next(iter(arrays.values())))
    check_size(path, rows, sum(array[:1].size for array in arrays.values()))
    names, columns = list[str](), list[Column]()
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise UserError(f"{path}: {name!r} holds {array.dtype}, and not numbers.")
        flat = array.reshape(rows, -1).astype(np.float64)
        names += [name] if flat.shape[1] == 1 else [f"{name}.{n}" for n in range(flat.shape[1])]
        columns += map(Column.of_numbers, flat.T.copy())
    table = Table.of(path, names, columns, list(range(1, rows + 1)))
    table.by_record, table.says = (path,), dict(says)
    return table


def _paired(path: Path, episodes: Sequence[tuple[Any, Any]]) -> Table:
    """Each episode's observations, of which a last one may have no answer, and its actions."""
    for number, (seen, done) in enumerate(episodes, 1):
        if len(seen) - len(done) not in (0, 1):
            raise UserError(
                f"{path}: episode {number} has {len(seen)} observations for {len(done)} actions."
            )
    episodes = [(seen, done) for seen, done in episodes if len(done)]
    check_size(path, len(episodes), 1)
    try:
        observed = np.concatenate([np.asarray(seen[: len(done)]) for seen, done in episodes])
        actions = np.concatenate([np.asarray(done) for _, done in episodes])
    except ValueError:
        raise UserError(f"{path}: its observations or its actions differ in length.") from None
    numbers = np.repeat(np.arange(len(episodes)), [len(done) for _, done in episodes])
    table = _table(path, {"episode": numbers, "obs": observed, "action": actions}, {})
    table.says = {"episode": "episode", "target": tuple(table.parts("action") or ["action"])}
    return table


def is_godots(value: Any) -> bool:
    """Whether a JSON value is a list of episodes, each two lists of lists of numbers."""
    try:
        (seen, *_), (done, *_) = value[0]
        flat = all(isinstance(number, int | float) for number in (*seen, *done))
        return flat and len(value[0][0]) == len(value[0][1]) + 1
    except (ValueError, TypeError, LookupError):
        return False


def read_godots(path: Path, episodes: list[Any]) -> Table:
    if not all(isinstance(x, list) and [*map(type, x)] == [list, list] for x in episodes):
        raise UserError(f"{path}: each episode must be two lists, its observations and actions.")
    return _paired(path, episodes)


def read_numpy(path: Path) -> Table:
    """No pickle is loaded."""
    try:
        stored = np.load(path)
        if isinstance(stored, np.ndarray):
            if stored.dtype.names:
                return _table(path, {name: stored[name] for name in stored.dtype.names}, {})
            if stored.ndim != 2:
                raise UserError(f"{path} has the shape {stored.shape}, and a table has two sides.")
            return _table(path, {f"column{n}": own for n, own in enumerate(stored.T, 1)}, {})
        with stored:
            if sum(each.file_size for each in stored.zip.infolist()) > MAX_TABLE_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_TABLE_BYTES >> 20:,} MiB.")
            return _from_arrays(path, stored)
    except UserError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's parser each have their own.
        cause = (
            "it holds Python objects, which are never loaded" if "pickle" in str(error) else error
        )
        raise UserError(f"{path} cannot be read as NumPy's: {cause}. Save plain arrays.") from None


def _from_arrays(path: Path, stored: Mapping[str, Array]) -> Table:
    seen, done = (next((key for key in keys if key in stored), None) for keys in (_OBSERVED, _DONE))
    if not (seen and done):
        arrays = {name: np.atleast_1d(array) for name, array in stored.items()}
        if len({len(array) for array in arrays.values()}) != 1:
            raise UserError(
                f"{path} has the arrays {listing(stored)}. Give `observations` and `actions`, or "
                "only arrays with a row for each decision."
            )
        return _table(path, arrays, {})
    observed, actions = np.atleast_1d(stored[seen]), np.atleast_1d(stored[done])
    if "indices" in stored:  # imitation's, in which an episode has a last observation
        cuts = stored["indices"]
        seen_cuts = cuts + np.arange(1, len(cuts) + 1)
    else:
        ends = [stored[key].reshape(-1) != 0 for key in _ENDS if key in stored]
        ends += [np.roll(stored[key], -1) != 0 for key in ("episode_starts",) if key in stored]
        if any(len(each) != len(actions) for each in ends) or (
            ends and len(observed) != len(actions)
        ):
            raise UserError(f"{path}: its arrays differ in their number of rows.")
        cuts = seen_cuts = np.flatnonzero(np.any(ends, axis=0)) + 1 if ends else np.zeros(0, int)
    table = _paired(
        path, [*zip(np.split(observed, seen_cuts), np.split(actions, cuts), strict=True)]
    )
    if not len(cuts):  # Nothing says that its rows follow each other.
        del table.names[0], table.columns[0], table.says["episode"]
    return table


def _fields(message: Empty | bytes) -> Fields:
    found: Fields = {}
    for field in UnknownFieldSet(
        message if isinstance(message, Empty) else Empty.FromString(message)
    ):
        found.setdefault(field.field_number, []).append(field.data)
    return found


def _within(fields: Fields, number: int) -> Fields:
    return _fields(fields.get(number, [b""])[0])


def _floats(fields: Fields, number: int) -> list[float]:
    return list(np.frombuffer(fields.get(number, [b""])[0], "<f4").tolist())


def _integers(fields: Fields, number: int) -> list[int]:
    """Each of a packed field is read as the only one of a message."""
    packed, found, start = fields.get(number, [b""])[0], [], 0
    for end, byte in enumerate(packed, 1):
        if byte < 0x80:
            found.append(_fields(b"\x08" + packed[start:end])[1][0])
            start = end
    return found


def _messages(stream: io.BytesIO) -> Iterator[Fields]:
    while (message := parse_length_prefixed(Empty, stream)) is not None:
        yield _fields(message)


def read_demo(path: Path, warnings: list[str]) -> Table:
    stream, records = io.BytesIO(path.read_bytes()), list[Fields]()
    try:
        count = next(_messages(stream)).get(3, [0])[0]
        stream.seek(_BEHAVIOUR)
        behaviour = next(_messages(stream))
        for record in islice(_messages(stream), count):  # Many files have some bytes more.
            records.append(record)
    except (DecodeError, ValueError, StopIteration, TypeError):
        if not records:
            raise UserError(f"{path} is damaged, or is no recording of ML-Agents.") from None
    if len(records) < count:
        warnings.append(f"{path.name} announces {count:,} records, and holds {len(records):,}.")
    try:
        return _demonstration(path, behaviour, records)
    except UserError:
        raise
    except (DecodeError, ValueError, TypeError, IndexError):
        raise UserError(f"{path} is damaged: its records differ from each other.") from None


def _demonstration(path: Path, behaviour: Fields, records: list[Fields]) -> Table:
    """A record holds the action that led to its observation."""
    agents, actions = ([_within(record, number) for record in records] for number in (1, 2))
    ended = np.array([8 in agent for agent in agents], bool)
    # The record that is written as the game quits may have none.
    rows = [row for row in np.flatnonzero(~ended[:-1]).tolist() if actions[row + 1]]
    check_size(path, len(rows), 1)
    sensors = [[*map(_fields, agents[row].get(13, ()))] for row in rows]
    if any(3 in sensor for sensor in sensors[0]):
        raise UserError(f"{path} has a sensor that gives pictures, and a brain takes none.")
    arrays = {"episode": np.cumsum(ended)[rows]}
    for number, own in enumerate(zip(*sensors, strict=True)):
        arrays[f"obs_{number}"] = np.array([_floats(_within(each, 4), 1) for each in own], "f")

    answers = [actions[row + 1] for row in rows]
    if any(6 in each or 7 in each for each in answers):
        axes, branches = ([f(x, n) for x in answers] for f, n in ((_floats, 6), (_integers, 7)))
    else:  # Older files have floats for either kind.
        axes, branches = [_floats(each, 1) for each in answers], [[]] * len(answers)
        if not (_within(behaviour, 9).get(1) or behaviour.get(6)):
            axes, branches = branches, axes
    outputs = {"action": np.array(branches), "axis": np.array(axes, np.float32)}
    table = _table(path, arrays | {k: own for k, own in outputs.items() if own.size}, {})
    sizes = _integers(_within(behaviour, 9), 3) or _integers(behaviour, 3)
    names = {key: [key] if table.has(key) else table.parts(key) for key in outputs}
    groups = {
        name: [*map(str, range(size))] for name, size in zip(names["action"], sizes, strict=False)
    }
    table.says = {"episode": "episode", "axes": names["axis"]}
    table.says |= {"actions": groups["action"]} if "action" in groups else {"groups": groups}
    return table
