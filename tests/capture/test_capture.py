import json
from pathlib import Path

import pytest
from driving import files_holding, ids, run, write

from indexer.errors import UsageError
from recall import Memory
from recall.capture.statements import statements

CHAT = """User: We decided to drop Redis for the queue. Should we keep the cache?
Assistant: I need to read the config first. It turns out the worker ignores SIGTERM.
```
# we decided to comment this
```
User: I prefer small pull requests. We haven't decided on a name. That looks like a key part.
- TODO: rotate the staging certificate
<recalled-memories note="x">We chose Kafka for events.</recalled-memories>
"""


def test_statements():
    assert [each[:2] for each in statements([Memory(id="", text=CHAT)])] == [
        ("decision", "We decided to drop Redis for the queue."),
        ("learning", "It turns out the worker ignores SIGTERM."),
        ("preference", "I prefer small pull requests."),
        ("todo", "TODO: rotate the staging certificate"),
    ]


def test_proposals_wait_outside_git_and_come_once(memory):
    decision, learning, preference, todo = memory.capture(CHAT)
    assert ids(memory.search("Redis")) == files_holding(".recall/memories", "Redis") == []
    assert [each.id for each in memory.review(accept=decision.id, reject=learning.id)] == [preference.id, todo.id]
    assert ids(memory.search("Redis SIGTERM")) == [decision.id]
    assert len(files_holding(".recall/memories", "Redis")) == 1
    memory.edit(preference.id, text="Keep changes short")
    memory.forget(todo.id)
    assert memory.capture(CHAT) == []


def test_secrets_and_private_text_are_not_proposed(memory):
    text = "We agreed that the password is hunter2x9Qz. <private>We chose a quokka.</private> We chose <private>x"
    (proposal,) = memory.capture([text])
    assert "[REDACTED" in proposal.text
    assert files_holding(".recall", "hunter2x9Qz") == files_holding(".recall", "quokka") == []


def test_recalls_own_output_is_not_captured(memory):
    memory.index(write("notes/queue.md", "# Queue\n\nWe decided to drop Redis. We need to delete its keys.\n"))
    saved = memory.add("We agreed to use Postgres. I prefer it for queues.")
    outputs = [
        ["search", "Redis Postgres"],
        ["list"],
        ["get", saved.id],
        ["get", "notes/queue.md"],
        ["context", "Redis"],
    ]
    for command in (*outputs, ["export"], ["search", "Redis", "--json"]):
        assert memory.capture(run(*command, RECALL_MODEL="none").stdout) == [], command


def test_a_transcript_file(memory):
    message = {"role": "user", "content": "From now on answer in French."}
    record = {"type": "user", "uuid": "u1", "sessionId": "s1", "timestamp": "2026-03-01T10:00:00Z", "message": message}
    (proposal,) = memory.capture(write("chat.jsonl", [record]))
    assert (proposal.category, proposal.created.month, proposal.evidence) == ("preference", 3, ("said by user in s1",))
    assert memory.capture(json.dumps(record)) == []


def test_a_rule_needs_approval_of_its_text(memory):
    old = memory.add("Tests are optional")
    rule = memory.add("Run the tests before each commit", "rule", supersedes=old.id)
    assert (rule.status, memory.get(old.id).status) == ("proposed", "active")
    with pytest.raises(UsageError):
        memory.edit(rule.id, status="active")
    memory.edit(rule.id, status="archived")
    assert memory.edit(rule.id, status="active").status == "proposed"
    assert memory.get(old.id).status == "active"
    assert memory.review(accept=rule.id) == []
    assert ids(memory.search("tests")) == [rule.id]
    path = Path(rule.path)
    path.write_text(path.read_text().replace("Run", "Skip"))
    assert [each.id for each in memory.review()] == [rule.id]


def test_a_rule_in_a_source_can_be_approved(memory):
    memory.index(write("rules.jsonl", [{"id": "r", "text": "Never force-push", "category": "rule"}]))
    assert [each.id for each in memory.review()] == ["r"]
    assert memory.review(accept="r") == []
    assert memory.get("r").approved


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("test_errors.py PASSED\nFAILED tests/test_a.py::test_sum - assert 1 == 2\n1 failed in 0.3s", "test"),
        ("--- FAIL: TestSum (0.00s)", "test"),
        ("src/a.ts(3,7): error TS2322: Type 'string' is not assignable", "build"),
        ("error[E0308]: mismatched types", "build"),
        ("src/a.py:3:1: F401 `os` imported but unused", "lint"),
        ("Error: operation timed out after 30000ms", "timeout"),
        ("E   ModuleNotFoundError: No module named 'yaml'", "dependency"),
        ("npm ERR! code ERESOLVE", "dependency"),
        ("Error: read ECONNRESET", "flaky"),
        ("fatal: environment variable DATABASE_URL is not set", "config"),
        ("Killed", "unknown"),
    ],
)
def test_failure_classes(memory, log, kind):
    assert memory.capture_failure(log).kind == kind


def test_a_failure_is_counted_and_its_fix_returned(memory):
    def log(at, line, code=500):
        return f"ok\n2026-05-0{at}T10:0{at}:01Z Error: got {code} at api.js:{line} after {at}.5s"

    assert memory.capture_failure("12 passed, 0 failed\nwarning: unused error type") is None
    first = memory.capture_failure(log(1, 10), stage="test")
    assert (first.kind, first.status, first.fix) == ("test", "proposed", None)
    memory.capture_failure(log(1, 10), cause="A stale mock", fix="Run make mocks")
    again = memory.capture_failure(log(2, 47))
    assert (again.id, again.seen_count, again.cause, again.fix) == (first.id, 2, "A stale mock", "Run make mocks")
    assert ids(memory.search("stale mock")) == [first.id]
    assert memory.capture_failure(log(2, 47, code=404)).id != first.id
    memory.forget(first.id)
    assert memory.capture_failure(log(3, 99)) is None


def test_the_project_has_one_description(memory):
    write(
        "pyproject.toml", '[project]\ndependencies = ["django>=5"]\ndescription = "The next black box"\n[tool.ruff]\n'
    )
    write("src/a.py", "")
    first = memory.capture_project()
    assert first.text == "Languages: Python\nFrameworks: django\nTools: ruff\nLayout: src/"
    assert memory.capture_project().id == first.id
    write("uv.lock", "")
    assert memory.capture_project().supersedes == (first.id,)


def test_a_metric_keeps_its_baseline(memory):
    assert memory.metric("seconds", 10).is_new
    assert [memory.metric("seconds", value).regressed for value in (5, 11, 12, 12.1)] == [False, False, False, True]
    assert not memory.metric("seconds", 13, reset=True).regressed
    assert memory.metric("seconds", 14).baseline == 13
    memory.metric("coverage", 90, higher_is_better=True)
    assert [memory.metric("coverage", value).regressed for value in (99, 72, 71)] == [False, False, True]
    memory.metric("warnings", 0)
    assert (memory.metric("warnings", 1).regressed, len(memory.list())) == (True, 3)
