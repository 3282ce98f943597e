"""From a rule's text to its tree. Python's own parser would not do: an input may be called `class`.

choice     = either ["if" either "else" choice]
either     = both {"or" both}
both       = negation {"and" negation}
negation   = "not" negation | comparison
comparison = sum {("<" | "<=" | ">" | ">=" | "==" | "!=") sum} | sum ["not"] "in" list
list       = "[" sum {"," sum} "]"
sum        = product {("+" | "-") product}
product    = signed {("*" | "/") signed}
signed     = "-" signed | "(" choice ")" | call | number | name | `input name` | "category name"
call       = function "(" choice {"," choice} ")"

Within `count(enemies, …)`, `any` and `all`, and in a pick's rules, a field's bare name is that of
the item, and `self.name` is the character's own. `enemies.name` is always the item's.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import (
    COMPARISONS,
    LOGIC,
    Node,
    Rule,
    all_of,
    constant,
    input_at,
)
from npcbrain.brain.fields import BOOLEAN_WORDS, FLOAT32_MAX, find_name, float32
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_MEMORY, MAX_RULE_DEPTH, MAX_RULE_LENGTH, MAX_RULE_TERMS

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""{_NUMBER}(?!\w)|\w+(?:\.\w+)*|`[^`]*`|"[^"]*"|'[^']*'|[<>=!]=|&&|\|\||\S"""
)
_HINTS = {
    "=": "write == to compare",
    "&&": "write and",
    "&": "write and",
    "||": "write or",
    "|": "write or",
    "!": "write not",
    "^": "there are no powers, so multiply",
}
# How each function is written.
_FORMS = {
    "abs": "abs(x)",
    "floor": "floor(x)",
    "min": "min(x, y, …) or min(list.field)",
    "max": "max(x, y, …) or max(list.field)",
    "sum": "sum(list.field)",
    "count": "count(list) or count(list, condition)",
    "any": "any(list) or any(list, condition)",
    "all": "all(list, condition)",
    "clamp": "clamp(x, low, high)",
    "sqrt": "sqrt(x)",
    "hypot": "hypot(x, y, …)",
    "sin": "sin(x)",
    "cos": "cos(x)",
    "atan2": "atan2(y, x)",
    "absent": "absent(x)",
    "present": "present(x)",
    "prev": "prev(x) or prev(x, moments)",
    "change": "change(x)",
    "smooth": "smooth(x, half_life)",
    "last": "last(x) or last(x, condition)",
    "since": "since(condition)",
    "held": "held(condition)",
}


@dataclass(frozen=True)
class _Word:
    """A name or number whose meaning waits on its place: beside a category it is a value."""

    text: str
    quote: str = ""


_Term = Node | _Word


def parse_rule(text: str, scope: Scope | Sequence[Input], items: Items | None = None) -> Rule:
    """Raises `UserError` with the rule, the fault and the fix. It may be of one of the `items`."""
    parser = _Parser(text, scope if isinstance(scope, Scope) else Scope(scope), items)
    return Rule(text=text, tree=parser.only_of(items, parser.condition(parser.parse())))


def parse_value(text: str, scope: Scope, items: Items | None = None) -> Node:
    """A number or a category. A condition becomes a flag."""
    parser = _Parser(text, scope, items)
    return parser.only_of(items, parser.value(parser.parse()))


class _Parser:
    def __init__(self, text: str, scope: Scope, items: Items | None) -> None:
        if len(text) > MAX_RULE_LENGTH:
            raise UserError(
                f"The rule has {len(text):,} characters; the limit is {MAX_RULE_LENGTH:,}."
            )
        self.text, self.scope, self.items = text, scope, items
        self.matches = list(_TOKEN.finditer(text))[::-1]
        self.tokens = [match[0] for match in self.matches]  # those that are left, the next last
        self.nesting = 0

    def parse(self) -> _Term:
        term = self.choice()
        if self.tokens:
            self.unexpected()
        return term

    def fail(self, reason: str) -> NoReturn:
        shown = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        raise UserError(f"In the rule {shown!r}: {reason}")

    def unexpected(self) -> NoReturn:
        if not self.tokens:
            self.fail("it ends too early; a value or a closing bracket is missing.")
        token = self.tokens[-1]
        hint = _HINTS.get(token, "put an input's name in `backticks` if it has spaces or signs")
        self.fail(f"{token!r} is not expected there; {hint}.")

    def take(self, *options: str) -> str | None:
        if self.tokens and self.tokens[-1].lower() in options:
            return self.tokens.pop().lower()
        return None

    def check_depth(self, depth: int) -> None:
        if depth > MAX_RULE_DEPTH:
            self.fail(f"it nests more than {MAX_RULE_DEPTH} levels deep, which is the limit.")

    def nested(self, read: Callable[[], _Term]) -> _Term:
        self.nesting += 1
        self.check_depth(self.nesting)
        term = read()
        self.nesting -= 1
        return term

    def only_of(self, items: Items | None, node: Node) -> Node:
        """It may read one item of these, and of no other list."""
        for other in (each for each in self.scope.lists_read(node) if each != items):
            name = self.scope.inputs[other.length].name
            if items:
                self.fail(f"it cannot pair an item of {name!r} with one of another list.")
            field = f"{name}.{self.scope.fields(other)[0]}"
            self.fail(f"{name!r} has many items; write min({field}) or any({name}, condition).")
        return node

    def node(self, op: str, *args: Node, items: Items | None = None) -> Node:
        node = Node.model_validate({"op": op, "args": args, "items": items})
        self.check_depth(node.depth)
        if sum(1 for _ in node.walk()) > MAX_RULE_TERMS:
            self.fail(f"written out in full, it is past the limit of {MAX_RULE_TERMS:,} terms.")
        return node

    def joined(self, op: str, read: Callable[[], _Term]) -> _Term:
        terms = [read()]
        while self.take(op):
            terms.append(read())
        return terms[0] if len(terms) == 1 else self.node(op, *map(self.condition, terms))

    def choice(self) -> _Term:
        one = self.either()
        if not self.take("if"):
            return one
        holds = self.condition(self.nested(self.either))
        if not self.take("else"):
            self.fail("write `a if condition else b`.")
        other = self.nested(self.choice)
        if not any(isinstance(term, Node) and term.is_condition for term in (one, other)):
            return self.node("if", holds, self.number(one), self.number(other))
        taken = self.node("and", holds, self.condition(one))
        return self.node(
            "or", taken, self.node("and", self.node("not", holds), self.condition(other))
        )

    def either(self) -> _Term:
        return self.joined("or", lambda: self.joined("and", self.negation))

    def negation(self) -> _Term:
        if self.take("not"):
            return self.node("not", self.condition(self.nested(self.negation)))
        left = self.sum()
        if self.take("in"):
            return self.among(left)
        if [token.lower() for token in self.tokens[-2:]] == ["in", "not"]:
            del self.tokens[-2:]
            return self.node("not", self.among(left))
        links = []
        while op := self.take(*COMPARISONS):
            right = self.sum()
            links.append(self.compare(op, left, right))
            left = right
        if not links:
            return left
        return links[0] if len(links) == 1 else self.node("and", *links)

    def among(self, subject: _Term) -> Node:
        bracket, tests = self.take("[", "("), list[Node]()
        if not bracket:
            self.fail("write `x in [a, b]`.")
        while not tests or self.take(","):
            tests.append(self.compare("==", subject, self.nested(self.sum)))
        if not self.take("]" if bracket == "[" else ")"):
            self.unexpected()
        return tests[0] if len(tests) == 1 else self.node("or", *tests)

    def arithmetic(self, ops: str, read: Callable[[], _Term]) -> _Term:
        term = read()
        while op := self.take(*ops):
            right = read()
            term = self.node(op, self.number(term), self.number(right))
        return term

    def sum(self) -> _Term:
        return self.arithmetic("+-", lambda: self.arithmetic("*/", self.signed))

    def signed(self) -> _Term:
        if self.take("-"):
            term = self.nested(self.signed)
            if isinstance(term, _Word) and not term.quote and re.fullmatch(_NUMBER, term.text):
                return _Word("-" + term.text)
            return self.node("-", constant(0.0), self.number(term))
        if self.take("("):
            term = self.nested(self.choice)
            if not self.take(")"):
                self.unexpected()
            return term
        token = self.tokens[-1] if self.tokens else ""
        if len(token) > 1 and token[0] in "`'\"":
            return _Word(self.tokens.pop()[1:-1], token[0])
        if token.lower() in LOGIC or not re.fullmatch(rf"\w[\w.]*|{_NUMBER}", token):
            self.unexpected()
        if self.tokens[-2:-1] == ["("] and not re.fullmatch(_NUMBER, token):
            return self.call()
        return _Word(self.tokens.pop())

    def call(self) -> Node:
        start = self.matches[len(self.tokens) - 1].start()
        name = self.tokens.pop().lower()
        if name not in _FORMS:
            self.fail(f"there is no function {name!r}. {suggestion(name, _FORMS)}")
        terms: list[_Term] = []
        outer = self.items
        while self.take("," if terms else "("):
            terms.append(self.nested(self.choice))
            if name in ("count", "any", "all") and len(terms) == 1:
                self.items = self.list_of(terms[0], name)
        if not self.take(")"):
            self.unexpected()
        counts = [form.count(",") + 1 for form in _FORMS[name].split(" or ")]
        if len(terms) not in counts and not ("…" in _FORMS[name] and len(terms) > 1):
            self.fail(f"write {_FORMS[name]}.")
        if name in ("count", "any", "all"):
            counted, self.items = self.counted(name, terms[1:]), outer
            return counted
        if name in ("min", "max", "sum") and len(terms) == 1:
            return self.reduced(name, terms[0])
        if name in ("absent", "present"):
            value = self.value(terms[0])
            if not self.scope.may_be_absent(value):
                self.fail("only an input with `optional: true` can be absent.")
            absent = self.node("absent", value)
            return absent if name == "absent" else self.node("not", absent)
        if name in ("prev", "change", "smooth", "last", "since", "held"):
            text = self.text[start : self.matches[len(self.tokens)].end()]
            return self.memory(" ".join(text.split()), name, terms)
        numbers = [self.number(term) for term in terms]
        if name == "clamp":
            return self.node("min", self.node("max", *numbers[:2]), numbers[2])
        if len(numbers) == 1:
            return self.node(name, *numbers)
        return reduce(lambda left, right: self.node(name, left, right), numbers)

    def list_of(self, term: _Term, function: str) -> Items:
        names = list(self.scope.lists)
        if not isinstance(term, _Word) or (index := find_name(term.text, names)) is None:
            known = f"Its lists are {listing(names)}." if names else "The task has no list."
            self.fail(f"write {_FORMS[function]}. {known}")
        return self.scope.lists[names[index]]

    def counted(self, function: str, conditions: list[_Term]) -> Node:
        items = self.items
        assert items
        count = self.node("min", input_at(items.length), constant(items.max))
        for holds in map(self.condition, conditions):
            holds = self.node("not", holds) if function == "all" else holds
            count = self.node("sum", self.only_of(items, holds), constant(1), items=items)
        if function == "count":
            return count
        return self.node(">" if function == "any" else "==", count, constant(0))

    def reduced(self, function: str, term: _Term) -> Node:
        """Over the items in which the number is present."""
        number = self.value(term) if isinstance(term, Node) else self.number(term)
        if not (lists := self.scope.lists_read(number)):
            self.fail(f"write {_FORMS[function]}.")
        op, holds = {"min": "least", "max": "most"}.get(function, function), all_of([])
        if self.scope.may_be_absent(number):
            holds = self.node("not", self.node("absent", number))
        return self.node(op, holds, self.only_of(lists[0], number), items=lists[0])

    def memory(self, text: str, op: str, terms: list[_Term]) -> Node:
        first, *rest = terms
        args = [self.condition(first) if op in ("since", "held") else self.value(first)]
        length = 1.0
        if op in ("change", "smooth"):
            self.number(args[0])
        if op == "last":
            args += map(self.condition, rest)
        elif rest:
            length = self.number(rest[0]).value or 0
            if op == "smooth" and not float32(length) > 0:
                self.fail("the half-life must be a plain number above 0.")
            if op == "prev" and not (1 <= length <= MAX_MEMORY and length % 1 == 0):
                self.fail(f"prev goes back by a whole number of moments, 1 to {MAX_MEMORY:,}.")
        if self.scope.lists_read(*args):
            self.fail("an item has no past, since nothing tells which one it was.")
        try:
            return self.scope.remember(text, op, tuple(args), length)
        except UserError as error:
            self.fail(str(error))

    def named(self, term: _Term) -> Node | None:
        """What a term stands for, unless it is a plain number or an unknown word."""
        if isinstance(term, Node):
            return term
        if term.quote in ("'", '"') or (not term.quote and re.fullmatch(f"-?{_NUMBER}", term.text)):
            return None
        try:
            return self.find(term.text)
        except UserError as error:
            self.fail(str(error))

    def find(self, name: str, outputs: bool = True) -> Node | None:
        if not self.items:
            return self.scope.find(name, outputs)
        if (field := find_name(name, self.scope.fields(self.items))) is not None:
            return input_at(self.items.first + field)
        return self.scope.find(name, outputs) or self.scope.find(
            name.removeprefix("self."), outputs
        )

    def is_own(self, term: _Term) -> bool:
        """Whether it is a category that needs no further memory."""
        node = term if isinstance(term, Node) else self.find(term.text, outputs=False)
        return bool(node and self.scope.category(node))

    def compare(self, op: str, left: _Term, right: _Term) -> Node:
        pairs = [(left, right), (right, left)]
        # In `fire == spell`, the value of a category must not be taken for a button to remember.
        if self.is_own(right) and not self.is_own(left):
            pairs.reverse()
        for subject, other in pairs:
            node = self.named(subject)
            if node and (spec := self.scope.category(node)):
                if op not in ("==", "!="):
                    self.fail(f"the category {spec.name!r} has no order; use == or !=.")
                return self.node(op, node, self.category_value(spec, other))
        return self.node(op, self.number(left), self.number(right))

    def category_value(self, spec: Input, term: _Term) -> Node:
        if isinstance(term, _Word) and term.quote != "`":
            code = find_name(term.text, spec.values)
            if code is not None:
                return constant(float(code))
        node = self.named(term)
        if node is None and isinstance(term, _Word):
            self.fail(
                f"{term.text!r} is no value of {spec.name!r}. {suggestion(term.text, spec.values)}"
            )
        if node is None or node.index is None:
            self.fail(f"compare the category {spec.name!r} with one of its values.")
        if (other := self.scope.state[node.index]).values != spec.values:
            self.fail(f"{spec.name!r} and {other.name!r} must list the same values to be compared.")
        return node

    def value(self, term: _Term) -> Node:
        node = self.named(term) or self.number(term)
        return self.node("flag", node) if node.is_condition else node

    def number(self, term: _Term) -> Node:
        if node := self.named(term):
            if node.is_condition:
                self.fail("a condition stands where a number is needed; join with and, or, not.")
            if spec := self.scope.category(node):
                self.fail(f"{spec.name!r} is a category; compare it with one of its values.")
            return node
        assert isinstance(term, _Word)
        if term.quote in ("'", '"'):
            self.fail(
                f"{term.text!r} is quoted as a category's value; quote inputs in `backticks`."
            )
        if term.text.lower() in BOOLEAN_WORDS:
            return constant(BOOLEAN_WORDS[term.text.lower()])
        if not re.fullmatch(f"-?{_NUMBER}", term.text):
            known = self.scope.names + (self.scope.fields(self.items) if self.items else [])
            self.fail(f"there is no input {term.text!r}. {suggestion(term.text, known)}")
        if abs(float(term.text)) > FLOAT32_MAX:
            self.fail(f"{term.text} is too large for a 32-bit float.")
        return constant(float(term.text))

    def condition(self, term: _Term) -> Node:
        """A number is true when it is present and not 0."""
        if isinstance(term, Node) and term.is_condition:
            return term
        node, zero = self.number(term), constant(0.0)
        if node.op == "flag":
            return node.args[0]
        if self.scope.may_be_absent(node):
            return self.node("or", self.node("<", node, zero), self.node(">", node, zero))
        return self.node("!=", node, zero)
