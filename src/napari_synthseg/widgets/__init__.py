"""The docks: one file a step, and one wrapper for background jobs."""
