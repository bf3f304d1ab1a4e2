"""What all neural networks share: the hub, the cache of graphs, the graph builder and ONNX Runtime."""
