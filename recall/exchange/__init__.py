"""Memories on their way out of a store or into one: export, import, and searches by other projects."""
