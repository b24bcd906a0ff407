"""The view's files and the search over them, against NumPy on the same vectors."""

from functools import cache

import numpy as np
import pytest

from indexer.catalog.database import Database
from indexer.vectors.segments import is_packed
from indexer.vectors.view import EXACT_ROWS, Nearest, OpenView, VectorView

ROWS, LARGE_ROWS, BATCHES = 6000, EXACT_ROWS * 6 // 5, 12


def unit_vectors(count, width, seed):
    """Like a model's, they share a direction and gather around topics."""
    topics = np.random.default_rng(0).normal(size=(41, width)).astype(np.float32)
    chance = np.random.default_rng(seed)
    vectors = (2 * topics[0] + topics)[chance.integers(1, 41, count)]
    vectors += chance.standard_normal((count, width), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def filled(folder, vectors):
    view = VectorView(Database(None, new=True), folder, "model")
    for rows in np.split(np.arange(len(vectors)), BATCHES):
        view.add([f"h{at}" for at in rows.tolist()], vectors[rows])
        while segment := view.next_to_pack():
            view.pack(segment)
    view.sweep()
    return view


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Return a function that gives, for a width, a view that has grown until it was packed, and its vectors."""

    @cache
    def of_width(width):
        vectors = unit_vectors(LARGE_ROWS, width, 1)
        return filled(tmp_path_factory.mktemp("view"), vectors), vectors

    yield of_width
    of_width.cache_clear()


@pytest.fixture
def packed(tmp_path):
    """A small view of packed files, which a test may change."""
    view = filled(tmp_path, unit_vectors(ROWS, 64, 1))
    for segment in view.segments():
        view.pack(segment)
    view.sweep()
    return view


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
def test_a_large_view_is_small_and_finds_nearly_all_of_the_nearest(large, width):
    (view, vectors), shared = large(width), 0
    for query in unit_vectors(20, width, 2):
        slots, scores = nearest(view, query).best(10)
        expected = np.vecdot(vectors, query)
        np.testing.assert_allclose(scores, expected[slots - 1], atol=2e-3)
        shared += (expected[slots - 1] > np.sort(expected)[-10] - 1e-3).sum()  # Rounding decides near ties.
    assert shared >= 0.97 * 200
    assert sum(file.stat().st_size for file in view.folder.iterdir()) < 0.45 * vectors.nbytes


def test_a_view_that_stays_open_answers_as_a_new_one_does(large):
    view, _ = large(384)
    staying = OpenView(view.folder, view.segments())
    for query in unit_vectors(40, 384, 2):
        np.testing.assert_array_equal(Nearest(staying, query).best(10), nearest(view, query).best(10))


@pytest.mark.parametrize("step", [3, 100, LARGE_ROWS * 2])
def test_a_search_among_some_slots_returns_the_best_of_those(large, step):
    view, vectors = large(384)
    among = np.arange(1, LARGE_ROWS + 1, step)
    slots, _ = nearest(view, vectors[among[-1] - 1]).best(5, among)
    assert (slots[0], len(slots), set(slots) <= set(among)) == (among[-1], min(5, len(among)), True)


def test_removing_packed_vectors_leaves_the_others_as_they_were(packed):
    before = {name: row for names, rows in packed.batches() for name, row in zip(names, rows.tolist(), strict=True)}
    reader = OpenView(packed.folder, packed.segments())
    packed.remove([1, 700, ROWS])
    packed.sweep()
    after = {name: row for names, rows in packed.batches() for name, row in zip(names, rows.tolist(), strict=True)}
    assert after == {name: row for name, row in before.items() if name not in ("h0", "h699", f"h{ROWS - 1}")}
    assert reader.vectors_at(np.array([0])).tolist() == [before["h0"]]  # Its file has gone since it was opened.


@pytest.mark.parametrize("harm", [lambda data: data[:-1], lambda data: bytes(len(data))], ids=["cut", "zeroed"])
def test_a_damaged_packed_file_is_noticed(packed, harm):
    file = next(packed.folder.glob("*.vec8"))
    file.write_bytes(harm(file.read_bytes()))
    assert not packed.is_sound()
