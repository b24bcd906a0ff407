"""What a test can have happen to a child process. Each is set up in the child, before the command starts."""

import ctypes
import os
import resource
import sqlite3
import sys
import time
from pathlib import Path
from types import ModuleType

_FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir")
_STATEMENTS = ("BEGIN IMMEDIATE", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint")
_CAPABILITY_VERSION = 0x20080522
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000


def signal_at_step(number, step):
    """Make the process signal itself just before its nth step."""

    def take(_):
        nonlocal step
        step -= 1
        if step == -1:
            os.kill(os.getpid(), number)

    _on_each_step(take)


def signal_at(number, name):
    """Make the process signal itself before the first step of this name."""
    waiting = [name]

    def take(step):
        if step in waiting:
            waiting.clear()
            os.kill(os.getpid(), number)

    _on_each_step(take)


def exit_in_stage(stage, count):
    """End the process outright once a stage has come this far. Each batch seems to take the model a minute."""
    from recall import indexing

    clock, minutes = time.monotonic, 0

    def progress(now, done, total):
        nonlocal minutes
        if now == stage and done >= count:
            os._exit(9)
        minutes += now == "embedding"

    time.monotonic = lambda: clock() + 60 * minutes
    run = indexing.Run
    indexing.Run = lambda workspace, _, **options: run(workspace, progress, **options)


def with_empty_module(name):
    """Make it seem that the program has imported a module of its own by this name."""
    sys.modules[name] = ModuleType(name)


def list_steps(path):
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    _on_each_step(lambda step: os.write(log, f"{step}\n".encode()))


def _on_each_step(take):
    """A step is anything that changes what a later process finds: a sync, rename, deletion or transaction."""
    fsync, connect = os.fsync, sqlite3.connect

    def stepping_fsync(descriptor):
        take("fsync")
        fsync(descriptor)

    def stepping_connect(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda sql: sql.strip().startswith(_STATEMENTS) and take(sql.strip()))
        return connection

    os.fsync, sqlite3.connect = stepping_fsync, stepping_connect
    sys.addaudithook(lambda event, paths: event in _FILE_EVENTS and ".pyc" not in str(paths) and take(event))


def impatient(seconds):
    """Make a writer wait only this long for the store's lock."""
    from indexer.durable import Lock

    Lock.__call__.__wrapped__.__defaults__ = (seconds,)


def bound_by_permissions():
    """Make root give up its privileges, so that it is a mere owner of its files."""
    if os.geteuid() == 0:
        header, nothing = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0


def files_limited_to(size):
    """Let no file grow beyond this many bytes, which is how a full disk looks to each writer."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def on_a_small_disk(store, free):
    """The store moves to a disk with this many bytes left, which only this process sees, and back at its exit.

    Exits with 77 where the system does not let a process have mounts of its own.
    """
    import shutil

    libc, user, group = ctypes.CDLL(None), os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS | (_CLONE_NEWUSER if user else 0)):
        sys.exit(77)
    if user:
        for name, line in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(line)
    recursively_private, original = 0x44000, f"{store}.original"
    shutil.copytree(store, original)
    if libc.mount(b"none", b"/", None, recursively_private, None) or libc.mount(
        b"tmpfs", store.encode(), b"tmpfs", 0, b"size=8m"
    ):
        shutil.rmtree(original)
        sys.exit(77)
    shutil.copytree(original, store, dirs_exist_ok=True)
    shutil.rmtree(original)
    Path(store, "filler").write_bytes(bytes(shutil.disk_usage(store).free - free))
    leave = os._exit

    def move_back(code):
        shutil.copytree(store, original, ignore=shutil.ignore_patterns("filler"))
        assert libc.umount2(store.encode(), 2) == 0
        shutil.rmtree(store)
        os.rename(original, store)
        leave(code)

    os._exit = move_back
