import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from web import serving

# Generous, as the machine may be busy. Nothing here measures time.
PATIENCE_MS = 60_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def server(memory):
    with serving(memory) as running:
        yield running


# For one module only: Playwright keeps an event loop running, which other tests must be free to start.
@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Without one on the path, Playwright uses the one that `make test` has had it install.
        path = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visitor(browser, server):
    """A browser tab without the token. The test fails if a script does, or if anything is asked of another host."""
    context, faults = browser.new_context(base_url=server.url), []
    context.set_default_timeout(PATIENCE_MS)
    context.route(
        lambda url: not url.startswith(f"{server.url}/"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield tab
    context.close()
    assert faults == []


@pytest.fixture
def page(visitor, server):
    """The owner's tab."""
    visitor.add_init_script(f"localStorage.token = '{server.tokens.owner}'")
    return visitor
