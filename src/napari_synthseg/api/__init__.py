"""The public Python API: plain blocking functions over the workflow."""
