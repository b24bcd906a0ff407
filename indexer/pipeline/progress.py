"""How a long job says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage ("reading" files or "embedding" chunks), the amount done and the total."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""
