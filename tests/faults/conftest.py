"""A seeded sample of each kind of fault. `RECALL_FAULTS=long` runs them all, and `RECALL_FAULTS_SEED` varies them."""

import pytest
from tiny_model import tiny_model

pytest.register_assert_rewrite("stocked_store")


@pytest.fixture(autouse=True)
def with_vectors(project, isolated, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", tiny_model())


@pytest.fixture
def figure(request):
    """Records a measured figure, which `pytest -rP` shows."""
    return lambda text: print(f"figure: {request.node.name}: {text}")
