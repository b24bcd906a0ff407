import subprocess

import pytest
from small_files import git, utc, write

from indexer.readers.git import added_times


def commit(root, when):
    git(root, "add", "-A")
    git(root, "commit", "-m", "Change", when=when)


@pytest.fixture
def repository(tmp_path):
    git(tmp_path, "init")
    write(tmp_path, "old/Añ 'x'.md", "Some lines\nthat stay\nthe same\n")
    write(tmp_path, "README.md", "Outside")
    commit(tmp_path, "2026-01-01T00:00:00Z")
    return tmp_path


def test_a_file_keeps_its_date_through_edits_and_moves(repository):
    git(repository, "mv", "old", "notes")
    write(repository, "notes/R100", "New")
    commit(repository, "2026-02-01T00:00:00Z")
    write(repository, "notes/R100", "Edited")
    commit(repository, "2026-03-01T00:00:00Z")
    assert added_times(repository / "notes", timeout=60) == {
        str(repository / "notes/Añ 'x'.md"): utc(2026, 1, 1),
        str(repository / "notes/R100"): utc(2026, 2, 1),
    }


def test_without_a_repository_no_process_starts(tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    assert added_times(tmp_path, timeout=60) == {}


def test_a_slow_or_missing_git_gives_nothing(repository, monkeypatch):
    assert added_times(repository, timeout=0) == {}
    monkeypatch.setenv("PATH", "")
    assert added_times(repository, timeout=60) == {}


def test_the_repositorys_configuration_runs_nothing(repository):
    program = write(repository, ".git/program", f"#!/bin/sh\ntouch {repository}/ran\n")
    program.chmod(0o755)
    write(repository, ".git/info/attributes", "* diff=x")
    # A commit with a signature, which git would hand to gpg.program.
    signed = git(repository, "cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    write(repository, ".git/signed", signed.encode())
    git(
        repository,
        "update-ref",
        "HEAD",
        git(repository, "hash-object", "-wt", "commit", ".git/signed").strip(),
    )
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "gpg.program"):
        git(repository, "config", key, str(program))
    git(repository, "config", "log.showSignature", "true")
    assert len(added_times(repository, timeout=60)) == 2
    assert not (repository / "ran").exists()
