from hypothesis import given
from hypothesis import strategies as st

from indexer.memory import Memory
from indexer.text.chunking import MAX_BYTES, chunk

NOTE = """\
# Locks

Why we have them.

## Redis
### Expiry
It ran out.

```sh
# not a heading
```

Postgres
--------
It holds.
"""


def test_chunks_follow_sections_and_know_their_place():
    chunks = chunk(Memory(id="a", title="Locks", text=NOTE, line=4))
    assert [(each.heading, each.line, each.text.splitlines()[0]) for each in chunks] == [
        ("", 4, "# Locks"),
        ("Locks > Expiry", 8, "## Redis"),
        ("Locks", 16, "Postgres"),
    ]
    assert "# not a heading" in chunks[1].text


def test_the_rest_of_a_long_section_carries_its_heading_path():
    text = "# A\n\n## B\n\n" + "\n\n".join(f"Paragraph {number} " + "word " * 100 for number in range(6))
    last = chunk(Memory(id="a", text=text))[-1]
    assert last.heading == "A > B"
    assert text.splitlines()[last.line - 1].startswith(last.text[:12])


def test_a_record_is_cut_only_to_size_and_stays_on_its_line():
    (only,) = chunk(Memory(id="a", text=NOTE, author="Ann", line=7, verbatim=False))
    assert (only.heading, only.line) == ("Ann:", 7)


def test_a_memory_without_text_is_found_by_its_title():
    assert [(each.heading, each.text) for each in chunk(Memory(id="a", title="Only this", text=""))] == [
        ("Only this", "")
    ]


PIECES = [
    "# h\n",
    "## i\n",
    "```\n",
    "\n",
    "\r\n",
    "---\n",
    "> ",
    "- ",
    "[a]: b\n",
    "word " * 90,
    "字" * 400,
    "x" * 2000,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=30).map("".join), st.booleans())
def test_no_text_is_lost_and_every_chunk_fits(text, verbatim):
    chunks = chunk(Memory(id="a", text=text, verbatim=verbatim))
    assert "".join("".join(each.text for each in chunks).split()) == "".join(text.split())
    assert all(len(each.text.encode()) <= MAX_BYTES for each in chunks)
    if verbatim:
        lines = text.split("\n")
        assert all(each.text.split("\n")[0] in lines[each.line - 1] for each in chunks)
