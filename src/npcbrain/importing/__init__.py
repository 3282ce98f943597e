"""Brains from elsewhere: another tool's ONNX policy, or the weights that a game saved."""
