"""Where text can go, and what each place may receive."""

from typing import Literal, NamedTuple

from indexer.errors import UsageError
from indexer.memory import Sensitivity

Destination = Literal["local", "committed", "logs", "external", "cross-project"]


class Policy(NamedTuple):
    admits: tuple[Sensitivity, ...]
    hides_hosts: bool


_POLICIES: dict[Destination, Policy] = {
    "local": Policy(("public", "internal", "private", "secret"), hides_hosts=False),
    "committed": Policy(("public", "internal"), hides_hosts=False),
    "logs": Policy(("public", "internal"), hides_hosts=True),
    "external": Policy(("public",), hides_hosts=True),
    "cross-project": Policy(("public", "internal"), hides_hosts=True),
}


def policy(destination: Destination) -> Policy:
    if destination not in _POLICIES:
        raise UsageError(f"Unknown destination. Use one of: {', '.join(_POLICIES)}.")
    return _POLICIES[destination]
