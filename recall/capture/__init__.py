"""Finds what is worth remembering in conversations, logs and projects."""
