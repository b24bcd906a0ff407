"""Runs one command, and writes its time and memory to a file: `stopwatch.py FILE COMMAND...`.

A process inherits the peak memory of whatever started it, even across exec. So this script stands between
the benchmark and the command, and stays small.
"""

import os
import sys
import threading
import time

_POLL_SECONDS = 0.05
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def _anonymous_bytes(pid: int) -> int:
    """Return the resident memory that no file backs, with the children's. Only Linux tells it, and keeps no peak."""
    try:
        with open(f"/proc/{pid}/status", "rb") as status:
            own = next((int(line.split()[1]) * 1024 for line in status if line.startswith(b"RssAnon:")), 0)
        with open(f"/proc/{pid}/task/{pid}/children", "rb") as children:
            return own + sum(_anonymous_bytes(int(child)) for child in children.read().split())
    except OSError:
        return 0


def _main(report: str, *command: str) -> None:
    anonymous = 0

    def watch() -> None:
        nonlocal anonymous
        while True:
            time.sleep(_POLL_SECONDS)
            anonymous = max(anonymous, _anonymous_bytes(pid))

    started = time.perf_counter()
    pid = os.posix_spawn(command[0], command, os.environ)
    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - started
    with open(report, "w", encoding="utf-8") as file:
        print(seconds, usage.ru_maxrss * PEAK_UNIT, anonymous, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    _main(*sys.argv[1:])
