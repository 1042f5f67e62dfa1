"""Generated sample scans with their clicks."""
