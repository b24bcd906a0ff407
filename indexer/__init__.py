"""Reads, redacts, chunks, embeds and stores memories. Internal: programs use the `recall` package."""
