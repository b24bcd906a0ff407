"""Which model a store uses, and what `doctor` says about it."""

import pytest

from indexer.embedding import E5, GRANITE, load_embedder
from recall import Recall

CHANGE = "run `recall index --model granite-embedding-97m-multilingual-r2`"


@pytest.fixture
def old(project):
    """A store with e5's vectors."""
    load_embedder(E5, download=True)
    memory = Recall(project / ".recall", model=E5)
    memory.index()
    return memory


def advice(memory):
    return [(each.level, each.remedy) for each in memory.doctor() if each.check == "model" and each.remedy]


def test_a_new_store_names_the_multilingual_model(project, memory):
    assert GRANITE in (project / ".recall/config.toml").read_text()


@pytest.mark.parametrize("config", [f'format = 1\nmodel = "{E5}"\n', "format = 1\n"])
def test_a_store_with_e5s_vectors_keeps_them(project, old, config):
    old.add("Amounts are whole cents.")
    (project / ".recall/config.toml").write_text(config)
    memory = Recall()
    result = memory.search("how is money stored?")
    assert (memory.status().model, result.mode, result.pending, memory.index().embedded) == (E5, "hybrid", 0, 0)


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("Amounts are whole cents.", "ok"),
        ("明天下午开项目评审会议", "warning"),
        ("Die Überweisung läuft über ein anderes Konto.", "warning"),
    ],
)
def test_doctor_names_the_command_that_leaves_e5(old, text, level):
    old.add(text)
    assert advice(Recall()) == [(level, CHANGE)]


def test_the_advised_command_changes_the_model(old, embedder):
    old.add("明天下午开项目评审会议")
    Recall(model=CHANGE.strip("`").split()[-1]).index()
    memory = Recall()
    result = memory.search("when is the review meeting?")
    assert (memory.status().model, result.mode, len(result.hits), advice(memory)) == (GRANITE, "hybrid", 1, [])
