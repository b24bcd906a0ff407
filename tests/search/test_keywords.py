import math
from collections import Counter
from unittest import mock

import pytest
from driving import ids, write
from rank_bm25 import BM25Okapi

from indexer.catalog import bm25
from indexer.catalog.bm25 import K1, B, KeywordIndex
from indexer.pipeline.repair import open_catalog
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.text.analysis import count_terms
from recall import Recall
from recall.examples import substance

NOTES = {
    "ticket": "Recorded as DEC-0054 last spring",
    "other-ticket": "Recorded as DEC-0055, beside 0054 of another series",
    "function": "Call atomic_write_json before exit",
    "camel": "parseConfig reads the settings",
    "path": "The bug is in src/a.py somewhere",
    "language": "The solver is written in C++",
    "plain-c": "The driver is written in C",
    "version": "Fixed in 2026.4.10",
    "flag": "Never commit with --no-verify",
    "chinese": "明天下午开项目评审会议",
    "mixed": "GitHub备份脚本上传失败",
    "japanese": "データベースの移行は金曜日です",
    "korean": "배포는 회의를 마친 뒤에 합니다",
    "russian": "Блокировки истекают слишком рано",
    "accents": "Le café de Đà Nẵng",
    "question": "We picked Postgres for billing",
}


def store(memory, texts):
    memory.index(write("notes.jsonl", [{"id": name, "text": text} for name, text in texts.items()]))
    return memory


def test_each_kind_of_word_is_found(memory):
    store(memory, NOTES)
    expected = {
        "dec-0054": "ticket",
        "atomic_write_json": "function",
        "atomic write": "function",
        "parse config": "camel",
        "parseconfig": "camel",
        "a.py": "path",
        "C++": "language",
        "2026.4.10": "version",
        "--no-verify": "flag",
        "评审": "chinese",
        "会": "chinese",
        "备份": "mixed",
        "github": "mixed",
        "移行": "japanese",
        "회의": "korean",
        "блокировка": "russian",
        "CAFE da nang": "accents",
        "what database did we pick for billing?": "question",
    }
    assert {query: ids(memory.search(query, mode="keyword"))[0] for query in expected} == expected


@pytest.mark.parametrize(
    "query", ['"', "NEAR(x y)", "x AND NOT y", "*", "'; DROP TABLE memories; --", "%_\\", "\ud83d", "\0"]
)
def test_a_query_is_never_syntax(memory, query):
    store(memory, {"a": "an apple"})
    assert ids(memory.search(query)) == []
    assert ids(memory.search(f"{query} apple")) == ["a"]


@pytest.mark.parametrize("size", [0, 1, 2])
def test_the_smallest_stores(hybrid, size):
    store(hybrid, dict(list({"a": "red apple", "b": "green apple pie"}.items())[:size]))
    for mode in ("hybrid", "keyword", "vector"):
        result = hybrid.search("red apple", mode=mode)
        assert (result.mode, result.degraded, ids(result)) == (mode, None, ["a", "b"][:size])


def test_scores_agree_with_rank_bm25(memory):
    texts = {"a": "lock lock berth", "b": "lock tide feed gate hour", "c": "berth", "d": "tide tide tide", "e": "map"}
    store(memory, texts | {"gone": "lock tide"})
    store(memory, texts)
    reference = BM25Okapi([list(count_terms(text).elements()) for text in texts.values()], k1=K1, b=B)
    holders = Counter(term for counts in reference.doc_freqs for term in counts)
    reference.idf = {term: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}
    scores = sum(substance(term) * reference.get_scores([term]) for term in ("lock", "tide"))
    expected = {name: score for name, score in zip(texts, scores, strict=True) if score}
    hits = memory.search("lock tide", mode="keyword", explain=True).hits
    assert {hit.id: hit.explain["keyword"]["score"] for hit in hits} == pytest.approx(expected, abs=1e-3)


def test_postings_span_blocks(memory):
    records = [
        {"id": str(n), "text": "walrus" if n % 8000 == 7 else "seal", "created": "2026-01-01"} for n in range(17_000)
    ]
    memory.index(write("many.jsonl", records))
    assert sorted(ids(memory.search("walrus"))) == ["16007", "7", "8007"]
    assert len(memory.search("seal", limit=300).hits) == 300


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_merged_blocks_score_the_same_and_let_go_of_what_is_deleted(memory, monkeypatch, is_cut_short):
    def scores(each):
        hits = each.search("lock tide word7 word33", limit=100, explain=True).hits
        return {hit.id: hit.explain["keyword"]["score"] for hit in hits}

    texts = {f"n{n}": f"word{n} {'lock ' * (n % 3)} {'tide' * (n % 2)}" for n in range(50)}
    fewer = {name: text for name, text in texts.items() if name not in ("n1", "n7", "n22", "n49")}
    plain = Recall(memory.path.with_name("plain"), model="none")
    expected = [scores(store(plain, each)) for each in (texts, fewer)]
    for name, value in {"BLOCK_CHUNKS": 4, "GROUP_BLOCKS": 4, "MERGED_TERMS": 3}.items():
        monkeypatch.setattr(bm25, name, value)
    if is_cut_short:
        steps = iter([1, 5, 5, 9])
        monkeypatch.setattr("indexer.pipeline.sync.unmerged_block", lambda _: next(steps, None))
    assert [scores(store(memory, each)) for each in (texts, fewer)] == expected
    catalog = open_catalog(Store(Layout.at(memory.path)), [])
    assert bool(bm25.unmerged_block(catalog)) == is_cut_short
    assert bm25.held_terms(catalog, ["word7", "word8", "word22"]) == ["word8"]


def test_a_word_that_only_another_store_has_stays_unknown_here(memory):
    store(memory, {"a": "an apple"})
    index = KeywordIndex(open_catalog(Store(Layout.at(memory.path)), []))
    assert not index.scores({"walrus": 1.0}, mean_length=2).any()
    assert index.holders(["walrus", "appl"]) == {"appl": 1}


def test_kept_scores_follow_the_store(memory):
    texts = {"a": "lock berth", "b": "lock tide tide", "c": "map"}
    for changed in (texts, texts | {"d": "tide lock"}, {"c": "map", "d": "tide lock"}):
        store(memory, changed)
        for query in ("lock tide", "berth map", "lock tide"):
            warm, cold = (each.search(query, explain=True).hits for each in (memory, Recall(memory.path, model="none")))
            assert [(hit.id, hit.explain["keyword"]) for hit in warm] == [(h.id, h.explain["keyword"]) for h in cold]


def test_a_full_index_lets_go_of_the_term_used_longest_ago_and_scores_the_same(memory):
    store(memory, {"a": "lock berth", "b": "lock tide tide", "c": "map"})
    catalog = open_catalog(Store(Layout.at(memory.path)), [])
    queries = [dict.fromkeys(each.split(), 1.0) for each in ("lock tide", "lock", "map", "lock tide", "berth map lock")]
    expected = [KeywordIndex(catalog).scores(query, mean_length=2).tolist() for query in queries]
    index = KeywordIndex(catalog, capacity=100)  # Room for two rare terms.
    with mock.patch.object(bm25, "read_postings", wraps=bm25.read_postings) as read:
        assert [index.scores(query, mean_length=2).tolist() for query in queries] == expected
    assert [call.args[1] for call in read.call_args_list] == ["lock", "tide", "map", "tide", "berth", "map", "lock"]
