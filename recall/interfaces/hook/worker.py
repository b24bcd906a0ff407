"""The watchdog's child. It answers on its standard output, and fails with one line on its standard error."""

import gc
import json
import os
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import NoReturn

from indexer import native
from indexer.errors import RecallError
from recall.api import Recall, global_store
from recall.hosts.answered import note_answer
from recall.hosts.event import HookEvent
from recall.interfaces.hook.options import parse

# If the work is not done this close to the deadline, it will not be.
_LAST_SECONDS = 0.15
# This long after it, the watchdog that should have ended this process is gone.
_ORPHAN_SECONDS = 1.0


def work(event: HookEvent, ends_at: str, *arguments: str) -> NoReturn:
    gc.disable()  # It lives for seconds, most of them spent on imports.
    # Whatever a library prints must not reach the host.
    wire = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    native.probing = True
    options = parse(arguments)
    memory = Recall(options.store, model=options.model, create=False, background="process")
    memory = memory.for_agent(f"hook/{event.host}/{event.name}")
    if not (options.store or os.environ.get("RECALL_STORE") or memory.exists() or Recall(global_store()).exists()):
        os._exit(0)  # A hook in the user's own settings also runs in projects that have no store.

    def left() -> float:
        return float(ends_at) - time.time()

    def tell(text: str) -> None:
        if text:
            wire.write(json.dumps(text).encode() + b"\n")
            wire.flush()

    # An index that takes longer than the deadline to build would otherwise never be built.
    threading.Timer(left() - _LAST_SECONDS, partial(memory.catch_up, always=True)).start()
    threading.Timer(left() + _ORPHAN_SECONDS, os._exit, [1]).start()
    try:
        from recall.interfaces.hook.hook import Hook

        if options.namespace is not None:
            memory = memory.namespace(options.namespace)
            memory.create()
        Hook(memory, options, event, tell, left).answer()
        note_answer(memory.path if memory.exists() else global_store(), event.host)
        memory.catch_up()
    except Exception as error:
        message = str(error) if isinstance(error, RecallError) else f"{type(error).__name__}: {error}"
        try:
            os.write(2, f"\n{' '.join(message.split())}\n".encode("utf-8", "replace"))
        except OSError:  # The watchdog has left a long save to finish alone.
            from recall.interfaces.hook.main import report

            with suppress(OSError):
                report(options, None, [f"{event.name} failed: {message}"])
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    work(HookEvent(*json.loads(sys.stdin.buffer.read())), *sys.argv[1:])
