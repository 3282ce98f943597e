"""The names that an expression may use, and the memory that expressions have asked for so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node, input_at, places_in
from npcbrain.brain.fields import find_name
from npcbrain.brain.heads import Head, result_sections
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Derived, Input, Memory
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_MEMORY, MAX_NAME_LENGTH
from npcbrain.brain.record import ItemList, Record

_KEEPS_WHOLE = ("+", "-", "*", "abs", "min", "max", "if", "sum", "least", "most")


def _previous_decision(head: Head) -> Iterator[Memory]:
    """Before there is one, no action was taken, no button is down, and each axis rests."""
    for result, (name, part, _, _) in enumerate(result_sections(head)):
        about: dict[str, Any] = {"type": "bool", "min": 0, "max": 1}
        if part.field == "picks":  # An index means nothing a moment later.
            continue
        if part.exclusive:
            about |= {"type": "category", "max": len(part.names) - 1, "values": part.names}
            about["first"] = UNKNOWN_CATEGORY
        elif not part.discrete:
            axis: Any = part.outputs[0]
            about = {"type": "float", "min": axis.min, "max": axis.max, "first": axis.rest}
        # A table has a column of the output's own name already.
        called = f"previous {name}"[:MAX_NAME_LENGTH]
        yield Memory(name=called, text=name, op="decided", result=result, net=False, **about)


class Scope:
    """A new memory or derived value has the range 0 to 0, until a table gives it one."""

    def __init__(
        self,
        inputs: Sequence[Input],
        head: Head | None = None,
        clocked: bool = False,
        lists: Sequence[ItemList] = (),
    ) -> None:
        """Of the `head`, only the names count: they stand for the previous decision."""
        self.inputs, self.clocked = tuple(inputs), clocked
        self.lists = {inputs[each.items.length].name: each.items for each in lists}
        self.results = list(_previous_decision(head)) if head else []
        self.memory: list[Memory] = []
        self.derived: list[Derived] = []
        self.constants: dict[str, float] = {}
        self.closed = False  # to further memory
        # Names that are read before they are defined, as a state's conditions do.
        self.pending: dict[str, Callable[[], Node]] = {}

    @classmethod
    def of(cls, record: Record) -> Scope:
        """For rules about a brain that exists."""
        scope = cls(record.inputs, record.head, record.clock is not None, record.lists)
        scope.memory, scope.derived, scope.closed = [*record.memory], [*record.derived], True
        scope.constants = dict(record.constants)
        return scope

    @property
    def state(self) -> list[Input]:
        return [*self.inputs, *self.memory]

    @property
    def names(self) -> list[str]:
        own = [spec.name for spec in [*self.state, *self.derived] if spec.item is None]
        own += [f"{name}.{x}" for name, items in self.lists.items() for x in self.fields(items)]
        own += [*self.constants, *self.pending]
        return list(dict.fromkeys(own + [spec.text for spec in self.results]))

    def fields(self, items: Items) -> list[str]:
        start = len(f"{self.inputs[items.length].name}.0.")
        return [self.inputs[place].name[start:] for place in items.fields]

    def lists_read(self, *trees: Node) -> list[Items]:
        """Those of which the trees read a single item."""
        loose = set[int]().union(*(tree.loose for tree in trees))
        return [items for items in self.lists.values() if loose.intersection(items.fields)]

    def find(self, name: str, outputs: bool = True) -> Node | None:
        """The number that a name stands for. The task's own names hide those of its outputs."""
        state = self.state
        own = [*state, *self.derived]
        # A field goes by `list.field`, and stands for that of any item.
        names = [spec.name if spec.item is None else "" for spec in own]
        for owner, items in self.lists.items():
            names[items.first : items.fields.stop] = [f"{owner}.{x}" for x in self.fields(items)]
        index = find_name(name, names) if name else None
        if index is not None:
            return input_at(index) if index < len(state) else own[index].tree  # type: ignore[attr-defined]
        if (index := find_name(name, list(self.constants))) is not None:
            return Node(op="number", value=list(self.constants.values())[index])
        if (index := find_name(name, list(self.pending))) is not None:
            return list(self.pending.values())[index]()
        index = find_name(name, [spec.text for spec in self.results])
        return None if index is None or not outputs else self.keep(self.results[index])

    def category(self, node: Node) -> Input | None:
        spec = None if node.index is None else self.state[node.index]
        return spec if spec and spec.values else None

    def may_be_absent(self, node: Node) -> bool:
        return any(self.state[index].optional for index in node.operands())

    def remember(self, text: str, op: Any, args: tuple[Node, ...], length: float = 1) -> Node:
        """The reading of a memory, which is kept once however often it is asked for."""
        about: dict[str, Any] = {"type": "float" if self.clocked else "int", "min": 0, "max": 0}
        if op not in ("since", "held"):
            about = self._described(args[0])
            if op == "smooth" or (op == "change" and about["type"] == "bool"):
                about |= {"type": "float" if op == "smooth" else "int", "max": 0}
            about["optional"] |= op == "last"
        read = (self.state[place] for place in places_in(args))
        if any(getattr(spec, "op", "") == "earlier" for spec in read):
            text = f"{text}, a moment earlier"  # The same words may be said of the phase as it is.
        name = text if len(text) <= MAX_NAME_LENGTH else f"{op} {len(self.memory) + 1}"
        fields = {"op": op, "args": args, "length": length, "declared": False, "net": False}
        return self.keep(Memory(name=name, text=text, **about, **fields))

    def derive(self, name: str, text: str, tree: Node, net: bool) -> None:
        """Gives a number its name. A memory that has none yet simply takes it."""
        place = -1 if tree.index is None else tree.index - len(self.inputs)
        if place >= 0 and (spec := self.memory[place]).name == spec.text and spec.op != "phase":
            self.memory[place] = spec.model_copy(update={"name": name, "net": net})
        else:
            about = self._described(tree) | {"declared": False, "net": net}
            self.derived.append(Derived(name=name, text=text, tree=tree, **about))

    def keep(self, wanted: Memory) -> Node:
        same = {"op", "args", "length", "result"}
        same |= {"text"} if wanted.op in ("phase", "earlier") else set()
        for place, spec in enumerate(self.memory, len(self.inputs)):
            if all(getattr(spec, field) == getattr(wanted, field) for field in same):
                return input_at(place)
        if self.closed:
            raise UserError(
                f"the brain does not remember {wanted.text}. Add it to `derived`, and train again."
            )
        if sum(spec.slots for spec in [*self.memory, wanted]) > MAX_MEMORY:
            raise UserError(f"the memory grows past its limit of {MAX_MEMORY:,} numbers.")
        self.memory.append(wanted)
        return input_at(len(self.state) - 1)

    def _described(self, node: Node) -> dict[str, Any]:
        kind: str = "int" if self._is_whole(node) else "float"
        spec = None if node.index is None else self.state[node.index]
        if node.op == "flag" or (spec and spec.type in ("bool", "category")):
            kind = spec.type if spec else "bool"
        values = spec.values if spec else ()
        top = len(values) - 1 if values else int(kind == "bool")
        optional = self.may_be_absent(node)
        return {"type": kind, "min": 0, "max": top, "values": values, "optional": optional}

    def _is_whole(self, node: Node) -> bool:
        if node.index is not None:
            return self.state[node.index].type != "float"
        if node.value is not None:
            return float(node.value).is_integer()
        numbers = (arg for arg in node.args if not arg.is_condition)
        whole = node.op in _KEEPS_WHOLE and all(map(self._is_whole, numbers))
        return whole or node.op in ("flag", "floor")


class AxisScope(Scope):
    """For a condition on a decision: an axis's name is its value now, which follows the state."""

    @property
    def state(self) -> list[Input]:
        by_result = {spec.result: spec for spec in self.results}  # Picks leave gaps.
        results = (by_result.get(n, self.inputs[0]) for n in range(max(by_result) + 1))
        return [*self.inputs, *self.memory, *results]

    def find(self, name: str, outputs: bool = True) -> Node | None:
        result = find_name(name, [spec.text for spec in self.results])
        if result is not None and self.results[result].type == "float":
            return input_at(len(self.inputs) + len(self.memory) + self.results[result].result)
        own = Scope(self.inputs)
        own.lists = self.lists
        own.memory, own.derived, own.constants = self.memory, self.derived, self.constants
        return own.find(name)

    @property
    def names(self) -> list[str]:
        axes = [spec.text for spec in self.results if spec.type == "float"]
        return axes + [spec.name for spec in [*self.inputs, *self.memory, *self.derived]]
