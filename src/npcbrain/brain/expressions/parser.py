"""From a rule's text to its tree. Python's own parser would not do: an input may be called `class`.

either     = both {"or" both}
both       = negation {"and" negation}
negation   = "not" negation | comparison
comparison = sum {("<" | "<=" | ">" | ">=" | "==" | "!=") sum}
sum        = product {("+" | "-") product}
product    = signed {"*" signed}
signed     = "-" signed | "(" either ")" | number | name | `input name` | "category name"
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.tree import COMPARISONS, LOGIC, Node, Rule
from npcbrain.brain.fields import BOOLEAN_WORDS, FLOAT32_MAX, find_name
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_RULE_DEPTH, MAX_RULE_LENGTH

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"""{_NUMBER}(?!\w)|\w+|`[^`]*`|"[^"]*"|'[^']*'|[<>=!]=|&&|\|\||\S""")
_HINTS = {
    "=": "write == to compare",
    "&&": "write and",
    "&": "write and",
    "||": "write or",
    "|": "write or",
    "!": "write not",
    "/": "there is no division, so multiply the other side",
}


@dataclass(frozen=True)
class _Word:
    """A name or number whose meaning waits on its place: beside a category it is a value."""

    text: str
    quote: str = ""


_Term = Node | _Word


def parse_rule(text: str, inputs: Sequence[Input]) -> Rule:
    """Raises `UserError` with the rule, the fault and the fix."""
    if len(text) > MAX_RULE_LENGTH:
        raise UserError(f"The rule has {len(text):,} characters; the limit is {MAX_RULE_LENGTH:,}.")
    return Rule(text=text, tree=_Parser(text, inputs).parse())


class _Parser:
    def __init__(self, text: str, inputs: Sequence[Input]) -> None:
        self.text = text
        self.inputs = inputs
        self.names = [spec.name for spec in inputs]
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        self.nesting = 0

    def parse(self) -> Node:
        term = self.either()
        if self.tokens:
            self.unexpected()
        return self.condition(term)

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

    def node(self, op: str, *args: Node) -> Node:
        node = Node.model_validate({"op": op, "args": args})
        self.check_depth(node.depth)
        return node

    def joined(self, op: str, read: Callable[[], _Term]) -> _Term:
        terms = [read()]
        while self.take(op):
            terms.append(read())
        return terms[0] if len(terms) == 1 else self.node(op, *map(self.condition, terms))

    def either(self) -> _Term:
        return self.joined("or", lambda: self.joined("and", self.negation))

    def negation(self) -> _Term:
        if self.take("not"):
            return self.node("not", self.condition(self.nested(self.negation)))
        left = self.sum()
        links = []
        while op := self.take(*COMPARISONS):
            right = self.sum()
            links.append(self.compare(op, left, right))
            left = right
        if not links:
            return left
        return links[0] if len(links) == 1 else self.node("and", *links)

    def arithmetic(self, ops: str, read: Callable[[], _Term]) -> _Term:
        term = read()
        while op := self.take(*ops):
            right = read()
            term = self.node(op, self.number(term), self.number(right))
        return term

    def sum(self) -> _Term:
        return self.arithmetic("+-", lambda: self.arithmetic("*", self.signed))

    def signed(self) -> _Term:
        if self.take("-"):
            term = self.nested(self.signed)
            if isinstance(term, _Word) and not term.quote and re.fullmatch(_NUMBER, term.text):
                return _Word("-" + term.text)
            return self.node("-", Node(op="number", value=0), self.number(term))
        if self.take("("):
            term = self.nested(self.either)
            if not self.take(")"):
                self.unexpected()
            return term
        token = self.tokens[-1] if self.tokens else ""
        if len(token) > 1 and token[0] in "`'\"":
            return _Word(self.tokens.pop()[1:-1], token[0])
        if token.lower() in LOGIC or not re.fullmatch(rf"\w+|{_NUMBER}", token):
            self.unexpected()
        return _Word(self.tokens.pop())

    def input_index(self, term: _Term) -> int | None:
        if isinstance(term, Node) or term.quote in ("'", '"'):
            return None
        if not term.quote and re.fullmatch(f"-?{_NUMBER}", term.text):
            return None
        return find_name(term.text, self.names)

    def compare(self, op: str, left: _Term, right: _Term) -> Node:
        for subject, other in ((left, right), (right, left)):
            index = self.input_index(subject)
            if index is not None and self.inputs[index].values:
                if op not in ("==", "!="):
                    self.fail(f"the category {self.names[index]!r} has no order; use == or !=.")
                value = self.category_value(self.inputs[index], other)
                return self.node(op, Node(op="input", index=index), value)
        return self.node(op, self.number(left), self.number(right))

    def category_value(self, spec: Input, term: _Term) -> Node:
        if isinstance(term, Node):
            self.fail(f"compare the category {spec.name!r} with one of its values.")
        code = None if term.quote == "`" else find_name(term.text, spec.values)
        if code is not None:
            return Node(op="number", value=code)
        index = self.input_index(term)
        if index is None:
            self.fail(
                f"{term.text!r} is no value of {spec.name!r}. {suggestion(term.text, spec.values)}"
            )
        if self.inputs[index].values != spec.values:
            self.fail(f"{spec.name!r} and {term.text!r} must list the same values to be compared.")
        return Node(op="input", index=index)

    def number(self, term: _Term) -> Node:
        if isinstance(term, Node):
            if term.is_condition:
                self.fail("a condition stands where a number is needed; join with and, or, not.")
            return term
        index = self.input_index(term)
        if index is not None:
            if self.inputs[index].values:
                self.fail(f"{term.text!r} is a category; compare it with one of its values.")
            return Node(op="input", index=index)
        if term.quote in ("'", '"'):
            self.fail(
                f"{term.text!r} is quoted as a category's value; quote inputs in `backticks`."
            )
        if term.text.lower() in BOOLEAN_WORDS:
            return Node(op="number", value=BOOLEAN_WORDS[term.text.lower()])
        if not re.fullmatch(f"-?{_NUMBER}", term.text):
            self.fail(f"there is no input {term.text!r}. {suggestion(term.text, self.names)}")
        if abs(float(term.text)) > FLOAT32_MAX:
            self.fail(f"{term.text} is too large for a 32-bit float.")
        return Node(op="number", value=float(term.text))

    def condition(self, term: _Term) -> Node:
        """A number is true when it is not 0."""
        if isinstance(term, Node) and term.is_condition:
            return term
        return self.node("!=", self.number(term), Node(op="number", value=0))
