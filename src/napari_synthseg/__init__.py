"""Segment X-ray CT of materials from a few clicks a phase."""
