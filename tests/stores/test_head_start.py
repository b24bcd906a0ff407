"""A new process lets forked children check the files and load the model. Each test starts such a process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from driving import write
from forked import eventually

from recall import Recall
from recall.api import global_store

pytestmark = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing forks")

SCRIPT = """
import json, os, sys
from recall import Recall

def children():
    return open(f"/proc/self/task/{os.getpid()}/children").read().split()

def found(query):
    result = memory.search(query)
    return [result.mode, [[hit.id, round(hit.score, 4)] for hit in result.hits]]

def say(*values):
    print(json.dumps(values), flush=True)

memory = Recall()
"""
QUESTION = "why is PDF bill rendering sluggish?"


def run_script(code):
    done = subprocess.run([sys.executable, "-c", SCRIPT + code], capture_output=True, text=True, timeout=200)
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.splitlines()]


def found(memory, query):
    result = memory.search(query)
    return [result.mode, [[hit.id, pytest.approx(hit.score, abs=2e-3)] for hit in result.hits]]


def test_the_children_do_the_work_change_no_result_and_are_gone_afterwards(hybrid):
    write("notes/font.md", "The invoice worker is slow, as it loads its font for each page.")
    hybrid.index(write("notes/gone.md", "Bills are rendered as PDF.").parent)
    Path("notes/gone.md").unlink()
    write("notes/new.md", "Rendering a bill takes nine seconds.")
    during, after = run_script(f"""
with memory.head_start():
    say(len(children()), found({QUESTION!r}), "onnxruntime" in sys.modules)
say(children(), found({QUESTION!r}))
""")
    expected = found(hybrid, QUESTION)
    assert (expected[0], sorted(name for name, _ in expected[1])) == ("hybrid", ["notes/font.md", "notes/new.md"])
    assert (during, after) == ([2, expected, False], [[], expected])


def test_when_the_children_die_the_process_does_their_work(hybrid):
    hybrid.index(write("notes/font.md", "The invoice worker is slow, as it loads its font for each page.").parent)
    write("notes/new.md", "Rendering a bill takes nine seconds.")
    [[result]] = run_script(f"""
with memory.head_start():
    for pid in children():
        os.kill(int(pid), 9)
    say(found({QUESTION!r}))
""")
    assert result == found(hybrid, QUESTION) and len(result[1]) == 2


def test_a_later_search_does_not_rely_on_what_the_head_start_found(memory):
    Recall(global_store(), model="none").index(write("mine/tea.md", "I drink green tea.").parent)
    [[result]] = run_script("""
with memory.head_start(model=False):
    memory.search("tea", mode="keyword", scope="project")
open("mine/coffee.md", "w").write("I drink black coffee.")
say([hit.text for hit in memory.search("coffee", mode="keyword").hits])
""")
    assert result == ["I drink black coffee."]


@pytest.mark.parametrize(("files", "pause"), [(1, 0.3), (300, 1.1)])
def test_a_change_during_the_head_start_is_not_missed(memory, files, pause):
    for number in range(files):
        write(f"notes/{number}.md", f"Note {number}")
    memory.index(write("notes/gone.md", "A quokka smiles.").parent)
    [[result]] = run_script(f"""
import time
with memory.head_start(model=False):
    time.sleep({pause})
    os.remove("notes/gone.md")
    open("notes/new.md", "w").write("A quokka hops.")
    say([hit.text for hit in memory.search("quokka", mode="keyword").hits])
""")
    assert result == ["A quokka hops."]


def test_a_large_store_is_searched_as_the_child_has_found_it(memory):
    for number in range(300):
        write(f"notes/{number}.md", f"Note {number}")
    memory.index(write("notes/gone.md", "A quokka smiles.").parent)
    Path("notes/gone.md").rename("notes/new.md")
    [[result]] = run_script("""
with memory.head_start(model=False):
    say([hit.path for hit in memory.search("quokka", mode="keyword").hits])
""")
    assert result == ["notes/new.md"]


def test_nothing_forks_while_another_thread_may_hold_a_lock(hybrid):
    hybrid.index(write("notes/font.md", "The invoice worker is slow, as it loads its font for each page.").parent)
    [result] = run_script(f"""
memory.warm(wait=150)
with memory.head_start():
    say(children(), found({QUESTION!r}))
""")
    assert result == [[], found(hybrid, QUESTION)]


def test_no_child_outlives_a_process_that_is_killed(memory):
    [[pid]] = run_script("with memory.head_start(model=False):\n say(*children())\n os.kill(os.getpid(), 9)")
    state = ["ps", "-o", "stat=", "-p", pid]
    eventually(lambda: subprocess.run(state, capture_output=True, text=True).stdout[:1] in ("", "Z"))
