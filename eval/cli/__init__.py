"""The `recall-eval` command."""
