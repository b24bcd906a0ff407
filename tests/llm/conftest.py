import pytest
from endpoint import Server


@pytest.fixture
def server(monkeypatch):
    """A scripted server on loopback, named as the user's language model."""
    with Server() as running:
        monkeypatch.setenv("RECALL_LLM_URL", running.url)
        monkeypatch.setenv("RECALL_LLM_MODEL", "small")
        yield running
        running.shutdown()
