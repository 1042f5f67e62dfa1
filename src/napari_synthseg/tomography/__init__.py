"""From projections to a volume."""
