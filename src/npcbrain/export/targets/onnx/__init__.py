"""ONNX: one file. Unity's Sentis takes an input with a default for a constant, so it has a form."""

from npcbrain.export.build import Build


def files(build: Build, form: str = "") -> dict[str, bytes]:
    from npcbrain.export.targets.onnx.graph import model  # It needs the extra.

    name = f"{build.symbol}_{form}" if form else build.symbol
    return {f"{name}.onnx": model(build, mask_has_default=not form)}
