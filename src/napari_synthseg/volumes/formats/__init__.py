"""One module for each way in which a volume is stored."""
