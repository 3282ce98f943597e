"""C#: one class, for Unity, Mono and .NET."""

from collections.abc import Sequence

from npcbrain.export import names
from npcbrain.export.plan import Plan
from npcbrain.export.source import Language, fill, short

_INHERITED = ("Equals", "Finalize", "GetHashCode", "GetType", "MemberwiseClone", "ReferenceEquals")


def _real(value: float) -> str:
    return short(value).removesuffix(".0") + "f"


def _members(owner: str, texts: Sequence[str]) -> list[str]:
    """Keywords are all in lower case, so none of these is one."""
    wanted = (f"_{text}" if text[0].isdigit() else text for text in map(names.pascal, texts))
    return names.distinct(wanted, [owner, "ToString", *_INHERITED])


def files(plan: Plan) -> dict[str, str]:
    inputs = _members("Input", plan.input_names)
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
