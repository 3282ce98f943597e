"""GDScript: one typed class, for Godot 4."""

from npcbrain.export import names
from npcbrain.export.plan import Plan
from npcbrain.export.source import Language, fill, is_short, short


def _constant(value: float) -> str:
    # Godot reads long literals inexactly, so the short one is rounded when the rule runs.
    return short(value) if is_short(value) else f"_float32({short(value)})"


def files(plan: Plan) -> dict[str, str]:
    language = Language(
        string=lambda text: names.quoted(text, lambda c: f"\\U{ord(c):06x}"),
        real=short,
        constant=_constant,
        input=lambda index: f"inputs[{plan.input_constants[index].identifier}]",
        rounded="_float32({})",
        clamped="clampi({}, {}, {})",
        and_="and",
        or_="or",
        not_="not ",
    )
    return {f"{plan.symbol}.gd": fill("gdscript/class.gd.j2", plan, language)}
