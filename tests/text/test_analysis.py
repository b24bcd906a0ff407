import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.analysis import count_terms, guess_language, matches, stems, words


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The booking was picked", {"book", "pick"}),
        ("She bought CAFÉS in Bjørnø", {"buy", "cafe", "bjorno"}),
        ("cafe\u0301 ＡＢＣ", {"cafe", "abc"}),
        ("DEC-0054", {"dec0054", "dec", "0054"}),
        ("atomic_write_json", {"atomicwritejson", "writejson", "atom", "write", "json"}),
        ("parseConfig", {"parseconfig", "pars", "config"}),
        ("src/a.py", {"src/a.py", "src", "a.py", "py"}),
        ("src\\a.py", {"src/a.py", "src", "a.py", "py"}),
        ("C++ and C#, not C", {"c++", "c#", "c"}),
        ("--no-verify", {"noverifi", "verifi"}),
        ("Maria’s don't", {"maria"}),
        ("GitHub备份", {"github", "git", "hub", "备份", "备", "份"}),
        ("ёлки и блокировками", {"елк", "блокировк"}),
        ("বাংলা", {"বাংলা"}),
        ("it is who IT and WHO say", {"it", "who", "say"}),
        ("WHO IS THE OWNER", {"owner"}),
        ("l’équipe", {"equip"}),
        ("12,500.50", {"12500.50", "12", "500.50", "500", "50"}),
        ("1,2 and 3,4567", {"1", "2", "3", "4567"}),
        ("Ask [REDACTED:email] or [REDACTED:email-80305c9bb1bb]", {"ask"}),
        ("the die was cast in the war", {"die", "cast", "war"}),
        ("Die Häuser und der Hof", {"hauser", "hof", "~german:haus", "~german:hof"}),
        ('" * ( ) : ^ -', set()),
    ],
)
def test_terms(text, terms):
    assert set(count_terms(text)) == terms


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("الكِتَابُ", "الكتاب"),
        ("الكتـــاب", "كتاب"),
        ("שָׁלוֹם", "שלום"),
        ("συναντήσεις", "συνάντηση"),
        ("लड़कियों", "लड़की"),
        ("12,500", "12500"),
        ("12500", "12,500"),
        ("1.250.000", "1250000"),
        ("12\u202f500", "12500"),
        ("ports 80,443", "443"),
        ("IT-Abteilung", "IT"),
        ("lib-2.3.1.tar.gz", "v2.3.1"),
        ("release/v2.3.1", "2.3.1"),
        ("APP_MAX_RETRIES", "maxRetries"),
        ("config.max_retries", "--max-retries"),
        ("DEC-0054", "#0054"),
    ],
)
def test_a_word_is_found_in_another_form(written, typed):
    (word,) = words(typed)
    assert word.whole[0] in count_terms(written)


@pytest.mark.parametrize(
    ("language", "passage", "typed"),
    [
        ("german", "Wir haben die Rechnungen an den Kunden geschickt.", "Rechnung"),
        ("french", "Nous avons vendu les chevaux de la ferme.", "cheval"),
        ("spanish", "Las reuniones con el cliente son los martes.", "reunión"),
        ("portuguese", "Não compramos os bilhetes para o Porto.", "comprar"),
        ("italian", "Abbiamo pagato le fatture del fornitore.", "fattura"),
        ("dutch", "De vergaderingen zijn op het kantoor.", "vergadering"),
        ("swedish", "Jag har köpt bilarna och cyklarna.", "bil"),
        ("finnish", "Avaimet ovat talossa ja auto on pihalla.", "talo"),
        ("polish", "Faktury są już w systemie.", "faktura"),
        ("turkish", "Bu kitapları senin için aldım.", "kitap"),
        ("indonesian", "Kami sudah membayar tagihan itu.", "bayar"),
    ],
)
def test_a_passage_has_the_stems_of_its_language(language, passage, typed):
    assert guess_language(passage) == language
    wanted = frozenset(stems(typed, language))
    assert wanted & count_terms(passage).keys()
    assert len(list(matches(passage, wanted))) == 1


@pytest.mark.parametrize(
    "text",
    ["The van is in Los Angeles, by the Rio de la Plata cafe", "du -sh . && ls -la", "import os as o", "MIT die cast"],
)
def test_english_and_code_are_not_taken_for_another_language(text):
    assert guess_language(text) is None


@pytest.mark.parametrize(
    "spellings", ["v2.3.1 2.3.1 V2.3.1", "DEC-0054 DEC_0054 dec-0054", "max-retries max_retries maxRetries MAX_RETRIES"]
)
def test_spellings_of_an_identifier_are_one_whole_token(spellings):
    assert len({word.whole for word in words(spellings)}) == 1


def test_a_number_counts_whole_and_numbers_stay_apart():
    assert "0054" in words("DEC-0054")[0].whole
    assert len({word.whole for word in words("1-23 12-3 123 1.23 v1")}) == 5


def test_an_identifier_is_one_word_with_parts():
    (word,) = words("pkg.write_json")
    assert word.whole == ("pkg.writejson",)
    assert "writejson" in word.parts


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
    assert words(text) == words(text + "\N{NO-BREAK SPACE}")
