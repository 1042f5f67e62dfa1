"""napari's reader, writer and sample entries."""
