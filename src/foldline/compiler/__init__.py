"""From a checkpoint to a program, its ONNX graphs, engines and cubins, and a bundle."""
