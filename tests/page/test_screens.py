"""Each screen, in a real browser."""

import json
import re

from driving import files_holding, write
from playwright.sync_api import expect

from recall.interfaces.page import screen

RUNBOOK = """# Release runbook

See the [restore steps](restore.md) and [[Restore]].

## Rolling back

Run `make rollback` to undo a release.
"""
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


def rows(page):
    return page.locator("[data-row]")


def click(page, name, within=None):
    scope = within or page
    scope.get_by_role("button", name=name, exact=True).or_(scope.get_by_role("link", name=name, exact=True)).click()


def settled(page, news):
    expect(page.locator("#toast")).to_contain_text(news)


def test_the_link_unlocks_the_page_and_leaves_no_token_in_the_address(visitor, server):
    visitor.goto("/inbox")
    expect(visitor.get_by_role("heading", name="This memory is locked")).to_be_visible()
    visitor.get_by_label("Link or token").fill(f"{server.url}/#token={server.tokens.owner}")
    click(visitor, "Unlock")
    expect(visitor.get_by_text("Nothing waits for you")).to_be_visible()

    visitor.evaluate("localStorage.clear()")
    visitor.goto(f"/#token={server.tokens.owner}")
    expect(visitor.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert (visitor.url, visitor.context.cookies()) == (f"{server.url}/", [])
    visitor.keyboard.press("Escape")
    for key, hint in ("2", "Nothing has been learned yet"), ("4", "No agent has asked"), ("5", "The curve starts"):
        visitor.keyboard.press(key)
        expect(visitor.get_by_text(hint)).to_be_visible()


def test_search_follows_typing_explains_itself_and_leads_to_the_passage(page, memory, project):
    write(
        project / "notes/release.md",
        RUNBOOK + "\nAnnounce it in the channel. " * 30 + "\n\n## Freeze\n\nNobody ships during Harvest.",
    )
    write(project / "notes/restore.md", "# Restore\n\nFetch the latest backup.")
    memory.index("notes")
    memory.add("Harvest is the busiest time", "fact")

    page.goto("/")
    page.get_by_role("searchbox").press_sequentially("harvest")
    expect(page.locator("mark")).to_have_text(["Harvest", "Harvest"])
    page.get_by_label("Category").select_option("note")
    expect(rows(page)).to_have_count(1)
    page.reload()
    expect(rows(page)).to_have_count(1)
    page.get_by_text("Why?").click()
    expect(page.get_by_text("number 1 by its words")).to_be_visible()

    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Release runbook")
    expect(page.locator("#here")).to_be_in_viewport()
    click(page, "restore steps")
    expect(page.locator("aside")).to_contain_text("Backlinks")
    page.go_back()
    click(page, "Restore", page.locator("article"))
    expect(page.locator(".prose")).to_have_text("Fetch the latest backup.")


def test_the_agents_view_shows_the_pack_and_logs_nothing(page, memory):
    memory.add("The staging database listens on port 6544", "fact")
    page.goto("/?q=which port does the staging database listen on?")
    page.get_by_label("Agent’s view").check()
    page.get_by_text("The exact text").click()
    shown = page.locator("pre").inner_text()
    assert memory.recalls() == []
    assert "6544" in shown
    assert shown == memory.context("which port does the staging database listen on?", budget=1000).text


def test_a_memory_is_added_edited_superseded_and_forgotten(page, memory):
    page.goto("/new")
    page.get_by_role("textbox").first.fill("Orders close on **Sunday**")
    page.get_by_label("Tags").fill("orders, cut-off")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".prose strong")).to_have_text("Sunday")
    (first,) = memory.list()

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
    click(page, "Archive")
    click(page, "Restore")
    click(page, "Supersede")
    page.get_by_role("textbox").first.fill("Orders close on Monday")
    click(page, "Save")
    expect(page.locator(".related")).to_contain_text("Orders close on Sunday")
    assert memory.get(first.id).status == "superseded"

    click(page, "Forget…")
    click(page, "Cancel")
    assert len(memory.list()) == 1
    click(page, "Forget…")
    click(page, "Forget")
    settled(page, "Forgotten")
    assert files_holding(memory.path, "Monday") == []


def test_an_edit_that_is_refused_keeps_what_was_typed(page, memory):
    saved = memory.add("Orders close on Sunday")
    page.goto(f"/edit?id={saved.id}")
    page.get_by_role("textbox").first.fill("Orders close on Monday")
    memory.edit(saved.id, text="Orders close on Friday")
    click(page, "Save")
    settled(page, "was changed while you were editing it")
    expect(page.get_by_role("textbox").first).to_have_value("Orders close on Monday")


def test_the_timeline_pages_and_filters_by_day_category_and_source(page, memory, project):
    write(project / "log.jsonl", [{"text": f"Delivery {n} left", "created": "2026-03-02"} for n in range(55)])
    memory.index("log.jsonl")
    memory.add("We sell no meat", "decision", "2026-02-01")

    page.goto("/timeline")
    expect(page.locator(".lead")).to_have_text("Monday, 2 Mar 2026 55 memories")
    click(page, "Older")
    expect(rows(page)).to_have_count(6)
    for choice in (
        page.locator(".facets a", has_text="Told to Recall"),
        page.locator(".facets a", has_text="decision"),
        page.locator(".chart svg a").first,
    ):
        page.goto("/timeline")
        choice.click()
        expect(rows(page)).to_have_text([re.compile("We sell no meat")])


def test_the_inbox_settles_things_one_by_one_and_in_bulk(page, memory):
    rule = memory.add("Always run the linter", "rule")
    memory.add_many({"text": text, "propose": True} for text in ("Use tabs", "Ship on Fridays", "Keep logs short"))
    old = memory.add("The cache TTL is 60 seconds", "decision", "2026-01-01")
    for text in ("The cache TTL is 300 seconds", "The van leaves the depot at 6", "The van leaves the depot at 14"):
        memory.add(text, "decision")

    page.goto("/inbox")
    expect(page.locator("#contradictions [data-row]")).to_have_count(2)
    page.keyboard.press("j")
    page.keyboard.press("a")
    settled(page, "Approved")
    page.keyboard.press("r")
    settled(page, "Rejected")
    page.get_by_label("Select all proposals").check()
    click(page, "Accept", page.locator(".bulk"))
    settled(page, "Accepted (2)")
    click(page, "Keep this one", page.locator(".pair > div", has_text="300"))
    settled(page, "Archived")
    click(page, "Keep both", page.locator(".pair"))
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    assert memory.get(rule.id).approved
    assert {each.text for each in memory.list(status="archived")} == {"Use tabs", old.text}
    assert len(memory.list()) == 6


def test_recalls_are_marked_and_saved_as_a_prompt_set(page, memory):
    memory.add("The staging database listens on port 6544", "fact")
    memory.add("Sign off each commit, or the bot blocks the merge", "preference")
    page.goto("/recalls")
    click(page, "Keep prompts")
    settled(page, "Prompts are kept")
    chat = memory.for_agent("claude-code").conversation("one")
    chat.context("which port does the staging database listen on?")
    chat.context("upload my changes to the remote repository")

    page.reload()
    expect(rows(page).last).to_contain_text("port 6544")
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
    page.goto("/")
    page.get_by_label("Namespace").select_option("alice")
    click(page, "Alice is vegetarian")
    click(page, "Pin")
    settled(page, "Pinned")
    assert memory.namespace("alice").list()[0].pinned

    monkeypatch.setattr(screen, "MOST_IN_MENU", 0)
    page.goto("/")
    page.get_by_label("Namespace").fill("alice")
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text("Alice is vegetarian")


def test_hostile_notes_stay_text_on_every_screen_of_a_narrow_window(page, memory, project):
    markup = "\"'><img src=x onerror=alert(10)>canary"
    write(project / "notes/'><img src=x onerror=alert(11)>.md", HOSTILE)
    memory.index("notes")
    (note,) = memory.list()
    own = memory.add(HOSTILE + "w" * 300, markup, title=markup, tags=[markup], metadata={"note": markup}, pin=True)
    memory.add(f"{HOSTILE} again", "rule", author=markup)
    memory.for_agent(markup).context(f"canary {markup}")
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
        page.goto(address)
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
    page.goto("/")
    assert is_dark()
    click(page, "Switch between light and dark")
    page.reload()
    assert not is_dark()
