"""Ranking, as pure functions: a pool of passages, a table of features, and one probability for each passage."""
