"""`AsyncRecall`: it mirrors `Recall`, leaves the loop free, and survives cancellation."""

import asyncio
import inspect
import threading

import pytest
from driving import write

from recall import AsyncRecall, Recall, RecallError
from recall.asynchronous import AsyncConversation
from recall.conversations.conversation import Conversation


@pytest.fixture
def awaited(memory):
    return AsyncRecall(memory.path, model="none")


@pytest.mark.parametrize(("plain", "mirror"), [(Recall, AsyncRecall), (Conversation, AsyncConversation)])
def test_it_has_every_method_with_its_signature(plain, mirror):
    methods = {name for name, _ in inspect.getmembers(plain, inspect.isfunction) if not name.startswith("_")}
    methods.discard("head_start")  # It forks, which an event loop's threads rule out.
    assert methods - set(dir(mirror)) == set()
    for name in methods - {"watch"}:
        assert inspect.signature(getattr(mirror, name)) == inspect.signature(getattr(plain, name))
        assert inspect.iscoroutinefunction(getattr(mirror, name)) == (name not in ("namespace", "for_agent"))


async def test_many_users_are_served_at_once(awaited):
    async def chat(name):
        user = awaited.namespace(name)
        await user.add(f"My name is {name}")
        return [hit.text for hit in (await user.search("name")).hits]

    async with awaited:
        assert await asyncio.gather(*map(chat, "abcdefghij")) == [[f"My name is {name}"] for name in "abcdefghij"]
        assert await awaited.namespaces() == list("abcdefghij")
        with pytest.raises(RecallError, match="an agent cannot"):
            await awaited.for_agent().export()


async def test_a_cancelled_write_stays_whole_and_close_waits_for_it(awaited):
    begun, go_on = threading.Event(), threading.Event()

    def turns():
        begun.set()
        assert go_on.wait(60), "the loop did not run meanwhile"
        yield from ("first", "second")

    alice = awaited.namespace("alice")
    writing = asyncio.create_task(alice.add_many(turns()))
    await asyncio.to_thread(begun.wait)
    writing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await writing
    assert await alice.list() == []
    closing = asyncio.create_task(awaited.close())
    assert not (await asyncio.wait([closing], timeout=0.1))[0]
    go_on.set()
    await closing
    assert [each.text for each in alice.sync.list()] == ["second", "first"]


async def test_a_conversation_is_awaited_too(awaited):
    await awaited.add("Amounts are whole cents", pin=True)
    chat = await awaited.for_agent().conversation("chat-1")
    assert [len((await chat.context()).items) for _ in range(2)] == [1, 0]


async def test_watching_reports_a_change_and_ends_when_it_is_cancelled(awaited):
    await awaited.index(write("notes/a.md", "One").parent)
    write("notes/b.md", "Two")
    reports = awaited.watch()
    assert (await anext(reports)).added == 1
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(reports), 0.1)
    for thread in [thread for thread in threading.enumerate() if thread.name.startswith("recall-watch")]:
        await asyncio.to_thread(thread.join, 30)
        assert not thread.is_alive()
