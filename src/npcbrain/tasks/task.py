"""A task file: what a character perceives and does, and which tables teach it. It is only data."""

from __future__ import annotations

import glob
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.fields import Name, Number, Part, fold
from npcbrain.brain.inputs import Input, InputType
from npcbrain.brain.limits import (
    MAX_CATEGORIES,
    MAX_COLUMNS,
    MAX_ITEMS,
    MAX_RULE_LENGTH,
    MAX_TASK_BYTES,
)
from npcbrain.tasks.tables.table import Hints

VERSION = 3  # A task may say 1 and use all of it.
TASK_SUFFIXES = (".yaml", ".yml")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_mapping(value: Any) -> Any:
    """`[a, b]` is short for `{a: {}, b: {}}`."""
    value = _as_list(value)
    if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        return {name: {} for name in value}
    return value


def _as_lag(value: Any) -> Any:
    if str(value) not in ("auto", "-1") and not (str(value).isdecimal() and len(str(value)) < 7):
        raise ValueError("give a whole number of rows, from -1 to 999999, or auto")
    return value


def _registered(env: str) -> str:
    """Reading a task must run no code of its choosing."""
    if not re.fullmatch(r"([\w-]+/)?[\w.-]+", env):
        raise ValueError(
            "a task can name only a registered game, such as CartPole-v1. Give a module or a path "
            "on the command line, as env=…"
        )
    return env


def _as_typed(duration: str) -> float | str:
    """So that a number is written with no quotes."""
    return float(duration) if re.fullmatch(r"\d+(\.\d+)?", duration) else duration


Duration = Annotated[str, PlainSerializer(_as_typed)]  # a number or a constant
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
Listed = BeforeValidator(_as_mapping)
Scale = Literal["auto", "none"]
Middle = Annotated[float, Field(allow_inf_nan=False)]
Frames = Annotated[int, Field(ge=1, le=MAX_COLUMNS)]


class _Quoted(str):
    """Text that is a name even if it reads "null": a file's, or one in quotes."""


def _is_blank(value: Any) -> bool:
    return value in (None, "", "null", "~") and not isinstance(value, _Quoted)


class _Entry(Part):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            given = {key: item for key, item in value.items() if not _is_blank(item)}
            return {k: str(item) if isinstance(item, str) else item for k, item in given.items()}
        return {} if _is_blank(value) else value


class _Range(_Entry):
    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _check_order(self) -> _Range:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


class TaskInput(_Range):
    type: InputType | Literal["list"] | None = None
    of: Annotated[dict[Name, TaskInput], Listed] = Field({}, max_length=MAX_COLUMNS)  # its fields
    values: Names = Field(default=(), max_length=MAX_CATEGORIES)
    scale: Scale | None = None
    optional: bool | None = None  # None: it is, if a recording often lacks it
    net: bool = True
    mean: Number = 0.0  # An imported policy sees (input - mean) / deviation.
    deviation: Number = Field(default=1.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _category_by_its_values(cls, value: Any) -> Any:
        is_listed = isinstance(value, Mapping) and value.get("values")
        if isinstance(value, Mapping) and value.get("of"):
            return {"type": "list", **value}
        return {"type": "category", **value} if is_listed else value

    @model_validator(mode="after")
    def _check_type(self) -> TaskInput:
        if self.values and self.type != "category":
            raise ValueError("only a category has `values`")
        if self.type == "category" and (self.min, self.max) != (None, None):
            raise ValueError("a category has no `min` or `max`")
        if self.of and (self.type != "list" or any(x.type == "list" for x in self.of.values())):
            raise ValueError("only a list has `of`, and no field of an item is a list")
        is_count = self.max is None or self.max in range(1, MAX_ITEMS + 1)
        if self.type == "list" and (self.min or self.optional or not is_count):
            raise ValueError(f"a list may be empty, and has a `max` of 1 to {MAX_ITEMS} items")
        if len(set(self.values)) < len(self.values):
            raise ValueError("a value is listed twice")
        return self

    @property
    def is_described(self) -> bool:
        """Whether nothing of it is left to infer."""
        ranged = self.type and None not in (self.min, self.max)
        return bool(self.values or self.type == "bool" or ranged)


class TaskDerived(_Range):
    text: str = Field(alias="is")
    net: bool = True

    @model_validator(mode="before")
    @classmethod
    def _text_alone(cls, value: Any) -> Any:
        return {"is": value} if isinstance(value, str) else value


class TaskAction(_Entry):
    requires: str | None = None
    lasts: Duration | None = None
    cooldown: Duration | None = None
    until: str | None = None

    @property
    def is_conditional(self) -> bool:
        return bool(self.requires or self.cooldown)


Actions = Annotated[dict[Name, TaskAction], Listed]


class TaskGroup(_Entry):
    actions: Actions = Field({}, max_length=MAX_CATEGORIES)
    fallback: Name | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _actions_alone(cls, value: Any, validate: Any) -> Any:
        """Its actions may stand in place of it, with or without a `fallback` among them."""
        if isinstance(value, list):
            value = {"actions": value}
        elif isinstance(value, Mapping) and "actions" not in value:
            own = {k: v for k, v in value.items() if k == "fallback" and isinstance(v, str) and v}
            value = own | {"actions": {k: v for k, v in value.items() if k not in own}}
        return validate(value)


class TaskPick(_Entry):
    of: Name
    requires: str | None = None
    least: str | None = None
    most: str | None = None

    @model_validator(mode="after")
    def _check(self) -> TaskPick:
        if self.least and self.most:
            raise ValueError("a pick takes the `least` or the `most`, not both")
        return self


class TaskAlways(_Entry):
    when: str
    then: Names = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _by_group(cls, value: Any) -> Any:
        """`then: {move: left}` is `then: move.left`."""
        if isinstance(value, Mapping) and isinstance(value.get("then"), Mapping):
            return {**value, "then": [f"{group}.{name}" for group, name in value["then"].items()]}
        return value


class TaskButton(TaskAction):
    threshold: float | None = Field(default=None, gt=0, lt=1)  # None: training fits it


class TaskAxis(_Range):
    rest: Number | None = None


class TaskExpectation(_Entry):
    """`then` and `never` list actions, buttons and conditions on axes."""

    when: str
    then: Texts = ()
    never: Texts = ()

    @model_validator(mode="after")
    def _check(self) -> TaskExpectation:
        if not self.then and not self.never:
            raise ValueError("an expectation needs `then` or `never`")
        return self


Moves = Annotated[dict[Name, str], BeforeValidator(lambda value: {} if _is_blank(value) else value)]


class Task(_Entry):
    """Whatever is left out is inferred from the table."""

    version: Literal[1, 2, 3] = 1
    name: Name
    data: Texts = ()  # paths or globs
    examples: Texts = ()  # for a table's open cells
    env: Annotated[str, AfterValidator(_registered)] | None = None  # a game to learn in
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    columns: Names = ()
    ignore: Names = ()
    weight: Name | None = None
    chart: Name | None = None  # the input whose values head the last columns
    inputs: Annotated[dict[Name, TaskInput], Listed] = Field({}, max_length=MAX_COLUMNS)
    episode: Name | None = None
    clock: Name | None = None
    delta: bool = Field(False, exclude=True)  # It was written as `clock: {delta: NAME}`.
    constants: dict[Name, Number] = Field({}, max_length=MAX_COLUMNS)
    # For each state and each of its values, the values that it moves to, and on what condition.
    states: dict[Name, dict[Name, Moves]] = Field({}, max_length=MAX_COLUMNS)
    derived: dict[Name, TaskDerived] = Field({}, max_length=MAX_COLUMNS)
    memory: Literal["auto", "none"] = "none"
    lag: Annotated[int | Literal["auto"], BeforeValidator(_as_lag)] = 0
    drift: int = Field(0, ge=0, le=1000)  # rows by which the lag varies, either way
    mirror: (
        Literal["auto", "none"]
        | dict[str, Annotated[Middle | str, Field(union_mode="left_to_right")]]
    ) = "auto"
    holds: Literal["auto"] | Annotated[int, Field(ge=1, le=1000)] = "auto"
    stack: Frames | dict[str, Frames] | None = None  # of an imported policy; or by its input
    target: Names = ()
    kind: Literal["actions", "buttons", "axes"] | None = None
    actions: Actions = Field({}, max_length=MAX_CATEGORIES)
    groups: Annotated[dict[Name, TaskGroup], Listed] = Field({}, max_length=MAX_CATEGORIES)
    picks: dict[Name, TaskPick] = Field({}, max_length=MAX_CATEGORIES)
    buttons: Annotated[dict[Name, TaskButton], Listed] = Field({}, max_length=MAX_CATEGORIES)
    axes: Annotated[dict[Name, TaskAxis], Listed] = Field({}, max_length=MAX_CATEGORIES)
    always: tuple[TaskAlways, ...] = ()
    fallback: Name | None = None
    sample: bool | None = None  # It draws its choices. None: if that plays better.
    accept: Name | None = None
    out_of_range: Literal["clamp", "fallback"] = "clamp"
    scale: Scale = "auto"
    balance: Literal["auto", "none"] = "auto"
    split: Literal["auto", "rows", "time", "files", "none"] = "auto"
    valid_when: str | None = None
    expectations: tuple[TaskExpectation, ...] = ()
    settings: dict[str, Any] = Field({})
    folder: Path = Field(Path(), exclude=True)  # what `data` is relative to
    origin: str = Field("the task", exclude=True)  # how messages name it
    written: tuple[str, ...] = Field((), exclude=True)  # its fields, in the file's order

    @model_validator(mode="before")
    @classmethod
    def _clock_by_delta(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and isinstance(clock := value.get("clock"), Mapping):
            if list(clock) != ["delta"]:
                raise ValueError("write `clock: NAME`, or `clock: {delta: NAME}`")
            return {**value, "clock": clock["delta"], "delta": True}
        return value

    @model_validator(mode="after")
    def _check_outputs(self) -> Task:
        if self.kind and set(self.declared_kinds) - {self.kind}:
            raise ValueError("`kind` is for a task with one kind of output; leave it out")
        if self.actions and "action" in self.groups:
            raise ValueError("`actions` are the group `action`, so no other group can be called so")
        clock = self.inputs.get(self.clock or "")
        if clock and (clock.optional or clock.type in ("bool", "category")):
            raise ValueError(f"the clock {self.clock!r} must be a number, and never absent")
        return self

    def told(self, says: Mapping[str, Any]) -> Task:
        """With what a file's format says of its episodes and outputs, where the task is silent."""
        is_silent = not (self.target or self.kind or self.declared_kinds)
        fields = {
            k: v for k, v in says.items() if (not self.episode if k == "episode" else is_silent)
        }
        said = Task.model_validate({"name": "file", **fields})
        return self.model_copy(update={key: getattr(said, key) for key in fields})

    @property
    def is_timed(self) -> bool:
        """Whether it has phases, or an output with a duration or a cooldown."""
        sets = [self.actions, self.buttons, *(group.actions for group in self.groups.values())]
        entries = (entry for each in sets for entry in each.values())  # type: ignore[attr-defined]
        return bool(self.states) or any(e.lasts or e.until or e.cooldown for e in entries)

    @property
    def declared_kinds(self) -> list[str]:
        kinds = "actions", "groups", "picks", "buttons", "axes"
        return [kind for kind in kinds if getattr(self, kind)]

    @property
    def lists(self) -> list[str]:
        return [name for name, entry in self.inputs.items() if entry.type == "list"]

    @property
    def only_picks_by_rule(self) -> bool:
        is_ruled = all(pick.least or pick.most for pick in self.picks.values())
        return self.declared_kinds == ["picks"] and is_ruled and not self.target

    @property
    def is_recording(self) -> bool:
        """Whether it says itself that its rows are consecutive moments."""
        return bool(self.episode or self.lag or self.memory == "auto")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Says where in the task an error lies."""
        try:
            yield
        except UserError as error:
            raise UserError(f"In {self.origin}, {place}: {error}") from None

    def input(self, name: str) -> TaskInput:
        return entry_for(self.inputs, name) or TaskInput()

    def entry_of(self, spec: Input) -> TaskInput:
        """By its exact name, or for a field by its list's."""
        owner, _, field = spec.name.partition(f".{spec.item}.")
        fields = self.inputs.get(owner, TaskInput()).of
        return self.inputs.get(spec.name) or fields.get(field) or TaskInput()

    def hints(self) -> Hints:
        labels = [*self.actions, *(v for entry in self.inputs.values() for v in entry.values)]
        labels += [name for group in self.groups.values() for name in group.actions]
        known = [*self.inputs, *self.target, *self.groups, *self.derived, *self.states]
        return Hints(
            columns=self.columns,
            known=known if self.inputs else [],
            header=True if self.chart else self.header,
            sheet=self.sheet,
            encoding=self.encoding,
            labels=set(map(fold, labels)),
            verbatim=[*self.ignore, *(n for n, e in self.inputs.items() if e.type == "category")],
            lists=[*self.lists, *(pick.of for pick in self.picks.values())],
        )

    def paths(self) -> list[Path]:
        return self._files(self.data)

    def example_paths(self) -> list[Path]:
        return self._files(self.examples)

    def _files(self, entries: tuple[str, ...]) -> list[Path]:
        """With each glob's matches in order of name."""
        found: list[Path] = []
        for entry in entries:
            path = self.folder / Path(entry).expanduser()
            pattern = Path(glob.escape(str(self.folder))) / Path(entry).expanduser()
            matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(pattern))))  # noqa: PTH207
            if not matches:
                raise UserError(f"There is no file {path}, which {self.origin} names as its data.")
            if folders := [match for match in matches if match.is_dir()]:
                raise UserError(f'{folders[0]} is a folder. Name its tables: "{folders[0]}/*.csv".')
            found += matches
        return list(dict.fromkeys(found))


def entry_for(entries: dict[str, Any], name: str) -> Any:
    """The task's entry for a column: its own, or that of the first pattern or vector it is in."""
    patterns = (
        entry
        for key, entry in entries.items()
        if fnmatchcase(name.lower(), key.lower()) or name.lower().startswith(f"{key.lower()}.")
    )
    return entries.get(name) or next(patterns, None)


def folder_name(task_name: str) -> str:
    """A task's name as one harmless part of a path."""
    return re.sub(r"[^\w. -]", "_", task_name)[:60].strip(". ") or "task"


class _TextLoader(yaml.BaseLoader):
    """Every scalar stays text until the schema types it, so an action may be called `no`."""

    def scan_plain(self) -> Any:
        """Within braces, YAML would cut `hypot(x, y) < 3` and `x in [1, 2]` short."""
        token = super().scan_plain()
        depth = token.value.count("(") - token.value.count(")")
        listed = token.value.endswith(" in") and self.peek() == "["
        if not self.flow_level or not (depth > 0 or listed):
            return token
        for length in range(MAX_RULE_LENGTH):
            sign = self.peek(length)
            if sign in "\0{}:#" or (depth <= 0 and sign in ",]\r\n"):
                break
            depth += (sign in "([") - (sign in ")]")
        if depth == 0:
            token.value = " ".join(
                (token.value + (" " if listed else "") + self.prefix(length)).split()
            )
            self.forward(length)
        return token

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        text = str(super().construct_scalar(node))
        return _Quoted(text) if node.style and text in ("null", "~") else text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} appears twice", key.start_mark
                )
            seen.add(str(key.value) if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UserError(f"{origin} nests too deeply to be a task.") from None


def make_task(fields: Mapping[str, Any], folder: Path = Path(), origin: str = "the task") -> Task:
    version = str(fields.get("version") or 1)
    if version.isdecimal() and int(version) > VERSION:
        raise UserError(f"{origin} is a newer task (version {version}). Upgrade npcbrain.")
    try:
        known = {"version": int(version) if version.isdecimal() else version}
        about = {"folder": folder, "origin": origin, "written": tuple(map(str, fields))}
        return Task.model_validate({**fields, **known, **about})
    except ValidationError as error:
        raise UserError(f"In {origin}, {explain_invalid(error)}.") from None


def load_task(path: Path | None, changes: Mapping[str, Any] | None = None) -> Task:
    """From a task file, a bare table or nothing. `changes` maps dotted field names to values."""
    fields: Any = {"data": [str(path)]} if path else {}
    folder, origin, path = Path(), "the command", path or Path()
    if path.suffix.lower() in TASK_SUFFIXES:
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        if path.stat().st_size > MAX_TASK_BYTES:
            raise UserError(f"{path} is past the limit for a task, {MAX_TASK_BYTES >> 20} MiB.")
        fields, folder, origin = parse_yaml(path.read_bytes(), str(path)), path.parent, str(path)
        if not isinstance(fields, dict):
            raise UserError(f"{path} is no task. `npcbrain init TABLE` writes one to start from.")
    pattern = not path.exists() and any(sign in path.stem for sign in "*?[")
    stem = path.resolve().parent.name if pattern else path.stem
    fields.setdefault("name", _Quoted(stem or "brain"))
    for key, value in (changes or {}).items():
        *parents, last = key.split(".")
        place = fields
        for parent in parents:
            inner = _as_mapping(place.get(parent) or {})
            if not isinstance(inner, dict):
                raise UserError(f"task.{key} cannot be set, since {parent} has no fields.")
            place[parent] = dict(inner)
            place = place[parent]
        place[last] = value
    return make_task(fields, folder, origin)
