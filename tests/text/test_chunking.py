import base64
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.memory import Memory
from indexer.text.chunking import LIMIT_BYTES, MAX_BYTES, chunk
from indexer.text.headings import section_at
from indexer.text.structure import units

FILLER = "This sentence is here so that its section is large enough to mean something alone."
NOTE = f"""\
# Locks

Why we have them. {FILLER}

## Redis
### Expiry
It ran out. {FILLER}

```sh
# not a heading
```

Postgres
--------
It holds. {FILLER}
"""


def cut(text, **fields):
    return chunk(Memory(**{"id": "a", "text": text} | fields))


def size(passage):
    return len(passage.text.encode())


def test_passages_follow_sections_and_know_their_place():
    chunks = cut(NOTE, title="Locks", line=4)
    assert [(each.heading, each.line, each.text.splitlines()[0]) for each in chunks] == [
        ("", 4, "# Locks"),
        ("Locks", 8, "## Redis"),
        ("Locks", 16, "Postgres"),
    ]
    assert "# not a heading" in chunks[1].text


def test_a_section_too_small_to_mean_anything_joins_its_neighbour():
    chunks = cut(f"# Use queues\n\n## Status\nAccepted\n\n## Context\n{FILLER}\n\n## Costs\n{FILLER}\n\n## Links\nNone")
    assert [each.text.splitlines()[0] for each in chunks] == ["# Use queues", "## Costs"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Number {} is wrapped in the middle of the line, e.g. by an editor that\nKeeps lines short. ",
        "第{}句话写得比较长，中间有逗号，但是只在句号处结束。",
    ],
)
def test_a_long_section_is_cut_evenly_between_sentences_under_its_heading_path(sentence):
    text = "# A\n\n## B\n\n" + "".join(map(sentence.format, range(31)))
    chunks = cut(text)
    assert all(400 < size(each) <= MAX_BYTES and each.text.endswith(sentence.strip()[-4:]) for each in chunks)
    assert {each.heading for each in chunks[1:]} == {"A > B"}
    assert chunks[-1].text[:8] in text.splitlines()[chunks[-1].line - 1]


def test_each_piece_of_a_table_has_its_header_and_no_padding():
    rows = [f"| plan-{number:<30} | {number * 3:<30} |" for number in range(89)]
    lines = ["| Plan      | Retention days |", f"|{'-' * 37}|{'-' * 32}|", *rows]
    chunks = cut("\n".join(lines))
    assert len(chunks) == 3
    assert all(each.text.startswith("| Plan | Retention days |\n|-|-|\n| plan-") for each in chunks)
    assert "| plan-77 | 231 |" in chunks[-1].text
    assert lines[chunks[-1].line - 1].split() == chunks[-1].text.splitlines()[2].split()


def test_a_cut_list_keeps_its_label_and_parent_item():
    children = "".join(f"  - Step {number} of the rollback, with a few more words\n" for number in range(40))
    chunks = cut(f"## Runbook\n\n**When it fails:**\n\n- Database\n{children}")
    assert {each.heading for each in chunks[1:]} == {"Runbook > When it fails > Database"}


def test_short_code_stays_with_its_introduction_and_long_code_stays_fenced():
    short = "Restart it like this:\n\n```sh\nsystemctl restart api\n```"
    for before in range(5, 9):
        assert any(short in each.text for each in cut(f"{FILLER} " * before + f"{short}\n\n" + f"{FILLER} " * 6))
    chunks = cut("```py\n" + "# a comment\nprint('a line')\n" * 90 + "```")
    assert len(chunks) > 2
    assert all(each.text.startswith("```py\n") and each.text.endswith("\n```") for each in chunks)


def test_the_middle_of_code_keeps_its_introduction_and_the_statement_it_lies_in():
    body = "    total += price_of(item)\n" * 70
    code = f"```py\ndef bill(order):\n{body}\ndef refund(order):\n{body}```"
    chunks = cut(f"## Billing\n\nThis is [the script](https://example.org/a) we run.\n\n{code}\n\n{FILLER * 9}")
    within = [each.heading for each in chunks if each.text.startswith("```py\n    ")]
    assert list(dict.fromkeys(within)) == [
        "Billing > This is the script we run. > def bill(order)",
        "Billing > This is the script we run. > def refund(order)",
    ]
    assert chunks[-1].heading == "Billing"


def test_encoded_data_is_left_out_and_lines_keep_their_numbers():
    data = random.Random(0).randbytes(45_000)
    blob, wrapped = base64.b64encode(data).decode(), base64.encodebytes(data).decode()
    text = f"{FILLER} ![The pump](data:image/png;base64,{blob})\n\n{blob}\n\n{wrapped}\n## After\n{FILLER}"
    first, last = cut(text)
    assert first.text == f"{FILLER} ![The pump](data:image/png…)\n\n…\n\n…"
    assert text.splitlines()[last.line - 1] == "## After"


def test_a_long_query_in_a_link_is_left_out():
    link = "[Try it](https://example.org/db?sql={}) or not"
    assert cut(link.format("select%0D%0A+count(*)" * 30))[0].text == "[Try it](https://example.org/db?…) or not"
    assert cut(link.format("select+1"))[0].text == link.format("select+1")


def test_a_list_of_hashes_is_not_encoded_data():
    hashes = "\n".join(random.Random(seed).randbytes(32).hex() for seed in range(6))
    assert cut(hashes)[0].text == hashes


@pytest.mark.parametrize(
    ("path", "name", "title", "heading"),
    [
        ("notes/pump-repair.md", "notes/pump-repair.md", "", "pump-repair"),
        ("billing/README.md", "billing/README.md", "Overview", "billing/README > Overview"),
        ("notes/n1.md", "notes/n1.md", "Pump repair", "Pump repair"),
        ("memory/2026-05-03.md", "memory/2026-05-03.md:0a1b", "Orchard / Pruning", "2026-05-03 > Orchard > Pruning"),
        (".recall/memories/20260201-f37f6657.md", "20260201-f37f6657", "", ""),
    ],
)
def test_the_name_of_a_file_is_in_the_path_when_it_tells_more_than_the_title(path, name, title, heading):
    assert cut("Some text", id=name, path=path, title=title)[0].heading == heading


def test_the_section_around_a_line_has_its_subsections():
    memory = Memory(id="a", title="Locks", text=NOTE, line=4)
    text, line, heading = section_at(memory, 13)
    assert (text.splitlines()[0], text.splitlines()[-1], line, heading) == (
        "### Expiry",
        "```",
        9,
        "Locks > Redis > Expiry",
    )
    assert section_at(memory, 8).text == f"## Redis\n{text}"
    assert section_at(memory, 999).heading == "Locks > Postgres"
    assert section_at(Memory(id="a", text=NOTE, line=7, verbatim=False), 7) == (NOTE.strip(), 7, "")


def test_units_are_sentences_items_rows_and_lines_of_code():
    text = "# T\nAsk Dr. Lee. She knows\nv1.2 well!\n- one. Two\n  - 三。四\n\n| a |\n|-|\n| b |\n```\n- c\n```"
    assert [(text[each.start : each.end], each.kind) for each in units(text)] == [
        ("# T", "heading"),
        ("Ask Dr. Lee.", "sentence"),
        ("She knows\nv1.2 well!", "sentence"),
        ("- one.", "item"),
        ("Two", "sentence"),
        ("- 三。", "item"),
        ("四", "sentence"),
        ("| a |\n|-|", "header"),
        ("| b |", "row"),
        ("```", "fence"),
        ("- c", "code"),
        ("```", "fence"),
    ]


def test_cutting_imports_no_parser():
    code = "import sys, indexer.text.chunking as c; c.units('# a'); sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_short_record_is_cut_only_to_size_and_stays_on_its_line():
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
    "| a | b |\n",
    "|-|-|\n",
    "[a]: b\n",
    "word " * 90,
    "字" * 400,
    "x" * 2000,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=30).map("".join), st.booleans())
def test_no_text_is_lost_and_every_chunk_fits(text, verbatim):
    chunks = chunk(Memory(id="a", text=text, verbatim=verbatim))
    kept = iter("".join(each.text for each in chunks))
    assert all(letter in kept for letter in text if letter.isalnum())
    assert all(size(each) <= LIMIT_BYTES for each in chunks)
    assert all(1 <= each.line <= text.count("\n") + 1 for each in chunks)
