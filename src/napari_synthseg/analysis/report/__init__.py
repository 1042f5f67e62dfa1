"""The report: plots, pictures of slices, CSV files and one self-contained page."""
