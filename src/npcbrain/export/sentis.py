"""ONNX for Unity's Sentis, whose importer takes an input with a default for a constant."""

from npcbrain.export import onnx
from npcbrain.export.plan import Plan


def files(plan: Plan) -> dict[str, bytes]:
    return {f"{plan.symbol}_sentis.onnx": onnx.model(plan, mask_has_default=False)}
