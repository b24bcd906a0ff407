"""ONNX Runtime is held to sentence-transformers, which reads the same files with none of our code."""

import json
import shutil

import numpy as np
import pytest
from driving import write

from indexer.embedding import DEFAULT_MODEL, E5, RERANKER, load_embedder
from indexer.embedding.base import Passage
from indexer.embedding.onnx_backend import Reranker
from indexer.embedding.spec import describe
from indexer.errors import VectorsUnavailableError

MINI = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SENTENCE = "The nightly job copies each order to the archive, and then checks the totals. "
SHORT = ["Amounts are whole cents.", "def parseConfig(path): return {}", "明天下午开项目评审会议", "Блокировка истекла"]


@pytest.mark.parametrize(
    ("name", "query_prefix", "passage_prefix", "length"),
    [(E5, "query: ", "passage: ", 512), (MINI, "", "", 256), (MULTILINGUAL, "", "", 128)],
)
def test_onnx_agrees_with_sentence_transformers(name, query_prefix, passage_prefix, length):
    library = pytest.importorskip("sentence_transformers")
    ours = load_embedder(name, download=True)
    reference = library.SentenceTransformer(str(ours.spec.folder), device="cpu")
    assert ours.max_tokens == reference.max_seq_length == length
    # It nearly fills the model, and ends in something that a shorter limit would lose.
    long = SENTENCE * (length // 24) + "Giraffes and volcanoes, however, belong to quite another story. " * (
        length // 100
    )
    owners, vectors = ours.embed_passages([Passage("", text) for text in [*SHORT, long]])
    assert owners.tolist() == [0, 1, 2, 3, 4]
    expected = reference.encode([passage_prefix + text for text in [*SHORT, long]], normalize_embeddings=True)
    assert (vectors * expected).sum(axis=1).min() > 0.98
    assert (
        ours.embed_queries([SHORT[0]])[0] @ reference.encode(query_prefix + SHORT[0], normalize_embeddings=True) > 0.99
    )


@pytest.mark.parametrize("text", [SENTENCE * 60, "字" * 1500, "a.b(c);" * 400])
def test_windows_fit_the_model_and_hold_all_the_text(embedder, text):
    windows = list(embedder.windows(Passage("Title", text)))
    assert len(windows) > 1
    assert max(len(window.tokens) for window in windows) <= 512
    assert "".join(window.text.removeprefix("Title\n") for window in windows) == text


def test_a_vector_does_not_depend_on_its_batch(embedder):
    together = embedder.embed_passages([Passage("", text) for text in [*SHORT, SENTENCE * 9]]).vectors
    np.testing.assert_allclose(embedder.embed_passages([Passage("", SHORT[0])]).vectors[0], together[0], atol=2e-3)


def test_the_torch_backend_shares_the_vectors_of_a_model_that_onnx_runs(embedder):
    pytest.importorskip("sentence_transformers")
    torch = load_embedder(DEFAULT_MODEL, device="cpu")
    passages = [Passage("Title", text) for text in [SENTENCE * 40, *SHORT]]
    ours, theirs = embedder.embed_passages(passages), torch.embed_passages(passages)
    assert (torch.fingerprint, theirs.owners.tolist()) == (embedder.fingerprint, ours.owners.tolist())
    assert (ours.vectors * theirs.vectors).sum(axis=1).min() > 0.99


@pytest.fixture
def copy(tmp_path, monkeypatch):
    folder = shutil.copytree(describe(MINI, download=True).folder, tmp_path / "model")
    monkeypatch.setattr("indexer.embedding.spec.user_cache_path", lambda name: tmp_path / "cache")
    return folder


def test_a_folder_is_a_model_with_a_fingerprint_of_its_own(copy, tmp_path):
    local, hub = load_embedder(str(copy)), load_embedder(MINI)
    assert local.fingerprint != hub.fingerprint
    assert local.embed_queries(["cents"])[0] @ hub.embed_queries(["cents"])[0] > 0.9999


def test_a_damaged_graph_is_built_again(copy, tmp_path):
    expected = load_embedder(str(copy)).embed_queries(["cents"])[0]
    (weights,) = tmp_path.glob("cache/graphs/*/weights.bin")
    weights.unlink()
    weights.write_bytes(b"cut short")
    assert load_embedder(str(copy)).embed_queries(["cents"])[0] @ expected > 0.9999


def test_a_model_that_onnx_cannot_run_goes_to_sentence_transformers(copy):
    pytest.importorskip("sentence_transformers")
    (copy / "1_Pooling/config.json").write_text(json.dumps({"embedding_dimension": 384, "pooling_mode": "max"}))
    embedder = load_embedder(str(copy))
    assert type(embedder).__name__ == "TorchEmbedder"
    _, (near, far) = embedder.embed_passages([Passage("", "money is counted in cents"), Passage("", "a red fox")])
    assert embedder.embed_queries(["prices"])[0] @ near > embedder.embed_queries(["prices"])[0] @ far


@pytest.mark.parametrize(
    ("name", "message"),
    [("none", "choose one"), ("/no/such/folder", "no model in"), ("nobody/nothing", "not downloaded")],
)
def test_a_model_that_is_not_there_says_so(name, message):
    with pytest.raises(VectorsUnavailableError, match=message):
        load_embedder(name)


def test_damaged_files_are_named(copy):
    (copy / "tokenizer.json").write_text("{")
    with pytest.raises(VectorsUnavailableError, match="fetch it again"):
        load_embedder(str(copy))


def test_the_reranker_agrees_with_sentence_transformers():
    library = pytest.importorskip("sentence_transformers")
    passages = ["Amounts are whole cents.", "The van leaves at noon.", SENTENCE * 60]
    ours = Reranker(download=True).scores("how are amounts stored?", passages)
    reference = library.CrossEncoder(str(describe(RERANKER, download=False).folder), device="cpu")
    np.testing.assert_allclose(
        ours, reference.predict([("how are amounts stored?", each) for each in passages]), atol=0.5
    )


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_a_sharded_model_is_whole_only_with_every_shard(tmp_path, monkeypatch, weights):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / "models--some--model/snapshots/abc"
    write(tmp_path / "models--some--model/refs/main", "abc")
    write(folder / f"{weights}.index.json", json.dumps({"weight_map": {"a": f"1-{weights}", "b": f"2-{weights}"}}))
    for name in ("config.json", "tokenizer.json", f"1-{weights}"):
        write(folder / name, "{}")
    with pytest.raises(VectorsUnavailableError, match="only in part"):
        describe("some/model", download=False)
    write(folder / f"2-{weights}", "")
    assert describe("some/model", download=False).folder == folder
