import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.redaction import Redactor, hide_private


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c", "a [PRIVATE] c"),
        ("a <PRIVATE>b</Private> c", "a [PRIVATE] c"),
        ("a < private >b</ private > c", "a [PRIVATE] c"),
        ('a <private why="x<y>z">b</private> c', "a [PRIVATE] c"),
        ("a <private hr>b</private> c", "a [PRIVATE] c"),
        ("a <private>b<private>c</private>d</private> e", "a [PRIVATE] e"),
        ("<private>a</private> b <private>c</private>", "[PRIVATE] b [PRIVATE]"),
        ("a <private>b\r\nc\n</private> d", "a [PRIVATE]\r\n\n d"),
        ("a <private>b\nc", "a [PRIVATE]\n"),
        ("a <private why='x'>b", "a [PRIVATE]"),
        ("`<private>`b</private> c", "`[PRIVATE] c"),
        ("the `<private>` tag, <private>b</private> c", "the `<private>` tag, [PRIVATE] c"),
        ("`<private>b` c", "`[PRIVATE]"),
        ('`compile("<private>.*")` b\nc', '`compile("[PRIVATE]\nc'),
        ('`"<private>" in a`\nb <private>c</private> d', '`"[PRIVATE]\nb [PRIVATE] d'),
        ("``grep <private> a``\r\nb", "``grep [PRIVATE]\r\nb"),
        ("`a <private>` b <private>c\nd</private> e", "`a [PRIVATE]\n e"),
        ("`key=<private>a`\nb</private> c", "`key=[PRIVATE]\n c"),
        ("`key=<private>a`\nb\nthe `<private>` tag</private>", "`key=[PRIVATE]\n\n"),
        ("`<private>a`\nb", "`[PRIVATE]\n"),
        ("it`s <private>a, isn`t it\nb", "it`s [PRIVATE]\n"),
        ("`a` <private>b `c`\nd", "`a` [PRIVATE]\n"),
        ("`a\nb <private>c`\nd", "`a\nb [PRIVATE]\n"),
        ("```\na <private>b\n```\nc", "```\na [PRIVATE]\n\n"),
        ("</private> a <private>b</private>", "</private> a [PRIVATE]"),
    ],
)
def test_private_spans_are_hidden(text, expected):
    assert hide_private(text) == expected
    assert Redactor().text(text) == expected


@pytest.mark.parametrize("text", ["ssh -i <private key> host", "<private-key>", "<private_ip>", "a <private/> b"])
def test_placeholders_are_not_tags(text):
    assert hide_private(text) == text


@given(st.lists(st.sampled_from(["<", ">", "/", "private", "<private>", "</private>", " a", "=", "\n"])).map("".join))
def test_hiding_is_idempotent_and_keeps_lines(text):
    hidden = hide_private(text)
    assert hide_private(hidden) == hidden
    assert hidden.count("\n") == text.count("\n")
    assert "<private>" not in hidden


@given(st.lists(st.sampled_from(["`", "<private>", "</private>", "<private a>", " ", "b", "\n"])).map("".join))
def test_hiding_among_code_spans_is_idempotent(text):
    hidden = hide_private(text)
    assert hide_private(hidden) == hidden
    assert hidden.count("\n") == text.count("\n")
