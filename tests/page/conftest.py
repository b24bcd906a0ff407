"""One server and one browser tab serve a whole module. Each test gives the server a store of its own."""

import os
import shutil
from unittest.mock import patch

import pytest
import web
from playwright.sync_api import expect, sync_playwright

from recall import Recall

# Generous, as the machine may be busy. Nothing here measures time.
PATIENCE_MS = 30_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with patch.dict(os.environ, XDG_DATA_HOME=str(tmp_path_factory.mktemp("user-data"))):
        first = Recall(tmp_path_factory.mktemp("first") / ".recall", model="none")
        first.create()
        with web.serving(first) as running:
            yield running


# For one module only: Playwright keeps an event loop running, which other tests must be free to start.
@pytest.fixture(scope="module")
def tab(server):
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Without one on the path, Playwright uses the one that `make test` has had it install.
        path = next(filter(None, map(shutil.which, names)), None)
        tab = playwright.chromium.launch(executable_path=path, args=[*QUIET, OFFLINE]).new_page(base_url=server.url)
        tab.set_default_timeout(PATIENCE_MS)
        tab.faults = faults = []
        tab.on("request", lambda sent: server.url not in sent.url and faults.append(sent.url))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.accept()))
        tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        tab.goto(f"/#token={server.tokens.owner}")
        tab.wait_for_selector(".frame")
        yield tab


@pytest.fixture
def page(tab, server, memory):
    """The owner's tab. The test fails if a script does, or if anything is asked of another host."""
    server.app.state.memory, server.app.state.has_many_namespaces = memory, False
    tab.faults.clear()
    tab.evaluate("document.getElementById('toast').replaceChildren()")
    yield tab
    assert tab.faults == []
