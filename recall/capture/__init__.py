"""Finds what is worth remembering in conversations, logs and projects, by rule and without a model."""

from recall.capture.proposals import propose

__all__ = ["propose"]
