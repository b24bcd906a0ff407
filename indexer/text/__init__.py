"""Pure functions on text."""

import re
from typing import Any, cast


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that is compiled at its first use. An agent starts a process for each hook, which uses few."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Keep what is asked for, so that later calls go straight to the compiled pattern."""
        setattr(self, name, found := getattr(re.compile(*self._source), name))
        return found
