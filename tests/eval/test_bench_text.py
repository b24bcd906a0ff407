"""The benchmark's corpus and its stand-in vectors."""

from itertools import islice, product

import numpy as np
import pytest
from bulk import records, sentences
from driving import write

from eval.bench.corpus import LONG_QUERY_WORDS, RARE_TAG, StandIn, Text, lay_out
from eval.bench.filling import add_pieces
from eval.datasets import DataError
from indexer.catalog.bm25 import read_postings
from indexer.catalog.entries import COLUMNS
from indexer.embedding.base import Passage
from indexer.store.layout import Layout
from indexer.store.store import Store
from recall import Recall


@pytest.fixture
def text(tmp_path):
    write(tmp_path / "in" / "note.md", "---\ntitle: x\n---\n\n# Heading\n\n" + " ".join(sentences(600)[300:]))
    write(tmp_path / "in" / "set" / "corpus.jsonl", records(400))
    return Text.read([tmp_path / "in"], passages=20)


def test_it_reads_each_sentence_of_both_formats_once(text):
    assert sorted(text.sentences) == sorted(sentences(600))


def test_pieces_are_distinct_and_a_small_corpus_starts_a_large_one(text):
    pieces = list(text.pieces(5000))
    assert len({piece.text for piece in pieces}) == 5000
    assert pieces[:50] == list(text.pieces(50))
    assert [piece.text for piece in pieces[:20]] == text.passages
    assert sum(RARE_TAG in piece.tags for piece in pieces) == 5


def test_the_vocabulary_grows_more_slowly_than_the_text_but_without_end():
    words = ["".join(letters) for letters in product("abcdefgh", repeat=4)][:300]
    text = Text([f"The usual words stand around {word} here." for word in words], [])
    small, large = (len({word for piece in text.pieces(size) for word in piece.text.split()}) for size in (200, 2000))
    assert 2.5 < large / small < 7


def test_each_piece_becomes_one_chunk(text, project, memory):
    lay_out(text.pieces(60), project / "notes", files=25)
    report = memory.index("notes")
    assert (report.chunks, report.skipped, len(list(project.glob("notes/*/*.md")))) == (60, [], 25)
    assert len(memory.search(text.passages[0], tags=RARE_TAG).hits) == 1


def test_queries_are_real_and_differ(text):
    queries, long = text.queries(50), text.long_queries(5)
    assert len(set(queries)) == 50 and set(queries) <= set(text.sentences)
    assert queries[0] in text.passages[0]
    assert [len(query.split()) for query in set(long)] == [LONG_QUERY_WORDS] * 5


def test_too_little_text_is_refused(tmp_path):
    write(tmp_path / "note.md", "One sentence is not a corpus.")
    with pytest.raises(DataError, match="needs 200"):
        Text.read([tmp_path], 10)


def test_a_stand_in_reuses_real_vectors_and_perturbs_the_rest(embedder, tmp_path):
    passages = [Passage("", each) for each in sentences(2500)[::50]]
    recorder = StandIn(embedder)
    real = recorder.embed_passages(passages[:30]).vectors
    recorder.save(tmp_path / "real.npz")

    stand_in = StandIn(embedder, tmp_path / "real.npz")
    vectors = stand_in.embed_passages(passages).vectors
    assert stand_in.fingerprint == embedder.fingerprint
    assert np.array_equal(vectors[:30], real)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert len(np.unique(vectors[30:], axis=0)) == 20
    assert np.array_equal(stand_in.embed_passages(passages[40:]).vectors, vectors[40:])


def test_a_filled_store_is_what_indexing_would_have_made(embedder, tmp_path, monkeypatch):
    monkeypatch.setattr("indexer.catalog.bm25.BLOCK_CHUNKS", 16)
    monkeypatch.setattr("indexer.catalog.bm25.GROUP_BLOCKS", 2)
    words = ["".join(letters) for letters in product("abcdefgh", repeat=4)][:200]
    text = Text([f"The {word} walks to gate {at % 7} of app_{at % 3}.py." for at, word in enumerate(words)], ["First."])
    recorder = StandIn(embedder)
    recorder.embed_passages([Passage("", each) for each in text.sentences[:5]])
    recorder.save(tmp_path / "real.npz")
    model, pieces = StandIn(embedder, tmp_path / "real.npz"), text.pieces(90)
    lay_out(islice(pieces, 1), tmp_path / "notes", files=1)
    with Recall(tmp_path / ".recall", model=model) as memory:
        memory.index(tmp_path / "notes")
    add_pieces(tmp_path, text, pieces, model)

    columns = f"id, record, file, ref, content_hash, created, hash, line, keywords, {COLUMNS}".replace("text", "c.text")

    def contents():
        catalog = Store(Layout.at(tmp_path / ".recall")).catalogs.open()
        names = dict(catalog.execute("SELECT number, id FROM memories"))
        rows = catalog.execute(f"SELECT {columns} FROM memories JOIN chunks c USING (number)")
        postings = {term: read_postings(catalog, term) for term in catalog.column("SELECT term FROM postings")}
        return (
            set(rows),
            {
                (term, names[chunk], times)
                for term, each in postings.items()
                for chunk, times in zip(*each, strict=True)
            },
            set(catalog.column("SELECT sql FROM sqlite_schema")),
        )

    with Recall(tmp_path / ".recall", model=model) as memory:
        report, filled = memory.index(), contents()
        assert (report.chunks, report.added, report.updated, report.embedded, report.pending) == (90, 0, 0, 0, 0)
        assert memory.reindex().embedded == 0
    assert contents() == filled
