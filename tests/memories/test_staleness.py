"""Memories are checked against the code that they name."""

import os
import subprocess
from pathlib import Path

import pytest
from driving import write

from eval.truth import stale_marks
from recall import Recall

TAX = "src/billing/tax.ts"
CODE = (
    "export function computeTax(order) {\n" + "".join(f"  total += order.line{n} * rate;\n" for n in range(20)) + "}\n"
)
FACT = f"Tax is computed in computeTax in {TAX}."


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments], check=True)


def commit():
    git("add", "-A", "src")
    git("commit", "-qm", "Work")


def reasons(memory):
    return [each.advice.partition("; correct")[0] for each in memory.consolidate().findings if each.kind == "stale"]


@pytest.fixture
def memory(project):
    git("init", "-qb", "main")
    write(TAX, CODE)
    write("src/app.ts", "start();\n")
    commit()
    return Recall(project / ".recall", model="none")


def test_a_rename_is_told_with_the_new_path_until_the_memory_is_confirmed(memory):
    saved = memory.add(FACT)
    assert reasons(memory) == []
    git("mv", TAX, "src/billing/levy.ts")
    assert reasons(memory) == [f"{TAX} was renamed to src/billing/levy.ts"]
    commit()
    git("mv", "src/billing/levy.ts", "src/vat.ts")
    write("src/vat.ts", CODE.replace("computeTax", "computeVat"))
    commit()
    assert reasons(memory) == [f"{TAX} was renamed to src/vat.ts, which has no computeTax"]
    assert [memory.search("tax").hits[0].stale] == [memory.get(saved.id).stale] == reasons(memory)
    memory.edit(saved.id, confirm=True)
    assert reasons(memory) == []
    memory.edit(saved.id, text="Tax is computed in computeVat in vat.ts.")
    os.remove("src/vat.ts")
    assert reasons(memory) == ["src/vat.ts is gone"]


def test_a_pack_says_so_and_a_reminder_follows_the_rename(memory):
    memory.add(FACT)
    reminder = memory.add("Round only at the end.", files=TAX)
    git("mv", TAX, "src/vat.ts")
    commit()
    pack = memory.context("where is tax computed?")
    assert pack.items[0].stale == f"{TAX} was renamed to src/vat.ts"
    assert pack.items[0].stale in pack.text
    assert reminder.id in [item.id for item in memory.conversation("s").about_files("src/vat.ts").items]


@pytest.mark.parametrize(
    ("text", "changes", "reason"),
    [
        (FACT, {TAX: CODE + "// More\n"}, None),
        (FACT, {TAX: "export {};\n"}, f"computeTax is no longer in {TAX}"),
        (
            FACT,
            {TAX: "import { computeTax } from '../app';\n", "src/app.ts": CODE},
            "computeTax has moved to src/app.ts",
        ),
        ("computeTax rounds down.", {TAX: "export {};\n", "src/app.ts": CODE}, None),
        ("computeTax rounds down.", {TAX: "export {};\n"}, f"computeTax is no longer in {TAX}"),
        (f"{TAX} rounds down.", {TAX: CODE.replace("line1", "item1").replace("  ", "\t")}, None),
        (f"{TAX} rounds down.", {TAX: "export * from 'a-tax-library';\n"}, f"{TAX} has been rewritten"),
        ("Create src/billing/refund.ts, as in Node.js or example.org/a.html.", {}, None),
    ],
)
def test_what_has_become_of_a_file_or_symbol(memory, text, changes, reason):
    memory.add(text)
    for path, code in changes.items():
        write(path, code)
    assert reasons(memory) == [reason] * bool(reason)


def test_another_branch_is_not_a_deletion(memory):
    git("switch", "-qc", "refunds")
    write("src/refund.ts", CODE.replace("Tax", "Refund"))
    write(TAX, CODE + "function taxOfRefund() {}\n")
    commit()
    memory.add_many(["Refunds are in src/refund.ts", f"taxOfRefund in {TAX} is negative"])
    git("switch", "-q", "main")
    assert reasons(memory) == []


def test_an_ignored_file_is_not_noted(memory):
    write(".gitignore", "local.env\n")
    write("local.env", "SOME_SETTING=1234567890\n")
    assert memory.add("Settings go in local.env").cites == ()


def test_it_works_without_git(memory, monkeypatch):
    memory.create()
    monkeypatch.setenv("PATH", "")
    memory.add(FACT)
    write(TAX, "export {};\n")
    assert reasons(memory) == [f"computeTax is no longer in {TAX}"]
    os.remove(TAX)
    assert reasons(memory) == [f"{TAX} is gone"]


def test_a_source_is_checked_by_what_git_knows(memory):
    memory.index(write("notes/tax.md", f"---\ndate: 2020-01-01\n---\n{FACT} Not in src/never.ts."))
    git("mv", TAX, "src/vat.ts")
    commit()
    assert reasons(memory) == [f"{TAX} was renamed to src/vat.ts"]


def test_the_measure_scores_a_history(memory):
    write("src/a.py", "".join(f"def step_{n}():\n    pass\n" for n in range(6)))
    commit()
    git("tag", "before")
    write("src/a.py", "".join(f"def step_{n}():\n    pass\n" for n in range(3)))
    commit()
    (marked, gone), (wrong, sound) = stale_marks(Path.cwd(), "before", "main", 6).values()
    assert (marked, wrong) == (gone, 0)
    assert min(gone, sound) > 0
