"""Converts DETR from the hub's weights to an ONNX graph without torch, and runs it."""
