"""From a phase map to a grey image, in torch."""
