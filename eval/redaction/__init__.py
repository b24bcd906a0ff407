"""Measures the redaction gate: what it catches, what it spoils and how fast it runs."""
