"""Kingfisher, an independent scanner. Only its offline `Scanner` is used, never its validator."""

from collections.abc import Callable


def kingfisher() -> Callable[[str], list[str]] | None:
    """A function that lists the secrets in a text, or None if Kingfisher is not installed."""
    try:
        from kingfisher_sdk import Scanner
    except ImportError:
        return None
    scanner = Scanner()
    return lambda text: [finding.secret for finding in scanner.scan(text)]
