"""Ranking stages: pure functions, each with a row in the ablation table."""
