"""Keeps a store worth reading: finds duplicates, contradictions and what has gone stale."""
