"""Every test has a project and a user's data folder of its own. Only the models' caches are shared."""

import os

import pytest

from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.spec import describe
from recall import Recall


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user-data")))
    monkeypatch.setenv("RECALL_BACKGROUND", "0")
    for name in ("RECALL_STORE", "RECALL_MODEL", "RECALL_SHOW_PRIVATE", "RECALL_DEBUG", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith(("RECALL_LLM_", "RECALL_EMBED_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session", autouse=True)
def default_model():
    """Only `index` downloads it, and no test should depend on another having done so."""
    describe(DEFAULT_MODEL, download=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder that is the working directory."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def embedder():
    """The real default model."""
    return load_embedder(DEFAULT_MODEL, download=True)


@pytest.fixture
def memory(project):
    """An empty store without a model."""
    store = Recall(project / ".recall", model="none")
    store.index()
    return store


@pytest.fixture
def hybrid(project, embedder):
    """An empty store with the real model and a real LanceDB."""
    store = Recall(project / ".recall", model=embedder)
    store.index()
    return store
