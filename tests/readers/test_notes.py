import os
import subprocess
import sys

import pytest
from small_files import memories, one, read_all, utc, write

from indexer.readers import UnreadableError, read
from indexer.readers.source_file import MAX_FILE_BYTES

NOTE = "---\ntitle: Café – menu\ntags: [food, prices]\ncreated: 2026-04-18\n---\n\n# Soup\n\nIt costs 4 €.\n"


def test_a_note_with_front_matter(tmp_path):
    memory = one(tmp_path, "notes/menu.md", NOTE)
    assert (memory.id, memory.title, memory.tags) == ("notes/menu.md", "Café – menu", ("food", "prices"))
    assert (memory.text, memory.line, memory.verbatim) == ("# Soup\n\nIt costs 4 €.", 7, True)
    assert (memory.created, memory.date_source) == (utc(2026, 4, 18), "field")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    found, warnings = read_all(tmp_path, "a.md", NOTE.replace("\n", newline).encode(encoding))
    assert found == [one(tmp_path, "a.md", NOTE)]
    assert len(warnings) == (encoding == "cp1252")


@pytest.mark.parametrize("name", ["a.md", "a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("text", "encoding", "named"),
    [
        ("数据库每天晚上备份一次，备份保留三十天。", "gbk", "gb18030"),
        ("資料庫每天晚上備份一次，備份保留三十天。", "big5", "big5hkscs"),
        ("データベースは毎晩バックアップされます。", "shift_jis", "cp932"),
        ("데이터베이스는 매일 밤 백업됩니다.", "euc-kr", "cp949"),
        ("База данных копируется каждую ночь.", "koi8-r", "koi8-r"),
        ("База данных копируется каждую ночь.", "cp1251", "cp1251"),
        ("Søren på vej, £5", "cp1252", "cp1252"),
    ],
)
def test_a_legacy_encoding_is_read_and_named(tmp_path, name, text, encoding, named):
    content = text if name == "a.md" else f'{{"text": "{text}"}}\n'
    (memory,), (warning,) = read_all(tmp_path, name, content.encode(encoding))
    assert memory.text == text
    assert f"read as {named};" in warning


def test_a_utf_8_file_that_is_cut_within_a_letter_loses_only_that(tmp_path):
    assert one(tmp_path, "a.md", "数据库 – über alles 数".encode()[:-1]).text == "数据库 – über alles \ufffd"


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("tags: [food, prices]", "Tags: food, prices"),
        ("tags: [food, prices]", 'TAGS: "#food #prices"'),
        ("tags: [food, prices]", "tags:\n  - food\n  - ' prices'"),
        ("created: 2026-04-18", "Created At: 18 April 2026"),
        ("created: 2026-04-18", "date: '2026/04/18'"),
        ("---\n", "--- \n"),
        ("It costs 4", "\x1b[32mIt\x1b[0m costs\x00\xa04"),
    ],
)
def test_other_ways_to_type_the_same(tmp_path, clean, typed):
    memory, expected = one(tmp_path, "a.MD", NOTE.replace(clean, typed)), one(tmp_path, "a.MD", NOTE)
    assert memory.to_json() | {"line": 0} == expected.to_json() | {"line": 0}


@pytest.mark.parametrize(
    "title", ["a: b", "*x*", "2026-05-26", "no", "1.10", "Fix #12", "[draft] plan", "@home", "007"]
)
def test_a_title_is_kept_as_typed(tmp_path, title):
    (memory,), _ = read_all(tmp_path, "a.md", f"---\ntitle: {title}\ntags:\n  - x\n---\nBody")
    assert (memory.title, memory.tags, memory.text) == (title, ("x",), "Body")


def test_invalid_front_matter_is_reported(tmp_path):
    _, (warning,) = read_all(tmp_path, "a.md", "---\ntitle: a: b\n---\nBody")
    assert warning.startswith("line 1: the front matter is not valid YAML")


@pytest.mark.parametrize("body", ["First words.", "First words.\n\n---\n\nLast words."])
def test_unclosed_front_matter_loses_no_text(tmp_path, body):
    (memory,), (warning,) = read_all(tmp_path, "a.md", f"---\ntitle: Open\n\n{body}")
    assert (memory.title, memory.text, memory.line) == ("Open", body, 4)
    assert "no closing" in warning


def test_rules_around_prose_are_not_front_matter(tmp_path):
    assert "Just prose" in one(tmp_path, "a.md", "---\nJust prose\n---\nMore").text


def test_toml_front_matter(tmp_path):
    memory = one(tmp_path, "a.md", '+++\ntitle = "T"\ndate = 2026-04-18\nseen = 2026-01-01\n+++\nBody')
    assert (memory.title, memory.created, memory.extra) == ("T", utc(2026, 4, 18), {"seen": "2026-01-01"})


def test_unknown_keys_and_misfits_are_kept(tmp_path):
    memory = one(tmp_path, "a.md", "---\nstatus: in_progress\nimportance: 7\nA: &x [1, null]\nb: *x\npath: /x\n---\nB")
    assert memory.extra == {"status": "in_progress", "importance": 7, "A": [1, None], "b": [1, None]}
    assert (memory.status, memory.path) == ("active", "")


@pytest.mark.parametrize(
    "header",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
        "a: " + "[" * 50_000 + "\n",
        "a: &a [*a]\n",
    ],
    ids=["aliases", "nesting", "cycle"],
)
def test_front_matter_over_a_limit_still_gives_the_text(tmp_path, header):
    (memory,), warnings = read_all(tmp_path, "a.md", f"---\ntitle: T\n{header}---\nBody")
    assert (memory.title, memory.text, len(warnings)) == ("T", "Body", 1)
    assert len(str(memory.extra)) < 2 * len(header) + 100


@pytest.mark.parametrize(
    ("name", "text", "time", "source"),
    [
        ("2026-01-01.md", "---\ndate: 2026-03-03\n---\nDate: 2026-02-02", utc(2026, 3, 3), "field"),
        ("2026-01-01.md", "# T\n**Date:** 2026-02-02 10:30\nText", utc(2026, 2, 2, 10, 30), "heading"),
        ("a.md", "# 2 February 2026\nText", utc(2026, 2, 2), "heading"),
        ("log/2026-01-01-topic.txt", "Text", utc(2026, 1, 1), "file name"),
        ("a.md", "# The lease ends 2027-03-31\nText", None, None),
    ],
)
def test_where_the_date_comes_from(tmp_path, name, text, time, source):
    memory = one(tmp_path, name, text)
    assert (memory.created, memory.date_source) == (time, source)


@pytest.mark.parametrize(("value", "word"), [("04/05/2026", "ambiguous"), ("last week", "not a date")])
def test_a_doubtful_date_is_reported(tmp_path, value, word):
    _, (warning,) = read_all(tmp_path, "a.md", f"---\ncreated: {value}\n---\nBody")
    assert word in warning


@pytest.mark.parametrize(
    ("text", "title"),
    [("# Head\nBody", "Head"), ("Head\n====\nBody", "Head"), ("Body\n```\n# comment\n```", "")],
)
def test_the_title_is_the_opening_heading(tmp_path, text, title):
    memory = one(tmp_path, "a.md", text)
    assert (memory.title, memory.text) == (title, text)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("status: Superseded by ADR-7", "superseded"),
        ("superseded_by: b", "superseded"),
        ("archived: yes", "archived"),
    ],
)
def test_marks_of_retirement(tmp_path, line, status):
    assert one(tmp_path, "a.md", f"---\n{line}\n---\nBody").status == status


def test_an_unclosed_private_tag_hides_later_entries_and_says_so(tmp_path):
    found, (warning,) = read_all(tmp_path, "MEMORY.md", "## A\nOpen <private>one\n\n## B\ntwo\n")
    assert [memory.text for memory in found] == ["## A\nOpen [PRIVATE]"]
    assert warning.startswith("line 2: a `<private>` tag is never closed")


def test_a_file_from_a_newer_recall_is_refused(tmp_path):
    with pytest.raises(UnreadableError, match="upgrade"):
        read_all(tmp_path, "a.md", "---\nid: a\nschema_version: 99\n---\nBody")


def test_recalls_own_files_are_read_inside_another_tools_store(tmp_path):
    write(tmp_path, ".memory-bank/.recall/.recall-store", "")
    memory = one(tmp_path, ".memory-bank/.recall/memories/a.md", "---\nid: a\nschema_version: 1\n---\n# Head")
    assert (memory.id, memory.title) == ("a", "")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.md", ""), ("a.md", "---\ntags: [x]\n---\n"), ("a.bak.md", "Old"), ("._a.md", b"\0\5\x16")],
)
def test_files_with_nothing_to_remember(tmp_path, name, content):
    assert memories(tmp_path, name, content) == []


@pytest.mark.parametrize("name", ["a.md", "a.json", "a.jsonl"])
@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), bytes(100)], ids=len)
def test_binaries_are_refused(tmp_path, name, content):
    with pytest.raises(UnreadableError, match="binary"):
        read_all(tmp_path, name, content)


def test_a_huge_file_and_a_pipe_are_refused_unread(tmp_path):
    os.truncate(write(tmp_path, "huge.md", "x"), MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.md")
    for name, reason in (("huge.md", "larger than"), ("pipe.md", "pipe")):
        with pytest.raises(UnreadableError, match=reason):
            read(tmp_path / name, name)


def test_walking_imports_no_parser(tmp_path):
    code = (
        "import sys, indexer.readers; from indexer.walk import walk; walk(sys.argv[1]);"
        "print({'yaml', 'markdown_it', 'pathspec', 'dateutil', 're2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "set()"


def test_reading_a_note_imports_no_parser_of_conversations_or_documents(tmp_path):
    code = (
        "import sys, pathlib; from indexer.readers import read; list(read(pathlib.Path(sys.argv[1]), 'a.md'));"
        "print({'indexer.readers.conversations', 'indexer.readers.documents', 'chardet'} & set(sys.modules))"
    )
    note = write(tmp_path, "a.md", "Café")
    assert subprocess.check_output([sys.executable, "-c", code, note], text=True).strip() == "set()"
