"""What Windows and macOS do otherwise, simulated, and a script whose own module hides one of Recall's."""

import errno
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from driving import files_holding, write

from indexer import durable
from indexer.durable import sqlite_uri
from recall import Recall, RecallError, background


@pytest.fixture
def windows(monkeypatch):
    for module in (durable, background):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.setattr(durable, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None))


def refusing(monkeypatch, method, is_open):
    """Make a method of `Path` fail as it does on Windows for a file that is open."""
    original = getattr(Path, method)

    def refuse(path, *arguments, **options):
        if is_open(path):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return original(path, *arguments, **options)

    monkeypatch.setattr(Path, method, refuse)


def test_a_file_that_is_open_for_a_moment_is_waited_for(memory, windows, monkeypatch):
    saved, attempts = memory.add("Geese bite"), []
    for method in ("replace", "unlink"):
        refusing(
            monkeypatch, method, lambda path: path.exists() and (attempts.append(path) or attempts.count(path) < 3)
        )
    assert memory.edit(saved.id, text="Geese bite visitors").text == "Geese bite visitors"
    memory.forget(saved.id)
    assert files_holding(memory.path, "geese") == []


def test_forget_says_so_when_an_old_index_cannot_be_deleted(memory, windows, monkeypatch):
    saved = memory.add("Geese bite")
    (old,) = memory.path.glob("index/*.db")
    with monkeypatch.context() as patch:
        refusing(patch, "unlink", lambda path: path == old)
        memory.reindex()
        with pytest.raises(RecallError, match="old index"):
            memory.forget(saved.id)
    memory.index()
    assert files_holding(memory.path, "geese") == []


def test_forget_says_so_when_a_log_that_quotes_the_memory_is_open(memory, windows, monkeypatch):
    saved = memory.add("Geese bite")
    memory.for_agent().search("geese bite")
    with monkeypatch.context() as patch:
        refusing(patch, "unlink", lambda path: path.parent.name == "logs")
        with pytest.raises(RecallError, match="another process"):
            memory.forget(saved.id)
    memory.index()
    assert files_holding(memory.path, "geese") == []


def test_the_background_process_leaves_a_windows_console(memory, windows, monkeypatch):
    started = []
    monkeypatch.setenv("RECALL_BACKGROUND", "1")
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **options: started.append(options["creationflags"]))
    Recall(memory.path, model="none", background="process").catch_up(always=True)
    detached_process, create_new_process_group = 0x8, 0x200
    assert started == [detached_process | create_new_process_group]


def test_macos_is_asked_to_flush_the_drives_cache(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(durable, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, how: asked.append(how)))
    durable.write_atomically(tmp_path / "file", "text")
    assert asked == [51, 51]  # The file, and then its folder.


def test_a_file_moves_between_two_disks(tmp_path, monkeypatch):
    source, target, replace = write(tmp_path / "one/a", "text"), tmp_path / "other/a", Path.replace

    def within_a_disk(path, to):
        if path.parent != to.parent:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        return replace(path, to)

    monkeypatch.setattr(Path, "replace", within_a_disk)
    durable.move(source, target)
    assert (source.exists(), target.read_text()) == (False, "text")


def test_a_scripts_own_indexer_module_is_named(project):
    write("indexer.py", "")
    done = subprocess.run(
        [sys.executable, write("app.py", "from recall import Recall")], capture_output=True, text=True
    )
    assert f"{project / 'indexer.py'} hides Recall's own package" in done.stderr.splitlines()[-1]


def test_a_catalog_on_a_network_share_has_an_address_that_sqlite_takes(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"\\server\share\catalog.db")) == "file:////server/share/catalog.db"
    # SQLite refuses "file://server/…" for its authority, wherever it runs.
    sqlite3.connect(sqlite_uri(SimpleNamespace(as_uri=lambda: f"file:/{tmp_path}/catalog.db")), uri=True).close()
