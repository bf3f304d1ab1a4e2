"""DETR, converted from the hub's weights to an ONNX graph without torch."""
