"""ONNX: one file. Unity's Sentis takes an input with a default for a constant, so it has a form."""

from npcbrain.export.build import Build


def undrawn(build: Build) -> Build:
    """The graph leaves it to the game to draw the net's choice, so `sample` needs no dice."""
    if not build.record.sample:
        return build
    other = Build(build.record.model_copy(update={"sample": False}))
    other.claims = build.claims
    return other


def files(build: Build, form: str = "") -> dict[str, bytes]:
    from npcbrain.export.targets.onnx.model import model  # It needs the extra.

    name = f"{build.symbol}_{form}" if form else build.symbol
    return {f"{name}.onnx": model(undrawn(build), build.record.sample, mask_has_default=not form)}
