import pytest
from web import serving


@pytest.fixture
def server(memory):
    with serving(memory) as running:
        yield running
