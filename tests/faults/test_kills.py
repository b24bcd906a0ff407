"""A process is killed, or interrupted. Nothing acknowledged is lost, and the next run completes the work."""

import os
import signal
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
from driving import files_holding, write
from forked import Child, recall
from stocked_store import LONG, SEED, assert_whole, fact, facts, some, stock
from stores import word

from recall import Recall

STOCKED = set(range(10))


class Task(NamedTuple):
    command: tuple
    adds: frozenset = frozenset()
    removes: frozenset = frozenset()
    is_atomic: bool = True
    erases: bool = False


def adding(known, new):
    return Task(("add", fact(new)), {new})


def superseding(known, new):
    return Task(("add", fact(new), "--supersedes", known[max(known)]), {new}, {max(known)})


def superseding_a_source(known, new):
    return Task(("add", fact(new), "--supersedes", known[5]), {new}, {5})


def importing(known, new):
    numbers = range(new, new + 3)
    file = write(f"{new}.jsonl", [{"id": f"i{number}", "text": fact(number)} for number in numbers])
    return Task(("import", file), set(numbers), is_atomic=False)


def indexing(known, new):
    old = next(number for number, name in known.items() if name.startswith("notes/"))
    os.remove(known[old])
    write(f"notes/{new}.md", fact(new))
    return Task(("index",), {new}, {old})


def reindexing(known, new):
    return Task(("reindex",))


def forgetting(known, new):
    return Task(("forget", known[max(known)], "--yes"), removes={max(known)}, erases=True)


def forgetting_a_source(known, new):
    return Task(("forget", known[5], "--yes"), removes={5}, erases=True)


TASKS = [adding, superseding, importing, indexing, reindexing, forgetting]


def check_aftermath(task, before, among=range(100)):
    """The store answers with all or none of the task done, and the command completes it. Returns the facts then."""
    after = (before | task.adds) - task.removes
    now = facts(among)
    assert len(now) == len(set(now))
    assert set(now) in (before, after) if task.is_atomic else before <= set(now) <= after
    if set(now) != after or task.command == ("reindex",):
        recall(*task.command)
    assert_whole(after, among)
    for number in task.removes if task.erases else ():
        assert files_holding(".recall", word(number)) == []
    return after


def count_steps(command, tmp_path):
    recall(*command, fault_injection={"list_steps": [str(tmp_path / "steps")]})
    return len((tmp_path / "steps").read_text().splitlines())


@pytest.mark.parametrize("prepare", [*TASKS, superseding_a_source, forgetting_a_source])
def test_a_kill_at_each_step(prepare, tmp_path, figure):
    steps, kills = count_steps(prepare(stock(), 20).command, tmp_path), 0
    for step in some(range(steps), 2 if prepare in (adding, forgetting) else 1):
        task = prepare(stock(), 20)
        done = recall(*task.command, check=False, fault_injection={"signal_at_step": [signal.SIGKILL, step]})
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        kills += done.returncode != 0
        check_aftermath(task, STOCKED)
    assert kills
    figure(f"{kills} kills")


@pytest.mark.parametrize("sensitivity", ["internal", "private"])
def test_a_kill_between_a_successor_and_its_ledger_line(sensitivity, tmp_path):
    """Only that line hides a source's memory."""
    command = ("add", fact(20), "--supersedes", stock()[5], "--sensitivity", sensitivity)
    count_steps(command, tmp_path)
    steps = (tmp_path / "steps").read_text().splitlines()
    rename = max(at for at, step in enumerate(steps) if step == "os.rename")
    for step, is_done in ((rename, False), (rename + 1, True)):
        stock()
        killed = recall(*command, check=False, fault_injection={"signal_at_step": [signal.SIGKILL, step]})
        assert killed.returncode == -signal.SIGKILL
        expected = STOCKED - {5} | {20} if is_done else STOCKED
        assert set(facts()) == expected
        Recall().add(fact(21))
        assert_whole(expected | {21})
        assert bool(files_holding(".recall/state", '"supersede"')) == (is_done and sensitivity == "private")
        assert Path(".recall/ledger.jsonl").exists() == (is_done and sensitivity == "internal")


def test_a_kill_at_each_step_of_the_first_index(tmp_path, monkeypatch, figure):
    def start(name):
        monkeypatch.chdir(write(tmp_path / name / "notes/a.md", fact(1)).parents[1])

    start("caching")  # The first use of a model takes steps that no later one does.
    recall("index", "notes")
    start("counting")
    steps = some(range(count_steps(("index", "notes"), tmp_path)), 2)
    for step in steps:
        start(str(step))
        done = recall("index", "notes", check=False, fault_injection={"signal_at_step": [signal.SIGKILL, step]})
        assert done.returncode == -signal.SIGKILL
        recall("index", "notes")
        assert_whole({1})
        assert Path(".recall/.gitignore").exists()
    figure(f"{len(steps)} kills")


def test_a_kill_at_each_step_of_a_rescan(tmp_path, figure):
    def start():
        stock()
        Recall(model="none").add(f"The code is {word(50)}")
        with Path(".recall/config.toml").open("a") as config:
            config.write(f"[redaction]\npatterns = ['{word(50)[:-1]}.']\n")

    start()
    steps = some(range(count_steps(("index",), tmp_path)), 2)
    for step in steps:
        start()
        recall("index", check=False, fault_injection={"signal_at_step": [signal.SIGKILL, step]})
        assert facts() == sorted(STOCKED)
        assert (Recall().index().memories, files_holding(".recall/index", word(50))) == (11, [])
        assert len(files_holding(".recall/memories", word(50))) == 1
    figure(f"{len(steps)} kills")


@pytest.mark.parametrize("prepare", some([adding, indexing, reindexing, forgetting], 2))
def test_ctrl_c(prepare):
    task = prepare(stock(), 20)
    done = recall(*task.command, check=False, fault_injection={"signal_at": [signal.SIGINT, "fsync"]})
    assert (done.returncode, done.stderr.count("\n"), "interrupted" in done.stderr) == (130, 1, True)
    check_aftermath(task, STOCKED)


def test_kills_at_random_moments(figure):
    """One store takes them all, so whatever one kill leaves behind meets the next."""
    random, among = Random(SEED), range(4000)
    stock()
    present, new, kills, durations = STOCKED, 20, 0, {}
    while kills < (200 if LONG else 3):
        hits = Recall().search("fact", 10_000, "keyword").hits
        known = {number: hit.id for hit in hits for number in present if hit.text == fact(number)}
        # What is taken away comes back, so that every task has something to work on.
        prepare = random.choice(TASKS) if sum(name.startswith("notes/") for name in known.values()) > 1 else None
        if prepare is None:
            write(f"notes/{new}.md", fact(new))
            present, new = present | {new}, new + 1
            continue
        task, started = prepare(known, new), time.monotonic()
        with Child(*task.command) as child:
            if prepare in durations:
                time.sleep(random.uniform(0, durations[prepare]))
                child.send(signal.SIGKILL)
            child.wait()
        assert child.returncode in (0, -signal.SIGKILL), child.stderr
        if child.returncode == 0:
            durations[prepare] = time.monotonic() - started
            assert facts(among) == sorted((present | task.adds) - task.removes)
        kills += child.returncode != 0
        present, new = check_aftermath(task, present, among), new + 3
    figure(f"{kills} kills, {len(present)} memories at the end")
