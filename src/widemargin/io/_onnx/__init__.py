"""Models as ONNX graphs of core operators in float64."""
