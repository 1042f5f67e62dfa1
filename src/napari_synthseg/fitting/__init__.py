"""From a scan and its clicks to a complete recipe."""
