"""JavaScript: an ES module, and its types for TypeScript."""

from npcbrain.export import names
from npcbrain.export.plan import Plan
from npcbrain.export.source import Language, exact, fill, short


def _string(text: str) -> str:
    # With no "<" in it, a name cannot end the script element of a page.
    return names.quoted(text, names.utf16_escape).replace("<", "\\x3c")


JS = Language(
    string=_string,
    real=lambda value: short(value).removesuffix(".0"),
    constant=lambda value: exact(value).removesuffix(".0"),
    input="raw[{}]".format,
    rounded="Math.fround({})",
    clamped="clamp({}, {}, {})",
    equal="{} === {}",
    unequal="{} !== {}",
)


def files(plan: Plan) -> dict[str, str]:
    # TypeScript looks for the types of x.mjs in x.d.mts.
    return {
        f"{plan.symbol}.mjs": fill("js/module.mjs.j2", plan, JS),
        f"{plan.symbol}.d.mts": fill("js/types.d.mts.j2", plan, JS),
    }
