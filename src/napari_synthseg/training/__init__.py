"""The stream of patches, the loss and the training loop."""
