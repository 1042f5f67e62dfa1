"""Scores, error maps, measurements and the report."""
