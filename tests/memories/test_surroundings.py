import pytest
from driving import run, run_json, write

from indexer.errors import NotFoundError, UsageError

RUNBOOK = "# Runbook\n\nRead this first.\n\n## Deploy\n\nRun the script.\n\n## Rollback\n\nUndo it.\nTell the team.\n"


@pytest.mark.parametrize(
    ("line", "first", "text"),
    [(7, 5, "## Deploy\n\nRun the script."), (9, 9, "## Rollback"), (12, 9, "## Rollback"), (999, 9, "## Rollback")],
)
def test_a_path_and_line_give_that_section(memory, line, first, text):
    memory.index(write("docs/runbook.md", RUNBOOK))
    found = memory.get(f"docs/runbook.md:{line}")
    assert (found.id, found.line) == ("docs/runbook.md", first)
    assert found.text.startswith(text)
    assert "Read this" not in found.text


@pytest.mark.parametrize(("line", "first"), [(5, 1), (400, 349), (9999, 552)])
def test_a_very_long_section_starts_shortly_before_the_line(memory, line, first):
    lines = ["# Log", "", *(f"Crate {number:04} left the depot on the hour." for number in range(3, 604))]
    memory.index(write("log.md", "\n".join(lines)))
    found = memory.get(f"log.md:{line}")
    assert (found.line, found.text.split("\n")) == (first, lines[first - 1 :])


def test_the_place_of_any_hit_opens(memory, project, monkeypatch):
    memory.index(write("log.jsonl", [{"id": "a", "text": "Otters swim"}, {"id": "b", "text": "Herons wade"}]))
    memory.add("Moles dig")
    write("src/a.py", "")
    monkeypatch.chdir(project / "src")
    for word in ("Otters", "Herons", "Moles"):
        (hit,) = memory.search(word).hits
        assert memory.get(f"{hit.path}:{hit.line}").id == hit.id
    with pytest.raises(NotFoundError):
        memory.get("absent.md:3")


def test_around_gives_the_turns_of_its_own_thread_in_order(memory):
    turns = [{"id": f"t{n}", "text": f"Turn {n}", "thread": "odd" if n % 2 else "even"} for n in range(10)]
    memory.index(write("chat.jsonl", turns))
    found = memory.get("t2", around=2)
    assert ([each.id for each in found.before], [each.id for each in found.after]) == (["t0"], ["t4", "t6"])
    assert [each["text"] for each in run_json("get", "t9", "--around", "1")["before"]] == ["Turn 7"]
    assert "Turn 7" in run("get", "t9", "--around", "1").stdout
    with pytest.raises(UsageError):
        memory.get("t2", around=-1)


def test_an_agent_is_shown_no_private_neighbour(memory):
    first, secret, last = (
        memory.add(text, thread="t", created=f"2026-03-0{day}", sensitivity=sensitivity)
        for day, (text, sensitivity) in enumerate((("One", None), ("Two", "private"), ("Three", None)), 1)
    )
    assert [each.id for each in memory.get(first.id, around=1).after] == [secret.id]
    assert [each.id for each in memory.for_agent().get(first.id, around=1).after] == [last.id]
