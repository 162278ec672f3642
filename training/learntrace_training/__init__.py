"""Models in torch, their evaluation, and their export to ONNX."""
