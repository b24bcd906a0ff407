"""Data sets: their formats, and where to get the public ones."""
