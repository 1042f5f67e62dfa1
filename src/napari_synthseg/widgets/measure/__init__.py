"""The Measure dock, one file a tab."""
