import pytest
from stores import commit_all, git


@pytest.fixture
def committed(memory):
    """An empty store that is committed on the branch `main` of the working directory."""
    commit_all()
    git("branch", "-M", "main")
    return memory
