"""The lock under which processes and threads take turns."""

import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer.durable import Lock
from indexer.errors import BusyError

FORKS_AND_DIES = """
import os, pathlib, sys
from indexer.durable import Lock
with Lock(pathlib.Path(sys.argv[1]))():
    if not os.fork():
        print(flush=True)
        sys.stdin.read()
    os._exit(0)
"""


def is_free(lock):
    try:
        with lock(0):
            return True
    except BusyError:
        return False


def test_only_its_holder_may_take_it_again(tmp_path):
    lock = Lock(tmp_path / "state/lock")
    with ThreadPoolExecutor(1) as other:
        with lock():
            assert is_free(lock)
            assert not other.submit(is_free, lock).result()
            assert not is_free(Lock(tmp_path / "state/lock"))
        assert other.submit(is_free, lock).result()


def test_it_takes_turns_with_the_flock_of_an_earlier_release(tmp_path):
    with (tmp_path / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert not is_free(Lock(tmp_path / "lock"))


def test_a_file_that_was_deleted_meanwhile_is_not_the_lock(tmp_path, monkeypatch):
    path, flock, doomed = tmp_path / "lock", fcntl.flock, [tmp_path / "lock"]
    monkeypatch.setattr(fcntl, "flock", lambda *given: (doomed and os.remove(doomed.pop()), flock(*given)))
    with Lock(path)():
        assert not is_free(Lock(path))


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "lock").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OSError, match="symbolic link"):
        is_free(Lock(tmp_path / "lock"))
    assert not (tmp_path / "elsewhere").exists()


def test_a_child_does_not_keep_its_dead_parents_lock(tmp_path):
    command = [sys.executable, "-c", FORKS_AND_DIES, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.wait()
        assert is_free(Lock(tmp_path / "lock"))
