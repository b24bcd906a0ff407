"""Measures retrieval quality and speed. Internal: programs use the `recall-eval` command."""
