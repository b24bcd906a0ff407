"""The default model's graph and tokenizer, against sentence-transformers in float32."""

import random
import shutil
from pathlib import Path

import pytest

from indexer.embedding import E5, GRANITE, load_embedder
from indexer.embedding.base import Passage
from indexer.embedding.onnx_backend import open_tokenizer
from indexer.embedding.spec import describe
from indexer.errors import VectorsUnavailableError

SHORT = [
    "ok",
    "Amounts are whole cents.",
    "def parseConfig(path): return {}",
    "明天下午开项目评审会议",
    "Почему мы отказались от Redis?",
    "会議は来週の火曜日です",
    "데이터베이스 백업은 언제 하나요?",
    "ما هو موعد النسخ الاحتياطي؟",
    "Die Überweisung läuft über ein anderes Konto.",
]
ODD = [
    "",
    " ",
    "a <|return|> b  [MASK] c",
    "x<|reserved_200061|>y",
    "🙂👩‍👩‍👧 e\u0301\0\r\n\t",
    "a" * 700,
    "1234567 it's",
    "字" * 300,
]
LICENCE = "You may obtain a copy of the licence, and use the software under its terms, for order number {}. "


@pytest.fixture(scope="module")
def reference(embedder):
    torch, library = map(pytest.importorskip, ("torch", "sentence_transformers"))
    return library.SentenceTransformer(str(embedder.spec.folder), device="cpu", model_kwargs={"dtype": torch.float32})


def test_the_ids_are_those_of_the_models_own_tokenizer(embedder, reference):
    chance, pieces = random.Random(0), [*"".join(SHORT), *ODD[:5], "ing", "tion", "  ", "aa"]
    mixed = ["".join(chance.choices(pieces, k=30)) for _ in range(300)]
    texts = [*SHORT, *ODD, *mixed, "".join(map(chr, range(0x900))), Path(__file__).read_text("utf-8")]
    assert list(map(open_tokenizer(embedder.spec), texts)) == reference.tokenizer(texts)["input_ids"]


def test_the_vectors_are_those_of_sentence_transformers(embedder, reference):
    # The lengths lie on both sides of where the last layers stop needing every token.
    long = ["".join(map(LICENCE.format, range(count))) + "Giraffes belong to another story." for count in (3, 6, 21)]
    texts = [*SHORT, *long, "我们上周决定把数据库迁移到新的服务器上，因为旧的太慢了。" * 12]
    owners, vectors = embedder.embed_passages([Passage("", text) for text in texts])
    assert owners.tolist() == list(range(len(texts)))
    expected = reference.encode(texts, batch_size=4)
    assert (vectors * expected).sum(axis=1).min() > 0.995
    assert embedder.embed_queries([SHORT[3]])[0] @ expected[3] > 0.995


def test_passages_that_run_together_get_the_vectors_that_they_get_alone(embedder):
    passages = [Passage("", text) for text in ("the red van", "a much longer line of text", "the old key", "a new day")]
    alone = [embedder.embed_passages([passage]).vectors[0] for passage in passages]
    assert (embedder.embed_passages(passages).vectors * alone).sum(axis=1).min() > 0.9999


@pytest.mark.parametrize(("name", "fingerprint"), [(GRANITE, "3d6a435158aaf929"), (E5, "b55304ed504f7463")])
def test_stored_vectors_keep_their_fingerprint(name, fingerprint):
    assert describe(name, download=True).fingerprint == fingerprint


@pytest.mark.parametrize("missing", ["tokenizer.json", "1_Pooling/config.json", "model.safetensors"])
def test_a_cache_that_lacks_one_file_counts_as_not_downloaded(embedder, tmp_path, monkeypatch, missing):
    folder = tmp_path.joinpath(*embedder.spec.folder.parts[-3:])
    shutil.copytree(embedder.spec.folder, folder, copy_function=lambda source, target: Path(target).symlink_to(source))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert describe(GRANITE, download=False).folder == folder
    (folder / missing).unlink()
    with pytest.raises(VectorsUnavailableError, match="only in part; `recall index` downloads it"):
        load_embedder(GRANITE)
