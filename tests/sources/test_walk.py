import os
import time

import pytest
from other_tools import STORES, TRANSCRIPT
from small_files import git, write

from indexer.readers.source_file import MAX_FILE_BYTES
from indexer.walk import walk


def make(root, *names):
    for name in names:
        write(root, name, "x")


def listed(root, **options):
    return {os.path.relpath(path, root) for path in walk(root, **options).files}


def skipped(root):
    return {os.path.basename(notice.path): notice.reason for notice in walk(root).skipped}


def test_what_is_listed(tmp_path):
    wanted = {"a.MD", ".notes/b.txt", "c/d.jsonl", "don't {.json", "café.md", "my file.md", "my_file.md"}
    make(tmp_path, *wanted, "code.py", "md", ".git/x.md", ".recall/x.md", "c/node_modules/x.md")
    make(tmp_path, "env/pyvenv.cfg", "env/x.md", "store/.recall-store", "store/memories/x.md")
    assert listed(tmp_path) == wanted
    assert walk(tmp_path).unsupported == [str(tmp_path / "code.py"), str(tmp_path / "md")]


def test_recalls_own_memories_are_never_ignored(tmp_path):
    make(tmp_path, ".git/HEAD", ".recall/.recall-store", ".recall/memories/x.md")
    write(tmp_path, ".recallignore", "*.md")
    assert listed(tmp_path / ".recall/memories") == {"x.md"}


def test_the_stamp_follows_an_edit_that_keeps_size_and_mtime(tmp_path):
    path = write(tmp_path, "a.md", "one")
    before, status = walk(path).files, path.stat()
    assert walk(tmp_path).files == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        write(tmp_path, "a.md", "two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert walk(tmp_path).files != before


@pytest.mark.parametrize("root", ["", ".cursor/sw-memory/rules", ".cursor/sw-memory/rules/a.md"])
def test_a_rules_stamp_follows_the_allowlist(tmp_path, root):
    rule = str(write(tmp_path, ".cursor/sw-memory/rules/a.md", "x"))
    before = walk(tmp_path / root).files[rule]
    write(tmp_path, ".cursor/sw-memory-rule-allowlist.json", ["a"])
    assert walk(tmp_path / root).files[rule] != before


def test_odd_things_are_skipped_by_name(tmp_path):
    root = tmp_path / "source"
    make(tmp_path, "outside.md", "source/real/a.md", "source/huge.md", "source/b.py")
    os.truncate(root / "huge.md", MAX_FILE_BYTES + 1)
    os.mkfifo(root / "pipe.md")
    os.mkfifo(root / ".gitignore")
    links = {"out.md": "../outside.md", "up": ".", "self.md": "self.md", "gone.md": "none", "b.md": "b.py"}
    for name, target in (links | {"twin": "real", "twin.md": "real/a.md"}).items():
        (root / name).symlink_to(target)
    words = {"huge.md": "larger", "pipe.md": "pipe", "out.md": "out of", "up": "loop", "self.md": "loop"}
    words |= {"gone.md": "nothing", "b.md": "not read"}
    reasons = skipped(root)
    assert listed(root) == {"real/a.md"}
    assert reasons.keys() == words.keys() and all(words[name] in reasons[name] for name in words)
    assert "not a type" in skipped(root / "b.py")["b.py"]


def test_a_name_that_is_not_utf8_is_reported_printably(tmp_path):
    try:
        make(tmp_path, os.fsdecode(b"caf\xe9.md"))
    except OSError:
        pytest.skip("the file system refuses such names")
    (notice,) = walk(tmp_path).skipped
    assert notice.path.isascii() and "UTF-8" in notice.reason


def test_absent_and_unlistable_folders_are_not_empty_ones(tmp_path, monkeypatch):
    make(tmp_path, "locked/a.md", "b.md")
    assert walk(tmp_path / "absent").unreadable == [str(tmp_path / "absent")]
    scandir = os.scandir

    def refusing(path):  # File modes do not stop root, who runs the tests in containers.
        if path.endswith("locked"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert (walk(tmp_path).unreadable, listed(tmp_path)) == ([str(tmp_path / "locked")], {"b.md"})


def test_a_deadline(tmp_path):
    make(tmp_path, "a.md")
    assert not walk(tmp_path, deadline=time.monotonic() - 1).files
    assert walk(tmp_path, deadline=time.monotonic() + 600).files


@pytest.mark.parametrize(
    "rules",
    [
        "build/\n*.txt\n!keep.txt",
        "/a.md\ndocs/**/b.md",
        "docs/*\n!docs/deep",
        "*\n!*/\n!*.md",
        "*.txt\n!docs/",
        "\ufeffbuild\r\n# a.md\r\n[\r\nbad\\\n[z-a].md\n",
        "docs\n!docs/a.md",
        "docs/**\n!docs/a.md",
    ],
)
def test_ignore_rules_agree_with_git(tmp_path, rules):
    git(tmp_path, "init")
    make(
        tmp_path,
        *(folder + name for folder in ("", "build/", "docs/", "docs/deep/") for name in ("a.md", "b.md")),
    )
    make(tmp_path, "x.txt", "keep.txt", "docs/x.txt", "docs/deep/x.txt")
    write(tmp_path, ".gitignore", rules.encode())
    write(tmp_path, "docs/deep/.gitignore", "/a.md\n!x.txt")
    kept = git(tmp_path, "ls-files", "--others", "--exclude-standard").split()
    assert listed(tmp_path) == {name for name in kept if not name.endswith(".gitignore")}


@pytest.mark.parametrize("name", [".gitignore", ".recallignore"])
def test_rules_above_the_root_apply_within_a_repository(tmp_path, name):
    make(tmp_path, "repo/.git/HEAD", "repo/notes/a.md", "repo/notes/b.md", "repo/notes/c.md")
    write(tmp_path, name, "c.md")
    write(tmp_path, f"repo/{name}", "/notes/b.md")
    assert listed(tmp_path / "repo/notes") == {"a.md", "c.md"}


@pytest.mark.parametrize(("where", "rule"), [("", "notes/"), ("", "notes/*"), ("", "*"), ("notes/", "*")])
def test_a_path_named_outright_is_read_though_ignored(tmp_path, where, rule):
    make(tmp_path, ".git/HEAD", "notes/deep/a.md")
    write(tmp_path, f"{where}.gitignore", rule)
    assert listed(tmp_path) == set()
    assert listed(tmp_path / "notes") == {"deep/a.md"}
    assert listed(tmp_path / "notes/deep/a.md") == {"."}


@pytest.mark.parametrize("store", ["shipwright", "shipwright-cli", "openclaw", "memory-bank", "claude"])
def test_stores_are_read_though_git_ignores_them(tmp_path, store):
    for name, content in STORES[store].items():
        write(tmp_path, name, content)
    make(tmp_path, ".git/HEAD", ".cursor/chat.md", ".claude/plan.md", "src/memory/a.md")
    write(tmp_path, ".gitignore", "*")
    beside = ("exports/", "backup.json", ".cursor/sw-memory-rule")
    assert listed(tmp_path, transcripts=True) == {name for name in STORES[store] if not name.startswith(beside)}
    write(tmp_path, ".recallignore", "*.md\n*.json")
    assert listed(tmp_path) == set()


def test_transcripts_are_listed_on_request(tmp_path):
    make(tmp_path, TRANSCRIPT, TRANSCRIPT.replace(".jsonl", "/tool-results/a.txt"))
    assert listed(tmp_path) == set()
    assert "--transcripts" in walk(tmp_path).skipped[0].reason
    assert listed(tmp_path, transcripts=True) == {TRANSCRIPT}
    assert listed(tmp_path / TRANSCRIPT) == {"."}


def test_a_code_projects_templates_and_fixtures_are_read_only_when_named(tmp_path):
    names = ("docs/guide.html", "app/templates/base.html", "tests/fixtures/a.pdf", "dist/index.html", "tests/notes.md")
    paths = [str(write(tmp_path, name, "x")) for name in names]
    assert sorted(walk(tmp_path).files) == sorted(paths)
    write(tmp_path, "pyproject.toml", "")
    paths.insert(1, str(write(tmp_path, "docs/measured.csv", b"1,2\n" * 300_000)))
    listing = walk(tmp_path)
    assert list(listing.files) == [paths[0], paths[5]]
    assert sorted(path for path, reason in listing.skipped if "code project" in reason) == sorted(paths[1:5])
    assert list(walk(tmp_path / "tests/fixtures").files) == list(walk(tmp_path / names[2]).files) == [paths[3]]
