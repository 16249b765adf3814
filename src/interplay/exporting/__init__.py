"""A model as SQL, as an ONNX graph, or as one file of plain Python."""
