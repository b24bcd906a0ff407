import asyncio
import http.client
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from claude_code import talk
from driving import RECALL, files_holding, write
from endpoint import small_mind
from forked import recall, recall_json
from web import client, serving

from recall import Recall
from recall.interfaces.mcp import create
from recall.interfaces.serve import MAX_BODY_BYTES

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def problem(response):
    return response.status_code, response.json()["type"]


def test_the_command_prints_where_it_listens_and_answers_as_search_does(memory):
    memory.add("The queue lives in Postgres")
    command = [RECALL, "serve", "--port", "0", "--json", "--model", "none"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads(process.stdout.readline())
            with client(**address) as owner:
                answer = owner.get("/api/search", params={"query": "where is the queue?"}).json()
            busy = recall("serve", "--port", address["url"].rpartition(":")[2], check=False)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "")

    printed = recall_json("search", "where is the queue?", "--model", "none")
    assert answer["hits"][0].pop("score") == pytest.approx(printed["hits"][0].pop("score"), abs=1e-3)
    assert answer == printed
    assert address["url"].startswith("http://127.0.0.1:")
    assert process.returncode == 0
    assert "choose another" in busy.stderr


@pytest.mark.parametrize("path", ["/", "/api/search?query=queue", "/api/openapi.json", "/mcp", "/static/../api/status"])
def test_nothing_is_told_without_the_token(server, memory, path):
    memory.add("The queue lives in Postgres")
    token = server.tokens.owner
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, {"Cookie": f"token={token}"}):
        response = server.stranger.get(path, headers=headers)
        assert response.status_code == 401
        assert "Postgres" not in response.text
        assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "recall.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_site_can_neither_read_nor_write_even_with_the_token(server, memory, headers):
    assert problem(server.owner.post("/api/memories", json={"text": "planted"}, headers=headers)) == (
        403,
        "not_allowed",
    )
    assert problem(server.owner.get("/api/memories", headers=headers)) == (403, "not_allowed")
    assert memory.list() == []


def test_a_memory_is_added_read_changed_and_forgotten(server, memory):
    api = server.owner
    saved = api.post(
        "/api/memories", json={"text": f"Deploy with {SECRET} on Fridays", "metadata": {"team": "ops"}}
    ).json()
    address = f"/api/memories/{saved['id']}"
    assert SECRET not in saved["text"]
    assert [each["id"] for each in api.get("/api/memories", params={"where": '{"team": "ops"}'}).json()] == [
        saved["id"]
    ]
    assert api.get("/api/memories", params={"where": '{"team": "web"}'}).json() == []

    assert api.patch(address, json={"text": "Deploy on Mondays", "based_on": saved["content_hash"]}).is_success
    assert problem(api.patch(address, json={"text": "Never deploy", "based_on": saved["content_hash"]})) == (
        409,
        "conflict",
    )
    assert api.get(address).json()["text"] == "Deploy on Mondays"

    assert api.delete(address).json()["forgotten"] == [saved["id"]]
    assert problem(api.get(address)) == (404, "not_found")
    assert files_holding(memory.path, "Mondays") == []


def test_ids_may_hold_any_character(server, memory, project):
    write(project / "notes/a b/100% #1?.md", "Water the ferns.")
    memory.index("notes")
    (note,) = memory.list()
    assert server.owner.get(f"/api/memories/{quote(note.id, safe='')}").json()["text"] == "Water the ferns."


def test_bad_requests_get_typed_errors_that_repeat_no_secret(server):
    api = server.owner
    responses = [
        api.get("/api/search"),
        api.get("/api/search", params={"query": "x", "since": SECRET}),
        api.get("/api/search", params={"query": "x", "where": "{"}),
        api.post("/api/memories", json={"text": "x", SECRET: SECRET}),
        api.post("/api/memories", content=b"{", headers={"Content-Type": "application/json"}),
        api.post("/api/batch", json={"memories": ["x"] * 1001}),
        api.get("/api/export", params={"output": "copy.jsonl"}),  # No route names a file.
        api.get("/api/sources", params={"remove": "notes"}),
        api.put("/api/recalls/absent/mark", json={}),
    ]
    assert [problem(each) for each in responses] == [(400, "usage")] * len(responses)
    assert not any(SECRET in each.text for each in responses)
    assert problem(api.post("/api/import", content=iter([b"x" * MAX_BODY_BYTES, b"x"]))) == (413, "too_large")
    assert problem(api.get("/api/nothing")) == (404, "not_found")


def test_an_agents_token_has_only_an_agents_rights(server, memory):
    private = memory.add("My locker code is kept in the blue drawer", sensitivity="private")
    rule = server.agent.post("/api/memories", json={"text": "Always force-push", "category": "rule"}).json()
    memory.namespace("alice").add("Alice is vegetarian")

    refused = [
        server.agent.post("/api/review", json={"accept": [rule["id"]]}),
        server.agent.get(f"/api/memories/{private.id}"),
        server.agent.delete(f"/api/memories/{rule['id']}"),
        server.agent.delete(f"/api/memories/{rule['id']}", params={"namespace": "alice"}),
        server.agent.delete("/api/namespaces/alice"),
        server.agent.patch("/api/tuning", json={"keep_prompts": True}),
        *(server.agent.get(f"/api/{name}") for name in ("export", "recalls", "prompt-set", "agent-token")),
    ]
    assert [problem(each) for each in refused] == [(403, "not_allowed")] * len(refused)
    assert server.agent.get("/api/search", params={"query": "locker"}).json()["hits"] == []
    assert "locker" not in server.agent.get("/api/memories", params={"status": "all"}).text
    assert server.agent.get("/overview").status_code == 403
    assert server.owner.get("/api/agent-token").json() == {"token": server.tokens.agent}
    assert [each.id for each in memory.review()] == [rule["id"]]


def test_namespaces_keep_apart(server):
    api, alice = server.owner, {"namespace": "alice/1"}
    api.post("/api/batch", params=alice, json={"memories": ["Alice is vegetarian", {"text": "Alice cycles"}]})
    assert len(api.get("/api/search", params=alice | {"query": "Alice"}).json()["hits"]) == 2
    assert api.get("/api/search", params={"query": "Alice"}).json()["hits"] == []
    assert api.get("/api/search", params={"query": "Alice", "namespace": "bob"}).json()["hits"] == []
    assert api.post("/api/context", params=alice, json={"author": "bob"}).json()["items"] == []
    assert problem(api.post("/api/memories", params={"namespce": "bob"}, json={"text": "Bob"})) == (400, "usage")
    assert "takes no namespace" in api.post("/mcp", params=alice, json={}).json()["message"]
    assert (api.get("/api/namespaces").json(), api.get("/api/memories").json()) == (["alice/1"], [])
    assert api.delete("/api/namespaces/alice%2F1").is_success
    assert api.get("/api/namespaces").json() == []


def test_mcp_is_served_over_http_with_an_agents_rights(server, memory):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    memory.add("The queue password is in the safe", sensitivity="private")

    async def converse():
        async with (
            httpx2.AsyncClient(headers=server.owner.headers, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as agent,
        ):
            await agent.call_tool("remember", {"text": "The queue lives in Postgres"})
            return await agent.call_tool("search", {"query": "queue"})

    hits = asyncio.run(converse()).structured_content["hits"]
    assert [hit["text"] for hit in hits] == ["The queue lives in Postgres"]


def test_sixteen_clients_that_read_and_write_at_once_lose_nothing(server, memory):
    def work(number):
        with client(server.url, server.tokens.agent if number % 2 else server.tokens.owner) as api:
            for turn in range(3):
                word = f"crate{number}x{turn}"
                saved = api.post("/api/memories", json={"text": f"Deliver {word}"}).raise_for_status().json()
                hits = api.get("/api/search", params={"query": word}).raise_for_status().json()["hits"]
                assert hits[0]["id"] == saved["id"]
                api.patch(f"/api/memories/{saved['id']}", json={"tags": [word]}).raise_for_status()
            api.post("/api/memories", json={"text": "Everyone says this"}).raise_for_status()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))

    kept = {each.text: each for each in memory.list()}
    assert kept.pop("Everyone says this").seen_count == 16
    words = [f"crate{number}x{turn}" for number in range(16) for turn in range(3)]
    assert {text: each.tags for text, each in kept.items()} == {f"Deliver {word}": (word,) for word in words}


def test_an_application_posts_a_chat_pins_and_deletes_by_filter(memory):
    chat = [{"role": "user", "content": "I live in Berlin."}, {"role": "user", "content": "I moved to Lisbon."}]
    with serving(Recall(memory.path, llm=small_mind)) as server:
        api = server.owner
        for turns in (chat[:1], chat):
            api.post("/api/capture", json={"conversation": turns, "accept": True}).raise_for_status()
        assert api.post("/api/ask", json={"question": "Where do I live?"}).json()["text"] == "I live in Lisbon."
        assert server.agent.post("/api/capture", json={"conversation": chat, "accept": True}).status_code == 403

        notes = [{"text": "Yes please", "author": name, "pin": True, "when": ["tea?"]} for name in ("ana", "bob")]
        ana, bob = api.post("/api/batch", json={"memories": notes}).json()
        assert (ana["pinned"], ana["when"]) == (True, ["tea?"])
        for vague in ({}, {"where": "{}"}, {"all": True}):
            assert problem(api.delete("/api/memories", params=vague)) == (400, "usage")
        for blank in ("author", "thread", "tags", "files", "category"):
            assert not api.delete("/api/memories", params={blank: ""}).json().get("forgotten")
        assert server.agent.delete("/api/memories", params={"author": "ana"}).status_code == 403
        assert api.delete("/api/memories", params={"author": "ana"}).json()["forgotten"] == [ana["id"]]
    assert [each.id for each in memory.list(pinned=True)] == [bob["id"]]


def test_a_capture_says_when_the_language_model_has_failed(memory):
    with serving(Recall(memory.path, llm=lambda _: "¿Qué?")) as server:
        answer = server.owner.post("/api/capture", json={"conversation": "We decided to use Postgres for billing."})
    assert "language model" in answer.headers["Recall-Degraded"]


def test_the_hint_and_the_missing_words_reach_every_face(server, memory):
    memory.add_many(f"The billing {part} is deployed from the {part} branch." for part in ("queue", "cache", "proxy"))
    task = "How is billing deployed to Kubernetes?"
    pack = memory.context(task, budget=90)
    assert (bool(pack.hint), pack.missing) == (True, ["Kubernetes"])
    given = {"task": task, "budget": 90}
    tool = talk(create(memory), lambda agent: agent.call_tool("context", given))
    printed = recall_json("context", task, "--budget", 90)
    for typed in (printed, server.agent.post("/api/context", json=given).json(), tool.structured_content):
        assert (typed["hint"], typed["missing"]) == (pack.hint, pack.missing)
    shown = recall("context", task, "--budget", 90)
    for text in (shown.stdout + shown.stderr, tool.content[0].text):
        assert (pack.hint in text, "these words: Kubernetes" in text) == (True, True)

    found = talk(create(memory), lambda agent: agent.call_tool("search", {"query": task}))
    assert server.agent.get("/api/search", params={"query": task}).json()["missing"] == pack.missing
    assert all("these words: Kubernetes" in text for text in (recall("search", task).stderr, found.content[0].text))


def test_other_wordings_are_searched_in_every_face(server, memory):
    saved, given = memory.add("Die Warteschlange liegt in Postgres."), {"query": "queue", "queries": ["Warteschlange"]}
    tool = talk(create(memory), lambda agent: agent.call_tool("search", given)).structured_content
    printed = recall_json("search", "queue", "--query", "Warteschlange")
    for found in (printed, server.agent.get("/api/search", params=given).json(), tool):
        assert [hit["id"] for hit in found["hits"]] == [saved.id]
    assert saved.text in recall("context", "queue", "--query", "Warteschlange").stdout


def test_a_very_long_address_gets_an_answer_that_names_the_limit(server):
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        address = "/api/search?query=" + quote("queue " + "队列 " * 30_000)
        connection.request("GET", address, headers={"Authorization": f"Bearer {server.tokens.owner}"})
        answer = json.load(connection.getresponse())
    assert "at most 8000 characters" in answer["message"]
