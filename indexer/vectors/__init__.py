"""Stored vectors: the LanceDB table, and the memory-mapped view of it that searches read."""
