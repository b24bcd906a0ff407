"""The view's files and the search over them, against NumPy on the same vectors."""

import numpy as np
import pytest

from indexer.catalog.database import Database
from indexer.vectors import view as views
from indexer.vectors.segments import is_packed
from indexer.vectors.view import Nearest, OpenView

ROWS, BATCH = 6000, 500


def unit_vectors(count, width, seed):
    """Like a model's, they share a direction and gather around topics."""
    topics = np.random.default_rng(0).normal(size=(41, width))
    chance = np.random.default_rng(seed)
    vectors = 2 * topics[0] + topics[chance.integers(1, 41, count)] + chance.normal(size=(count, width))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def filled(folder, vectors):
    view = views.VectorView(Database(None, new=True), folder, "model")
    for start in range(0, len(vectors), BATCH):
        view.add([f"h{at}" for at in range(start, start + BATCH)], vectors[start : start + BATCH])
        while segment := view.next_to_pack():
            view.pack(segment)
    view.sweep()
    return view


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(views, "EXACT_ROWS", 2000)
    monkeypatch.setattr(views, "_MAX_SEGMENT_ROWS", 1100)
    monkeypatch.setattr("indexer.vectors.view._SHORTLIST", 250)


def nearest(view, query):
    return Nearest(OpenView(view.folder, view.segments()), query)


def test_a_view_of_moderate_size_is_searched_exactly(tmp_path):
    vectors, (query,) = unit_vectors(ROWS, 64, 1), unit_vectors(1, 64, 2)
    view, expected = filled(tmp_path, vectors), np.vecdot(vectors, query)
    slots, scores = nearest(view, query).best(50)
    assert (slots - 1).tolist() == np.argsort(-expected)[:50].tolist()
    np.testing.assert_allclose(scores, expected[slots - 1], atol=1e-6)
    assert not any(map(is_packed, view.segments()))


@pytest.mark.parametrize("width", [384, 300])
def test_a_large_view_is_small_and_finds_nearly_all_of_the_nearest(tmp_path, small_limits, width):
    vectors = unit_vectors(ROWS, width, 1)
    view, shared = filled(tmp_path, vectors), 0
    for query in unit_vectors(20, width, 2):
        slots, scores = nearest(view, query).best(10)
        expected = np.vecdot(vectors, query)
        np.testing.assert_allclose(scores, expected[slots - 1], atol=2e-3)
        shared += (expected[slots - 1] > np.sort(expected)[-10] - 1e-3).sum()  # Rounding decides near ties.
    assert shared >= 0.97 * 200
    assert sum(file.stat().st_size for file in view.folder.iterdir()) < 0.45 * vectors.nbytes


def test_a_view_that_stays_open_answers_as_a_new_one_does(tmp_path, small_limits):
    view = filled(tmp_path, unit_vectors(ROWS, 384, 1))
    staying = OpenView(view.folder, view.segments())
    for query in unit_vectors(40, 384, 2):
        np.testing.assert_array_equal(Nearest(staying, query).best(10), nearest(view, query).best(10))


@pytest.mark.parametrize("step", [3, 100, ROWS * 2])
def test_a_search_among_some_slots_returns_the_best_of_those(tmp_path, small_limits, step):
    vectors = unit_vectors(ROWS, 384, 1)
    among = np.arange(1, ROWS + 1, step)
    slots, _ = nearest(filled(tmp_path, vectors), vectors[among[-1] - 1]).best(5, among)
    assert (slots[0], len(slots), set(slots) <= set(among)) == (among[-1], min(5, len(among)), True)


def test_removing_packed_vectors_leaves_the_others_as_they_were(tmp_path, small_limits):
    view = filled(tmp_path, unit_vectors(ROWS, 64, 1))
    before = {name: row for names, rows in view.batches() for name, row in zip(names, rows.tolist(), strict=True)}
    reader = OpenView(view.folder, view.segments())
    view.remove([1, 700, ROWS])
    view.sweep()
    after = {name: row for names, rows in view.batches() for name, row in zip(names, rows.tolist(), strict=True)}
    assert after == {name: row for name, row in before.items() if name not in ("h0", "h699", f"h{ROWS - 1}")}
    assert reader.vectors_at(np.array([0])).tolist() == [before["h0"]]  # Its file has gone since it was opened.


@pytest.mark.parametrize("harm", [lambda data: data[:-1], lambda data: bytes(len(data))], ids=["cut", "zeroed"])
def test_a_damaged_packed_file_is_noticed(tmp_path, small_limits, harm):
    view = filled(tmp_path, unit_vectors(ROWS, 64, 1))
    file = next(view.folder.glob("*.vec8"))
    file.write_bytes(harm(file.read_bytes()))
    assert not view.is_sound()
