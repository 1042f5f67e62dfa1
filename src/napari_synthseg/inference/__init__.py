"""Segmenting in tiles, from one view or four."""
