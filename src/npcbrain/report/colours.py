"""One colour for each output, the same in every part of the report."""

from colorsys import hls_to_rgb

# They show on a light card and on a dark one, and each looks least like those before it.
_FIRST = (
    *("#f59e0b", "#ec4f8b", "#14b886", "#8172f2", "#805010", "#f0c0f0", "#902080", "#106090"),
    *("#90f070", "#108010", "#60e0f0", "#b08060", "#e080f0", "#5090b0", "#c02030", "#6040c0"),
)
_GOLDEN = 0.618034  # Steps of this share of a turn keep hues far apart.


def colour(index: int) -> str:
    if index < len(_FIRST):
        return _FIRST[index]
    rgb = hls_to_rgb(index * _GOLDEN % 1, 0.35 + index % 3 * 0.15, 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()
