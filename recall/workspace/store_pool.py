"""Keeps stores open between calls: each for one thread of one process, and only so many namespaces."""

import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakSet

from indexer.store.layout import Layout

T = TypeVar("T")

MOST_NAMESPACES = 32
"""An open namespace holds about five files, and macOS allows a process 256."""


class _Held(Generic[T]):
    """What one thread has open, which no other takes from it in the middle of a call."""

    def __init__(self) -> None:
        self.stores: dict[Layout, T] = {}


class _Process(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.local = threading.local()
        self.threads: WeakSet[_Held[T]] = WeakSet()
        self.recent: OrderedDict[tuple[int, Layout], T] = OrderedDict()
        """The namespaces that were used last, by thread."""


class StorePool(Generic[T]):
    """A store closes when the pool lets go of it and the last call that uses it has returned."""

    def __init__(self) -> None:
        # Neither a connection nor a lock may cross a fork, and a child must not close its parent's.
        self._processes: defaultdict[int, _Process[T]] = defaultdict(_Process)

    def get(self, layout: Layout, open_store: Callable[[], T]) -> T:
        """Return this thread's open store. Of the namespaces, a thread holds on to its latest only."""
        process, held = self._processes[os.getpid()], self.held()
        if (found := held.get(layout)) is not None:
            return found
        key = (threading.get_ident(), layout)
        found = process.recent.get(key) or open_store()
        released = []  # They close on return, outside the lock.
        with process.lock:
            if layout.owner:
                released += [held.pop(other) for other in list(held) if other.owner]
                process.recent[key] = found
                process.recent.move_to_end(key)
                if len(process.recent) > MOST_NAMESPACES:
                    released.append(process.recent.popitem(last=False)[1])
            held[layout] = found
        return found

    def held(self) -> dict[Layout, T]:
        """Return the stores that this thread holds."""
        process = self._processes[os.getpid()]
        if not hasattr(process.local, "held"):
            process.local.held = _Held()
            with process.lock:
                process.threads.add(process.local.held)
        stores: dict[Layout, T] = process.local.held.stores
        return stores

    def release(self, is_meant: Callable[[Layout], bool]) -> None:
        """Let go of some stores, in every thread."""
        process = self._processes[os.getpid()]
        with process.lock:
            released = [process.recent.pop(key) for key in list(process.recent) if is_meant(key[1])]
            for held in process.threads:
                released += [held.stores.pop(layout) for layout in list(held.stores) if is_meant(layout)]
