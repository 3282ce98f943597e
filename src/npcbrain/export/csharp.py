"""C#: one class, for Unity, Mono and .NET."""

import re
from collections.abc import Sequence

from npcbrain.export import names
from npcbrain.export.plan import Constant, Plan
from npcbrain.export.signs import spoken
from npcbrain.export.source import Language, fill, short

_INHERITED = ("Equals", "Finalize", "GetHashCode", "GetType", "MemberwiseClone", "ReferenceEquals")


def _real(value: float) -> str:
    return short(value).removesuffix(".0") + "f"


def _member(name: str) -> str:
    """Keywords are all in lower case, so this is none."""
    text = names.pascal(name)
    return f"_{text}" if text[0].isdigit() else text


def _member_with_numbers_apart(text: str) -> str:
    """So that (-1, 0) is Minus1_0, and not Minus10."""
    first, *others = re.split(r"(?<=\d)[\W_]+(?=\d)", text)
    return "_".join([_member(first), *map(names.pascal, others)])


def _members(owner: str, written: Sequence[str]) -> list[names.Identifier]:
    new = [
        _member(name) if text == name else _member_with_numbers_apart(text)
        for name, text in zip(written, spoken(written, _member), strict=True)
    ]
    return names.renamed(list(map(_member, written)), new, [owner, "ToString", *_INHERITED])


def renamed_constants(plan: Plan) -> list[Constant]:
    """As the plan has them for the languages that write constants in upper case."""
    categories = {spec.name: spec.values for spec in plan.record.inputs if spec.values}
    classes: list[tuple[str, Sequence[str]]] = [
        ("Input", plan.input_names),
        ("Values", list(categories)),
    ]
    for owner, values in zip(_members(*classes[1]), categories.values(), strict=True):
        classes += [] if owner.deprecated else [(f"Values.{owner.text}", values)]
    classes.append((plan.output_word.capitalize(), plan.output_names))
    return [
        Constant(f"{path}.{member.text}", index, texts[index], "", f"{path}.{member.deprecated}")
        for path, texts in classes
        for index, member in enumerate(_members(path.split(".")[-1], texts))
        if member.deprecated
    ]


def files(plan: Plan) -> dict[str, str]:
    inputs = [member.text for member in _members("Input", plan.input_names)]
    language = Language(
        string=lambda text: names.quoted(text, names.utf16_escape, ascii_only=True),
        real=_real,
        constant=_real,
        input=lambda index: f"inputs[first + Input.{inputs[index]}]",
        rounded="(float)({})",  # Mono may otherwise go on with a double.
        clamped="Clamp({}, {}, {})",
    )
    lanes = plan.fits_lanes and not plan.integer
    source = fill("csharp/class.cs.j2", plan, language, members=_members, lanes=lanes)
    return {f"{plan.class_name}.cs": source}
