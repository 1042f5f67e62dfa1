"""The architectures and the model file."""
