"""C: one header, for C99 and C++11."""

from npcbrain.export import names
from npcbrain.export.plan import Plan, Stage
from npcbrain.export.source import Language, fill, is_short, short

_VECTOR = 4  # floats in the narrowest vector register, of SSE2 or NEON
_BLOCK = 32  # sums that fit the registers together
_LANES = 32  # characters that a crowd works on side by side


def _string(text: str) -> str:
    def octal(c: str) -> str:
        return "".join(f"\\{byte:03o}" for byte in c.encode())

    return names.quoted(text, octal, ascii_only=True).replace("?", "\\?")  # no trigraphs


def _constant(value: float) -> str:
    # Only a cast is sure to drop the further digits that an x87 gives to a literal.
    return f"{short(value)}f" if is_short(value) else f"(float){short(value)}"


def _spans(count: int, width: int) -> list[tuple[int, int, int]]:
    """Start, end and block width: the whole blocks, then the rest as one."""
    whole = count - count % width
    return [
        span for span in [(0, whole, width), (whole, count, count - whole)] if span[0] < span[1]
    ]


def _blocks(stage: Stage) -> list[tuple[int, int, int]]:
    """At -O2 gcc vectorises only loops that leave no remainder, so the units are rounded up."""
    return _spans(-(-stage.units // _VECTOR) * _VECTOR, _BLOCK)


def files(plan: Plan) -> dict[str, str]:
    prefix = plan.symbol
    language = Language(
        string=_string,
        real=lambda value: f"{short(value)}f",
        constant=_constant,
        input=lambda index: f"inputs[{prefix.upper()}_{plan.input_constants[index].identifier}]",
        rounded=prefix + "_rounded({})",
        clamped=prefix + "_clamp({}, {}, {})",
    )
    header = fill(
        "c/header.h.j2",
        plan,
        language,
        n=prefix,
        N=prefix.upper(),
        T="int32_t" if plan.integer else "float",
        blocks=_blocks,
        spans=_spans,
        spare=_VECTOR - 1,
        lanes=_LANES if plan.fits_lanes else 0,
    )
    return {f"{prefix}.h": header}
