"""Each change that the page makes is undone exactly, or not at all."""

import pytest
from driving import write

from recall import Recall


@pytest.fixture
def post(server, memory):
    server.app.state.memory = memory
    return lambda operation, **body: server.owner.post(f"/api/page/{operation}?click={memory.path}", json=body)


def state(memory):
    return {each.id: memory.get(each.id) for each in memory.list(status="all")}


def test_every_kind_of_change_is_undone_for_good(post, memory, project):
    write(project / "door.md", "# Door\n\nThe side door sticks.")
    memory.index("door.md")
    old = memory.add("Orders close on Sunday", key="cut-off", pin=True)
    new = memory.add("Orders close on Monday", key="cut-off", propose=True)
    rule, waiting = (memory.add(f"Never push to {name}", "rule", commands=f"git push *{name}") for name in "ab")
    memory.review(accept=rule.id)
    before = state(memory)

    for operation, body in (
        ("review", {"accept": [new.id, waiting.id]}),
        ("review", {"reject": [new.id, waiting.id]}),
        ("edit", {"id": rule.id, "text": "Push anywhere", "commands": []}),
        ("edit", {"id": old.id, "sensitivity": "private", "pin": False, "confirm": True}),
        ("edit", {"id": "door.md", "status": "archived"}),
        ("add", {"text": "The side door is mended", "supersedes": ["door.md"]}),
    ):
        post(operation, **body).raise_for_status()
        assert state(memory) != before
        post("undo").raise_for_status()
        assert state(memory) == before, body
    memory.reindex()
    assert state(Recall(memory.path, model="none")) == before


def test_undoing_never_takes_back_what_came_later(post, memory, server):
    saved = memory.add("Orders close on Sunday")
    post("edit", id=saved.id, text="Orders close on Monday")
    memory.edit(saved.id, text="Orders close on Friday")
    assert "has changed since" in post("undo").json()["message"]
    assert post("undo").status_code == 404
    assert server.agent.post("/api/page/edit?click=1", json={"id": saved.id, "text": "Never"}).status_code == 403
    assert memory.get(saved.id).text == "Orders close on Friday"
