"""Many processes at once, and many writes in a row."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event

from driving import RECALL, write
from forked import Child, recall, recall_json
from stocked_store import LONG, assert_whole, fact, facts, numbers_in, stock
from stores import size_of

from recall import Recall

WRITERS = 8
AMONG = range(3000)


@contextmanager
def mcp_server():
    """Yields a function that calls one of its tools."""
    numbers = count()
    with subprocess.Popen([RECALL, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=next(numbers), method=method, params=params)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return result

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
        send(method="notifications/initialized")
        yield lambda name, **arguments: ask("tools/call", name=name, arguments=arguments)
    assert server.returncode == 0


@contextmanager
def library():
    """Stands in for the server in the short run, as a process that keeps the store open."""
    with Recall() as memory:
        yield lambda name, **arguments: {"remember": memory.add, "search": memory.search}[name](**arguments)


def test_eight_writers_a_reindex_a_server_and_searches_at_once(figure):
    stock()
    each, finished = 25 if LONG else 1, Event()
    acknowledged = list(range(10))

    def add(writer):
        for number in range(100 * writer, 100 * writer + each):
            recall("add", fact(number))
            acknowledged.append(number)

    def search(_):
        result = recall_json("search", "fact", "--limit", 1000)
        found = numbers_in((hit["text"] for hit in result["hits"]), AMONG)
        assert len(found) == len(set(found))
        assert set(found) >= set(range(10))
        assert "damaged" not in str([result["degraded"], result["warnings"]])

    def serve(turn):
        call("remember", text=fact(1000 + turn))
        acknowledged.append(1000 + turn)
        call("search", query="fact")

    def repeat(work):
        turns = 0
        while not (turns and (finished.is_set() or not LONG)):
            work(turns)
            turns += 1
        return turns

    with (mcp_server if LONG else library)() as call, ThreadPoolExecutor(WRITERS + 4) as pool:
        others = [pool.submit(repeat, work) for work in (search, search, serve, lambda _: recall("reindex"))]
        try:
            list(pool.map(add, range(1, WRITERS + 1)))
        finally:
            finished.set()
        searches, more_searches, calls, rebuilds = (other.result() for other in others)
    assert_whole(acknowledged, AMONG)
    figure(f"{WRITERS * each} adds, {calls} by MCP, {searches + more_searches} searches, {rebuilds} reindexes")


def all_at_once(commands):
    for child in [Child(*command) for command in commands]:
        assert child.wait().returncode == 0, child.stderr


def test_the_same_text_from_eight_writers_is_one_memory():
    stock()
    all_at_once([("add", fact(10))] * WRITERS)
    assert_whole(range(11))


def test_eight_first_runs_make_one_store_with_all_their_sources():
    all_at_once([("index", write(f"notes/{number}.md", fact(number))) for number in range(WRITERS)])
    assert_whole(range(WRITERS))


def test_forgets_rebuilds_and_repairs_at_once():
    for _ in range(10 if LONG else 1):
        known = stock()
        shutil.rmtree(".recall/index/vectors")
        forgets = [("forget", known[number], "--yes") for number in (0, 5, 8)]
        all_at_once([*forgets, ("reindex",), ("reindex",), ("index",), ("search", "fact"), ("add", fact(10))])
        assert_whole(set(range(11)) - {0, 5, 8})


def test_single_adds_leave_a_compact_index_and_break_no_reader(figure):
    stock()
    numbers, memory, finished = range(10, 2010 if LONG else 35), Recall(), Event()

    def read():
        while True:
            result = recall_json("search", fact(3))
            assert (result["mode"], result["hits"][0]["id"]) == ("hybrid", "notes/3.md")
            if finished.wait(1):
                return

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            for number in numbers:
                memory.add(fact(number))
        finally:
            finished.set()
        reader.result()
    assert (memory.status().pending, facts(AMONG)) == (0, list(range(numbers.stop)))
    memory.close()
    grown = size_of(".recall/index")
    shutil.rmtree(".recall/index")
    recall("index")
    fresh = size_of(".recall/index")
    assert grown <= 3 * fresh
    figure(f"{len(numbers)} adds: {grown:,} bytes, fresh {fresh:,}, ratio {grown / fresh:.2f}")
