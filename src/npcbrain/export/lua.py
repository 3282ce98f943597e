"""Lua: one module, for 5.1 to 5.4 and LuaJIT."""

from npcbrain.brain.errors import UserError
from npcbrain.export import names
from npcbrain.export.plan import Plan
from npcbrain.export.source import Language, exact, fill, short

MAX_NUMBERS = 250_000  # Lua 5.1 allows a function 262,143 constants


def _string(text: str) -> str:
    return names.quoted(text, lambda c: "".join(f"\\{byte:03d}" for byte in c.encode()))


LUA = Language(
    string=_string,
    real=short,
    constant=exact,
    input=lambda index: f"raw[{index + 1}]",
    rounded="float32({})",
    clamped="clamp({}, {}, {})",
    and_="and",
    or_="or",
    not_="not ",
    unequal="{} ~= {}",
)


def files(plan: Plan) -> dict[str, str]:
    if plan.table.count > MAX_NUMBERS:
        raise UserError(
            f"{plan.record.name} has {plan.table.count:,} numbers, and a Lua file holds at most "
            f"{MAX_NUMBERS:,}. Train a smaller net."
        )
    # Lua has no array of float32 to round a short literal, so what is compared is written in full.
    in_full = str if plan.integer else exact
    return {f"{plan.symbol}.lua": fill("lua/module.lua.j2", plan, LUA, in_full=in_full)}
