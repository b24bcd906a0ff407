import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.analysis import count_terms, matches, words


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The booking was picked", {"book", "pick"}),
        ("She bought CAFÉS in Bjørnø", {"buy", "cafe", "bjorno"}),
        ("cafe\u0301 ＡＢＣ", {"cafe", "abc"}),
        ("DEC-0054", {"dec-0054", "dec", "0054"}),
        ("atomic_write_json", {"atomic_write_json", "atom", "write", "json"}),
        ("parseConfig", {"parseconfig", "pars", "config"}),
        ("src/a.py", {"src/a.py", "src", "a.py", "py"}),
        ("src\\a.py", {"src/a.py", "src", "a.py", "py"}),
        ("C++ and C#, not C", {"c++", "c#", "c"}),
        ("--no-verify", {"no-verify", "verifi"}),
        ("Maria’s don't", {"maria"}),
        ("GitHub备份", {"github", "git", "hub", "备份", "备", "份"}),
        ("ёлки и блокировками", {"елк", "блокировк"}),
        ("हिन्दी", {"हिन्दी"}),
        ('" * ( ) : ^ -', set()),
    ],
)
def test_terms(text, terms):
    assert set(count_terms(text)) == terms


def test_an_identifier_is_one_word_with_parts():
    (word,) = words("pkg.write_json")
    assert word.whole == ("pkg.write_json",)
    assert "write_json" in word.parts


def test_matches_are_spans_of_the_original_text():
    text = "Cafés open; 项目评审"
    spans = matches(text, frozenset(count_terms("cafe 评审")))
    assert [text[start:end] for start, end in spans] == ["Cafés", "评", "审"]


@given(st.text())
def test_any_text_gives_terms_without_spaces(text):
    assert all(term and " " not in term for term in count_terms(text))
    assert all(0 <= start < end <= len(text) for start, end in matches(text, frozenset(count_terms(text))))


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_path_for_ascii_agrees_with_the_general_one(text):
    assert words(text) == words(text + " é")[:-1]
