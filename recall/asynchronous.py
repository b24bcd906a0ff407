"""`Recall` for asyncio: the same methods with the same types, each run in a worker thread."""

from __future__ import annotations

import asyncio
import contextvars
import copy
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from recall.api import Recall
from recall.conversations.conversation import Conversation
from recall.results import IndexReport

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")

# Each keeps connections of its own, and the model spreads one call over the cores anyway.
_THREADS = 8


@functools.cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Return threads apart from the loop's own, which long calls must not use up. A fork needs new ones."""
    return ThreadPoolExecutor(_THREADS, "recall")


class _Awaiting(Generic[S]):
    _sync: S
    _running: tuple[set[Future[Any]], ...]
    """The calls under way: this object's, and then those of the objects that it was made from."""

    async def _run(self, work: Callable[[], R]) -> R:
        """Cancelling stops a call that has not begun. One that has begun is left to finish, and so stays whole."""
        future = _workers(os.getpid()).submit(contextvars.copy_context().run, work)
        for calls in self._running:
            calls.add(future)
            future.add_done_callback(calls.discard)
        return await asyncio.wrap_future(future)


def _awaited(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[_Awaiting[S], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Awaiting[S], /, *arguments: P.args, **options: P.kwargs) -> R:
        return await self._run(lambda: method(self._sync, *arguments, **options))

    return call


def _like(method: Callable[Concatenate[S, P], Any]) -> Callable[[Callable[..., R]], Callable[Concatenate[Any, P], R]]:
    """Give a method the parameters and the docstring of the one to which it passes its arguments."""
    return functools.wraps(method)


class AsyncRecall(_Awaiting[Recall]):
    """One store, for an event loop. Every method is awaited but `namespace`, `for_agent` and `watch`."""

    @_like(Recall.__init__)
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._sync, self._running = Recall(*arguments, **options), (set(),)

    @property
    def sync(self) -> Recall:
        """The same store for code that does not await, such as the frameworks' adapters."""
        return self._sync

    @property
    def path(self) -> Path:
        return self._sync.path

    @property
    def name(self) -> str:
        return self._sync.name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Wait for the calls that are under way, cancelled ones too, and then close the store."""
        running = self._running[0].copy()

        def finish() -> None:
            wait(running)  # They were queued before this, so none of them is waiting for its thread.
            self._sync.close()

        await asyncio.shield(self._run(finish))

    async def watch(self, last: IndexReport | None = None) -> AsyncIterator[IndexReport]:
        """Index whenever a source changes, and yield a report of what is new since the `last` one."""
        until, thread = threading.Event(), ThreadPoolExecutor(1, "recall-watch")
        try:
            reports = await self._run(lambda: self._sync.watch(last, until=until))
            while report := await asyncio.wrap_future(thread.submit(lambda: next(reports, None))):
                yield report
        finally:
            until.set()
            thread.shutdown(wait=False)

    @_like(Recall.namespace)
    def namespace(self, name: str) -> AsyncRecall:
        return self._view(self._sync.namespace(name))

    @_like(Recall.for_agent)
    def for_agent(self, via: str = "agent") -> AsyncRecall:
        return self._view(self._sync.for_agent(via))

    def _view(self, memory: Recall) -> Self:
        view = copy.copy(self)
        vars(view).update(_sync=memory, _running=(set(), *self._running))
        return view

    @_like(Recall.conversation)
    async def conversation(self, *arguments: Any, **options: Any) -> AsyncConversation:
        return AsyncConversation(await self._run(lambda: self._sync.conversation(*arguments, **options)), self._running)

    # A line for each method, as type checkers cannot follow a loop.
    add = _awaited(Recall.add)
    add_many = _awaited(Recall.add_many)
    ask = _awaited(Recall.ask)
    backup = _awaited(Recall.backup)
    capture = _awaited(Recall.capture)
    capture_failure = _awaited(Recall.capture_failure)
    capture_project = _awaited(Recall.capture_project)
    catch_up = _awaited(Recall.catch_up)
    consolidate = _awaited(Recall.consolidate)
    context = _awaited(Recall.context)
    create = _awaited(Recall.create)
    doctor = _awaited(Recall.doctor)
    drop_namespace = _awaited(Recall.drop_namespace)
    edit = _awaited(Recall.edit)
    estimate = _awaited(Recall.estimate)
    exists = _awaited(Recall.exists)
    export = _awaited(Recall.export)
    forget = _awaited(Recall.forget)
    get = _awaited(Recall.get)
    grant = _awaited(Recall.grant)
    import_ = _awaited(Recall.import_)
    index = _awaited(Recall.index)
    init = _awaited(Recall.init)
    list = _awaited(Recall.list)
    mark = _awaited(Recall.mark)
    metric = _awaited(Recall.metric)
    namespaces = _awaited(Recall.namespaces)
    projects = _awaited(Recall.projects)
    prompt_set = _awaited(Recall.prompt_set)
    recalls = _awaited(Recall.recalls)
    redact = _awaited(Recall.redact)
    reindex = _awaited(Recall.reindex)
    remask = _awaited(Recall.remask)
    restore = _awaited(Recall.restore)
    review = _awaited(Recall.review)
    search = _awaited(Recall.search)
    sources = _awaited(Recall.sources)
    status = _awaited(Recall.status)
    timeline = _awaited(Recall.timeline)
    times_told = _awaited(Recall.times_told)
    tuning = _awaited(Recall.tuning)
    warm = _awaited(Recall.warm)


class AsyncConversation(_Awaiting[Conversation]):
    """What `AsyncRecall.conversation` returns."""

    def __init__(self, conversation: Conversation, running: tuple[set[Future[Any]], ...]) -> None:
        self._sync, self._running = conversation, running

    @property
    def notices(self) -> list[str]:
        return self._sync.notices

    about_failure = _awaited(Conversation.about_failure)
    about_files = _awaited(Conversation.about_files)
    before = _awaited(Conversation.before)
    context = _awaited(Conversation.context)
    end = _awaited(Conversation.end)
    heard = _awaited(Conversation.heard)
    is_compacted = _awaited(Conversation.is_compacted)
    offer = _awaited(Conversation.offer)
    remember = _awaited(Conversation.remember)
    reset = _awaited(Conversation.reset)
    save = _awaited(Conversation.save)
