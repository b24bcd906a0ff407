"""Each screen, in a real browser."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

from driving import files_holding, run, write
from endpoint import Server, completion
from playwright.sync_api import expect

from indexer.store.layout import Layout
from recall import Recall
from recall.api import global_store
from recall.context.log import log_answer
from recall.interfaces.page import routes

RUNBOOK = """# Release runbook

See the [restore steps](restore.md) and [[Restore]].

## Rolling back

Run `make rollback` to undo a release.
"""
LATER = "\n\n## In summer\n\nTurn it off.\n\nClose the valve."
HOSTILE = """# <img src=x onerror=alert(1)> canary </title><script>alert(2)</script>

canary <script>alert(3)</script> <iframe src="/api/export"></iframe> <style>body { display: none }</style>
![canary](https://site.example/pixel.png) [a](javascript:alert(4)) [b](//site.example) [c](data:text/html,x)
[d](https://site.example/" onclick="alert(5)) [[" onmouseover="alert(6)|e]] {{ 7 * 191 }} \u202ereversed
<button data-calls='[{"method": "DELETE", "url": "/api/namespaces/x"}]' data-key="j">f</button>

| canary | <svg onload=alert(7)> |
|--:|:-:|
| <link rel="stylesheet" href="https://site.example/a.css"> | <private>the heron code</private> |

```"><script>alert(8)</script>
</code></pre><script>alert(9)</script>
```
"""


def visit(page, address):
    """Go to an address as the browser's own Back and Forward do, which loads no scripts again."""
    page.evaluate(
        """address => {
          document.getElementById("page").dataset.left = "";
          history.pushState(null, "", address);
          dispatchEvent(new PopStateEvent("popstate"));
        }""",
        address,
    )
    page.wait_for_selector("#page:not([data-left])", state="attached")


def rows(page):
    return page.locator("[data-row]")


def click(page, name, within=None):
    scope = within or page
    scope.get_by_role("button", name=name, exact=True).or_(scope.get_by_role("link", name=name, exact=True)).click()


def settled(page, news):
    expect(page.locator("#toast")).to_contain_text(news)


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def test_the_link_unlocks_the_page_and_an_old_one_says_that_it_is_old(page, server):
    page.evaluate("localStorage.clear()")
    visit(page, "/inbox")
    page.get_by_label("Link or token").fill(f"{server.url}/#token=from-an-earlier-run")
    click(page, "Unlock")
    settled(page, "That link does not open this page")
    visit(page, "/inbox")
    page.get_by_label("Link or token").fill(f"{server.url}/#token={server.tokens.owner}")
    click(page, "Unlock")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    visit(page, "/#token=from-an-earlier-run")
    settled(page, "That link does not open this page")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert (page.url, page.context.cookies()) == (f"{server.url}/", [])
    keys(page, "Escape")
    for key, hint in ("2", "Nothing has been learned yet"), ("4", "No agent has asked"), ("5", "Each rule is listed"):
        keys(page, key)
        expect(page.get_by_text(hint)).to_be_visible()


def test_search_follows_typing_explains_itself_and_leads_to_the_passage(page, memory, project):
    write(
        project / "notes/release.md",
        RUNBOOK + "\nAnnounce it in the channel. " * 30 + "\n\n## Freeze\n\nNobody ships during Harvest.",
    )
    write(project / "notes/restore.md", "# Restore\n\nFetch the latest backup.")
    memory.index("notes")
    memory.add("Harvest is the busiest time", "fact")

    visit(page, "/")
    page.get_by_role("searchbox").press_sequentially("harvest")
    expect(page.locator("mark")).to_have_text(["Harvest", "Harvest"])
    page.get_by_text("Why?").first.click()
    explained, why = memory.search("harvest", explain=True).hits[0].explain, page.locator(".why > div").first
    expect(why.locator("b")).to_contain_text(explained["above the next"].rstrip("."), ignore_case=True)
    expect(why).to_contain_text(explained["why"][0])
    expect(why).not_to_contain_text(re.compile(r"rrf|bm25|[+-]\d\.\d"))
    page.get_by_label("Category").select_option("note")
    expect(rows(page)).to_have_count(1)
    visit(page, page.url)
    expect(rows(page)).to_have_count(1)

    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Release runbook")
    expect(page.locator("#here")).to_be_in_viewport()
    click(page, "restore steps")
    expect(page.locator("aside")).to_contain_text("Backlinks")
    page.go_back()
    click(page, "Restore", page.locator("article"))
    expect(page.locator(".prose")).to_have_text("Fetch the latest backup.")


def test_a_hit_opens_at_its_own_line_and_names_its_file(page, memory, project):
    steps = [f"{n}. Check gauge number {n} and write its reading in the book" for n in range(1, 61)]
    steps[39] = "40. Bleed the radiator"
    write(project / "notes/boiler.md", "---\nid: boiler\n---\n# Boiler\n\n" + "\n".join(steps) + LATER)
    memory.index("notes")
    memory.add("The radiator key hangs by the door")

    visit(page, "/?q=bleed radiator")
    expect(page.locator(".facts .path")).to_have_text([re.compile("notes/boiler.md")])
    rows(page).filter(has_text="boiler.md").get_by_role("link").click()
    expect(page.locator("#here")).to_have_text("Bleed the radiator")
    expect(page.locator("#here")).to_be_in_viewport()
    expect(page.locator("aside .path")).to_have_text("notes/boiler.md:45")

    visit(page, "/memory?id=notes/boiler.md:70&q=valve")  # As a pack names a section.
    expect(page.locator("#here")).to_have_text("Close the valve.")
    click(page, "Pin")
    settled(page, "Pinned")


def test_a_hit_in_a_document_names_its_part_and_opens_there(page, memory, project):
    for name in ("lease.pdf", "plan.pptx", "stock.xlsx"):
        memory.index(shutil.copy(Path(__file__).parents[1] / "readers/documents" / name, project))
    for words, part in ("Pears", "(sheet Cold store)"), ("Monday", "(slide 1)"), ("three months", "(page 2)"):
        visit(page, f"/?q={words}")
        rows(page).first.get_by_text(part).click()
        expect(page.locator("article > h1")).to_contain_text(part)
        expect(page.locator(".prose")).to_contain_text(words)
    expect(page.locator("aside .path")).to_have_text("lease.pdf")
    click(page, "Orchard lease (page 1)")
    expect(page.locator("article > h1")).to_contain_text("(page 1)")


def test_only_enter_asks_and_the_sources_open(page, memory, monkeypatch, request):
    memory.add("The lease is up on 30 June")
    visit(page, "/?view=ask")
    page.get_by_role("searchbox").fill("when is the lease up?")
    keys(page, "Enter")
    expect(page.locator("#results")).to_contain_text("RECALL_LLM_URL")

    model = Server()
    request.addfinalizer(model.server_close)
    request.addfinalizer(model.shutdown)
    model.script = [completion({"queries": []}), completion({"answer": "In June.", "sources": [1], "known": True})]
    monkeypatch.setenv("RECALL_LLM_URL", model.url)
    monkeypatch.setenv("RECALL_LLM_MODEL", "scripted")
    visit(page, page.url)
    assert model.requests == []
    keys(page, "Enter")
    expect(page.locator(".answer")).to_have_text("In June.")
    rows(page).get_by_role("link").click()
    expect(page.locator(".prose")).to_have_text("The lease is up on 30 June")
    page.go_back()
    expect(page.locator(".answer")).to_have_text("In June.")
    assert len(model.requests) == 2


def hook(project, event, **more):
    """Run the real hook for a conversation's first event, and return what it tells the agent."""
    sent = {"hook_event_name": event, "session_id": event + str(more), "cwd": str(project), **more}
    command = [sys.executable, "-m", "recall", "hook", "--host", "claude-code", "--model", "none", "--deadline", "60"]
    answer = subprocess.run(command, input=json.dumps(sent), capture_output=True, text=True, check=True).stdout
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


def test_the_agents_view_and_the_log_show_just_what_the_real_hook_tells(page, memory, project):
    write(project / "CLAUDE.md", "# Staging\n\nThe staging database has a port of its own, which the host has read.")
    memory.index("CLAUDE.md")
    memory.review(accept=memory.add("Always run the linter", "rule").id)
    saved = memory.add("The staging database listens on port 6544", "fact")
    memory.add("The invoices are sent on the first of the month", "fact")
    memory.tuning(keep_prompts=True)  # Otherwise the log leaves out a prompt's words that no memory has.

    told = {}
    for prompt in ("", "which port does the staging database listen on?", "who approves the invoices of suppliers?"):
        visit(page, f"/?view=pack&q={prompt}")
        shown = "".join(page.locator(".verbatim pre").all_text_contents())
        assert len(memory.recalls()) == len(told)
        told[prompt] = hook(project, "UserPromptSubmit", prompt=prompt) if prompt else hook(project, "SessionStart")
        assert shown == told[prompt]

    memory.edit(saved.id, text="The staging database listens on port 7000")
    visit(page, "/recalls")
    assert page.locator(".verbatim pre").all_text_contents() == [text for text in told.values() if text][::-1]
    expect(rows(page).nth(1)).to_contain_text(re.compile(r"claude-code\s*UserPromptSubmit"))
    expect(rows(page).nth(1).locator("a.passage", has_text="port 6544")).to_be_visible()
    memory.for_agent("mcp").search("invoices")
    visit(page, "/recalls")
    expect(rows(page).first.locator("a.passage")).to_contain_text("first of the month")


def test_a_memory_is_added_edited_superseded_and_forgotten(page, memory):
    visit(page, "/new")
    page.get_by_role("textbox").first.fill("Orders close on **Sunday**")
    page.get_by_label("Tags").fill("orders, on call")
    page.get_by_label("Valid until").fill(str(datetime.now().astimezone().date()))
    click(page, "Timeline")
    click(page, "New memory")
    expect(page.get_by_label("Tags")).to_have_value("orders, on call")
    page.get_by_label("Tags").press("Control+Enter")
    expect(page.locator(".prose strong")).to_have_text("Sunday")
    (first,) = memory.list()
    click(page, "on call")
    click(page, "Orders close on Sunday")
    expect(page.locator("aside")).to_contain_text("Valid until")

    page.keyboard.press("e")
    page.get_by_label("Category").fill("decision")
    memory.edit(first.id, tags=["orders"])
    click(page, "Save")
    expect(page.locator(".toolbar")).to_contain_text("decision")
    assert memory.get(first.id).tags == ("orders",)

    for key, news, state in (
        ("p", "Pinned", (True, "active")),
        ("a", "Archived", (True, "archived")),
        ("z", "Undone", (True, "active")),
    ):
        page.keyboard.press(key)
        settled(page, news)
        assert (memory.get(first.id).pinned, memory.get(first.id).status) == state
    click(page, "Supersede")
    page.get_by_role("textbox").first.fill("Orders close on Monday")
    click(page, "Save")
    expect(page.locator(".related")).to_contain_text("Orders close on Sunday")
    assert memory.get(first.id).status == "superseded"

    visit(page, f"/memory?id={first.id}")
    click(page, "Restore")
    click(page, "Undo")
    click(page, "See what replaced it")
    expect(page.locator(".prose")).to_have_text("Orders close on Monday")
    click(page, "Forget…")
    click(page, "Cancel")
    assert len(memory.list()) == 1
    click(page, "Forget…")
    click(page, "Forget")
    settled(page, "Forgotten")
    assert files_holding(memory.path, "Monday") == []


def test_an_edit_that_is_refused_keeps_what_was_typed(page, memory):
    saved = memory.add("Orders close on Sunday")
    visit(page, f"/edit?id={saved.id}")
    page.get_by_role("textbox").first.fill("Orders close on Monday")
    memory.edit(saved.id, text="Orders close on Friday")
    click(page, "Save")
    settled(page, "was changed while you were editing it")
    expect(page.get_by_role("textbox").first).to_have_value("Orders close on Monday")
    click(page, "Cancel")
    click(page, "Undo")
    expect(page.get_by_role("textbox").first).to_have_value("Orders close on Monday")
    click(page, "Cancel")
    settled(page, "Discarded")


def test_forgetting_and_indexing_show_what_the_server_warns_of(page, memory, project):
    write(project / "notes/door.md", "# Door\n\nRemember, the side door sticks in wet weather, so push it.")
    write(project / "old plans/plan.md", "# Plan\n\nPaint the hall.")
    memory.index("notes", "old plans")
    saved = memory.add("The side door sticks in wet weather")
    visit(page, f"/memory?id={saved.id}")
    click(page, "Forget…")
    click(page, "Forget")
    settled(page, "Its words are still in")
    page.locator("#toast a").click()
    expect(page.locator(".prose")).to_contain_text("so push it")

    (project / "old plans").rename(project / "moved")
    visit(page, "/overview")
    click(page, "Index now")
    settled(page, "recall sources --remove")
    remedy = page.locator("#health code", has_text="recall sources --remove")
    expect(remedy).to_be_in_viewport()
    run(*shlex.split(remedy.inner_text())[1:], RECALL_MODEL="none")
    assert [each.path for each in memory.sources().sources] == ["notes"]


def test_a_rules_cues_and_patterns_are_shown_edited_and_approved_with_it(page, memory):
    rule = memory.add("Never force-push once review has started", "rule", commands=["git push *--force*"])
    visit(page, "/inbox")
    expect(rows(page)).to_contain_text("git push *--force*")
    click(page, "Approve")
    settled(page, "Approved")
    memory.context("may I force-push during review?")

    visit(page, f"/edit?id={rule.id}")
    page.get_by_label("Requests that").fill("tidy the history, then update the PR\nsquash these")
    page.get_by_label("Files that").fill("src/generated/**")
    click(page, "Save")
    expect(page.locator(".triggers .badge")).to_have_text(
        ["tidy the history, then update the PR", "squash these", "git push *--force*", "src/generated/**"]
    )
    expect(page.locator(".history")).to_contain_text("Told to agents 1 time")
    expect(page.locator("article .notice")).to_contain_text("waits for your decision")


def test_a_global_rule_is_approved_and_a_global_memory_superseded(page):
    everywhere = Recall(global_store(), model="none")
    rule, old = everywhere.add("Write dates in ISO form", "rule"), everywhere.add("My editor is Vim")
    visit(page, "/inbox")
    click(page, "Approve")
    settled(page, "Approved")
    assert everywhere.get(rule.id).approved

    visit(page, f"/supersede?id={old.id}")
    page.get_by_role("textbox").first.fill("My editor is Helix")
    click(page, "Save")
    settled(page, "Saved")
    assert {each.text for each in everywhere.list()} == {rule.text, "My editor is Helix"}


def test_the_timeline_pages_and_filters_by_day_category_and_source(page, memory, project):
    write(project / "log.jsonl", [{"text": f"Delivery {n} left", "created": "2026-03-02"} for n in range(55)])
    memory.index("log.jsonl")
    memory.add("We sell no meat", "decision", "2026-02-01")

    visit(page, "/timeline")
    expect(page.locator(".lead")).to_have_text("Monday, 2 Mar 2026 55 memories")
    click(page, "Older")
    expect(rows(page)).to_have_count(6)
    for choice in (
        page.locator(".facets a", has_text="Told to Recall"),
        page.locator(".facets a", has_text="decision"),
        page.locator(".chart svg a").first,
    ):
        visit(page, "/timeline")
        choice.click()
        expect(rows(page)).to_have_text([re.compile("We sell no meat")])
    visit(page, "/timeline")
    page.get_by_label("Go to a day").fill("2026-02-01")
    expect(rows(page)).to_have_text([re.compile("We sell no meat")])

    visit(page, "/?category=note")
    click(page, "Show more")
    expect(rows(page)).to_have_count(30)


def test_the_inbox_settles_things_one_by_one_and_in_bulk(page, memory):
    rule = memory.add("Always run the linter", "rule")
    memory.add_many({"text": text, "propose": True} for text in ("Use tabs", "Ship on Fridays", "Keep logs short"))
    old = memory.add("The cache TTL is 60 seconds", "decision", "2026-01-01")
    for text in ("The cache TTL is 300 seconds", "The van leaves the depot at 6", "The van leaves the depot at 14"):
        memory.add(text, "decision")

    visit(page, "/inbox")
    expect(page.locator("#contradictions [data-row]")).to_have_count(2)
    keys(page, "j", "a")
    settled(page, "Approved")
    keys(page, "a", "j", "r")  # The second "a" finds no row that the user has moved to.
    settled(page, "Rejected")
    page.get_by_label("Select all proposals").check()
    click(page, "Accept", page.locator(".bulk"))
    settled(page, "Accepted (2)")
    click(page, "Keep this one", page.locator(".pair > div", has_text="300"))
    settled(page, "The other is hidden")
    click(page, "Keep both", page.locator(".pair"))
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    assert memory.get(rule.id).approved
    assert [each.text for each in memory.list(status="archived")] == ["Use tabs"]
    assert memory.get(old.id).status == "superseded"
    assert len(memory.list()) == 6


def test_memories_that_the_code_no_longer_bears_out_are_confirmed_or_corrected(page, memory, project):
    files = [write(project / f"src/{name}.py", "LIMIT = 3\n") for name in ("retry", "fees")]
    retry, _ = memory.add_many(["Retries are set in src/retry.py", "Late fees are worked out in src/fees.py"])
    memory.edit(retry.id, confirm=True)
    for file in files:
        file.unlink()

    visit(page, "/inbox")
    expect(rows(page).filter(has_text="Retries")).to_contain_text("src/retry.py is gone")
    click(page, "Still true", rows(page).filter(has_text="Retries"))
    expect(rows(page)).to_have_count(1)
    click(page, "Correct")
    page.get_by_role("textbox").first.fill("There are no late fees")
    click(page, "Save")
    settled(page, "Saved")
    visit(page, "/inbox")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()


def test_a_double_click_settles_one_row_and_can_be_undone(page, memory):
    first, second = memory.add_many({"text": text, "propose": True} for text in ("Use tabs", "Ship on Fridays"))
    visit(page, "/inbox")
    rows(page).first.get_by_role("button", name="Reject").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(rows(page)).to_have_count(1)
    click(page, "Undo")
    settled(page, "Undone")
    assert {each.id for each in memory.review()} == {first.id, second.id}


def test_a_proposal_shows_what_it_would_hide_or_contradict(page, memory):
    old = memory.add("Orders close on Sunday")
    memory.add("The cache TTL is 60 seconds", "decision")
    memory.add("We take orders until Monday", supersedes=old.id, propose=True)
    memory.add("The cache TTL is 300 seconds", "decision", propose=True)
    visit(page, "/inbox")
    expect(rows(page).filter(has_text="Monday")).to_contain_text("Accepting it hides Orders close on Sunday")
    expect(rows(page).filter(has_text="300")).to_contain_text("It may contradict The cache TTL is 60 seconds")
    click(page, "Accept", rows(page).filter(has_text="300"))
    expect(page.locator("#contradictions [data-row]")).to_have_count(1)


def test_quick_marks_all_count_and_can_be_removed_once_the_log_is_cleared(page, memory):
    doomed, _ = memory.add("Paint the hall"), memory.add("The staging database listens on port 6544")
    for number in range(3):
        memory.context(f"which port does the staging database listen on? {number}")
    visit(page, "/recalls")
    keys(page, "j", "u", "j", "o", "j")
    rows(page).last.get_by_role("button", name="Noise").dblclick()
    expect(page.locator("[aria-pressed=true]")).to_have_text(["Useful", "Noise", "Noise"])

    memory.forget(doomed.id)
    visit(page, "/recalls")
    click(page, "Remove the mark…", rows(page).first)
    click(page, "Remove the mark")
    expect(rows(page)).to_have_count(2)
    assert sum(memory.tuning().marks.values()) == 2


def test_recalls_explain_silence_and_are_saved_as_a_prompt_set(page, memory):
    memory.add("The staging database listens on port 6544", "fact")
    memory.add("Sign off each commit, or the bot blocks the merge", "preference")
    visit(page, "/recalls")
    click(page, "Keep prompts")
    settled(page, "Prompts are kept")
    chat = memory.for_agent("claude-code").conversation("one")
    for _ in range(2):
        chat.context("which port does the staging database listen on?")
    log_answer(Layout.at(memory.path), "hook/codex/UserPromptSubmit", why="timeout")
    chat.context("upload my changes to the remote repository")

    visit(page, "/recalls")
    expect(rows(page)).to_contain_text(["no memory was likely", "ran out of time", "had been told all", "6544"])
    click(page, "Useful", rows(page).last)
    settled(page, "Marked as useful")
    click(page, "Missing…", rows(page).first)
    page.get_by_role("searchbox").fill("sign off")
    click(page, "This one")
    expect(rows(page).first).to_contain_text("Wanted")
    with page.expect_download() as download:
        click(page, "Save as a prompt set")
    assert [json.loads(line)["phrases"] for line in download.value.path().read_text().splitlines()] == [
        ["The staging database listens on port 6544"],
        ["Sign off each commit, or the bot blocks the merge"],
    ]

    click(page, "Overview")
    expect(page.locator("#most")).to_contain_text("port 6544")
    expect(page.locator("#never")).to_contain_text("Sign off")
    expect(page.locator("#health")).to_contain_text("only keywords are used")
    expect(page.locator("#indexing")).to_contain_text("2 passages")


def test_a_namespace_is_chosen_and_kept_from_screen_to_screen(page, memory, monkeypatch):
    memory.namespace("alice").add("Alice is vegetarian")
    visit(page, "/")
    page.get_by_label("Namespace").select_option("alice")
    click(page, "Alice is vegetarian")
    click(page, "Pin")
    settled(page, "Pinned")
    assert memory.namespace("alice").list()[0].pinned

    monkeypatch.setattr(routes, "MOST_IN_MENU", 0)
    visit(page, "/")
    page.get_by_label("Namespace").fill("alice")
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text("Alice is vegetarian")


def test_hostile_notes_stay_text_on_every_screen_of_a_narrow_window(page, memory, project, request):
    markup = "\"'><img src=x onerror=alert(10)>canary"
    write(project / "notes/'><img src=x onerror=alert(11)>.md", HOSTILE)
    memory.index("notes")
    (note,) = memory.list()
    own = memory.add(HOSTILE + "w" * 300, markup, title=markup, tags=[markup], metadata={"note": markup}, pin=True)
    memory.add(f"{HOSTILE} again", "rule", author=markup, when=markup, commands=markup)
    memory.for_agent(markup).context(f"canary {markup}")
    request.addfinalizer(partial(page.set_viewport_size, page.viewport_size))
    page.set_viewport_size({"width": 360, "height": 700})

    screens = [
        "/?q=canary",
        "/?q=canary&view=pack",
        "/timeline",
        "/inbox",
        "/recalls",
        "/overview",
        f"/edit?id={own.id}",
    ]
    for address in (*screens, f"/memory?id={own.id}", f"/memory?id={note.id}&q=canary"):
        visit(page, address)
        expect(page.locator("main")).to_contain_text("canary")
        assert (
            page.locator("main :is(script, iframe, img, style, link, [onclick], [onmouseover], [onload])").count() == 0
        )
        assert not re.search("heron|1337", page.content())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
    expect(page.locator(".prose")).to_contain_text("<script>alert(3)</script>")
    links = page.locator(".prose a[href]").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert all(link.startswith(("/memory?id=", "https://")) for link in links)


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    page.emulate_media(color_scheme="dark")
    visit(page, "/")
    assert is_dark()
    click(page, "Switch between light and dark")
    page.reload()
    page.wait_for_selector(".frame")
    assert not is_dark()
