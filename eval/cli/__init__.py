"""The `recall-eval` command: one module for each verb."""
