"""What capture makes of whole conversations: corrections, causes, and failures with their fixes."""

import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from driving import files_holding, write
from other_tools import said

from eval.capture import load, measure, picked
from indexer.readers.conversations import Command, FileEdit, Transcript, Turn
from recall import Recall
from recall.capture import statements
from recall.capture.proposals import learn
from recall.stores.workspace import Workspace

SETS = Path(__file__).parents[2] / "datasets" / "capture"
START = datetime(2026, 5, 4, tzinfo=UTC)
MISSING = "ImportError: libcairo.so.2: cannot open shared object file"
CAUSE = "The root cause was that the slim image has no cairo."
CHAT = """User: the thumbnails are broken since the upgrade, why?
Assistant: Let me look at the logs first. I'll run the worker by hand.
Assistant: Thumbnails fail because the new imaging library rejects CMYK files, which the print shop sends.
I added a conversion.
User: no, we use pnpm here, not npm
Assistant: Sorry, fixed.
User: lets go with bucket4j. I prefer the second one. запомни: деплой только по вторникам
"""


def conversation(*events):
    timed = [event._replace(time=START + timedelta(seconds=at)) for at, event in enumerate(events)]
    return Transcript("s1", events=timed)


def fails(command, output=MISSING):
    return Command(command, None, True, output)


def passes(command):
    return Command(command, None, False)


def turn(number, author, text):
    return Turn(f"t{number}", author, text, None, number)


@pytest.mark.parametrize("store", ["memory", "hybrid"])
def test_causes_corrections_decisions_and_requests_are_proposed(request, store):
    proposed = request.getfixturevalue(store).capture(CHAT)
    assert [(each.category, each.text[:20]) for each in proposed] == [
        ("learning", "Thumbnails fail beca"),
        ("preference", "no, we use pnpm here"),
        ("decision", "lets go with bucket4"),
        ("note", "деплой только по вто"),
    ]


@pytest.mark.parametrize("model", ["intfloat/e5-small-v2", "a/model-that-is-not-here"])
def test_another_model_is_not_loaded_and_changes_nothing(memory, tmp_path, model):
    other = Recall(tmp_path / "other" / ".recall", model=model)
    assert [each.text for each in other.capture(CHAT)] == [each.text for each in memory.capture(CHAT)]


def test_a_request_that_was_saved_at_once_is_not_proposed_again(memory):
    assert memory.conversation("s1").remember("Remember that staging runs on port 8443.")
    assert memory.capture("User: Remember that staging runs on port 8443.") == []


def test_a_failure_and_its_fix_are_one_proposal_that_is_told_when_it_recurs(memory, project):
    events = conversation(
        *(fails("make pdf"), passes("cat Dockerfile"), passes("apt-get install libcairo2")),
        *(FileEdit(str(project / "Dockerfile"), None), passes("make pdf"), turn(1, "assistant", CAUSE)),
    )
    failure, _ = learn(Workspace(memory.path, "none"), events)
    assert failure.text == f"{MISSING}\nCause: {CAUSE}\nFix: ran `apt-get install libcairo2`; edited Dockerfile"
    assert (failure.status, failure.files, learn(Workspace(memory.path, "none"), events)) == (
        "proposed",
        ("Dockerfile",),
        [],
    )
    memory.review(accept=failure.id)
    assert memory.capture_failure(MISSING).fix.startswith("ran `apt-get")
    memory.forget(failure.id)
    assert learn(Workspace(memory.path, "none"), events) == []


@pytest.mark.parametrize(
    ("output", "step", "is_its_cause"),
    [
        (MISSING, passes("apt-get install libcairo2"), False),
        ("FAILED test_a.py::test_sum - assert 1 == 2", FileEdit("a.py", None), True),
    ],
)
def test_the_cause_of_the_task_is_not_given_to_a_failure_on_the_way(memory, output, step, is_its_cause):
    finding = turn(1, "assistant", "The root cause was a rounding error in the totals.")
    failure, _ = learn(
        Workspace(memory.path, "none"), conversation(fails("pytest", output), step, passes("pytest"), finding)
    )
    assert (finding.text in failure.text) == is_its_cause


def test_a_fix_in_a_later_turn_is_found_and_its_secrets_are_masked(memory):
    log = "fatal: environment variable DB_PASSWORD is not set"
    events = conversation(fails("make", log), turn(1, "assistant", "It fails."), passes("DB_PASSWORD=hunter2x9Qz make"))
    (failure,) = learn(Workspace(memory.path, "none"), events, after="t1")
    assert "Fix: ran `DB_PASSWORD=[REDACTED" in failure.text
    assert files_holding(".recall", "hunter2x9Qz") == []


@pytest.mark.parametrize(
    "events",
    [
        [fails("make"), passes("pip install cairo")],
        [fails("make"), passes("ls"), passes("make")],
        [fails("pytest", "FAILED test_a.py::test_sum - assert 1 == 2"), FileEdit("a.py", None), passes("pytest")],
        [fails("make"), *(passes(f"touch {name}") for name in "abcde"), passes("make")],
        [fails("cat x", "cat: x: not found"), passes("touch x"), passes("cat x")],
    ],
)
def test_no_fix_is_claimed_without_one_that_can_be_named(memory, events):
    assert learn(Workspace(memory.path, "none"), conversation(*events)) == []


def test_capture_reads_the_commands_of_a_transcript(memory):
    records = []
    for at, (command, output) in enumerate([("make", MISSING), ("apt-get install libcairo2", ""), ("make", "")]):
        use = {"type": "tool_use", "id": f"c{at}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": f"c{at}", "content": output, "is_error": bool(output)}
        records += [said(at, "assistant", [use]), said(at + 10, "user", [result])]
    assert [each.category for each in memory.capture(write("chat.jsonl", records))] == ["failure"]


def test_the_weights_were_fitted_to_these_traits():
    assert tomllib.loads(statements.WEIGHTS.read_text("utf-8"))["traits"] == list(statements.TRAITS)


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(("name", "precision"), [("later.txt", 0.85), ("blind.txt", 0.72)])
def test_quality_on_conversations_left_out_of_the_fit(request, with_model, name, precision):
    labelled, embedder = load(SETS / name), request.getfixturevalue("embedder") if with_model else None
    (right, proposed), (found, marked), _ = measure(labelled, list(picked(labelled, embedder))).values()
    assert right >= precision * proposed
    assert found >= 0.75 * marked


@pytest.mark.parametrize("text", ["Tom and I broke up", "I don't eat meat anymore", "Я переехала в Лиссабон"])
def test_the_end_of_a_state_is_proposed(memory, text):
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "I moved to the next file."}]
    assert [(each.category, each.text) for each in memory.capture(messages)] == [("fact", text)]
