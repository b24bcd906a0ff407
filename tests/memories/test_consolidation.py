from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from driving import invoke, run, write

from eval.truth import alike_pairs

DATASETS = Path(__file__).parents[2] / "datasets"
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def test_a_year_of_use(memory):
    memory.index(DATASETS / "sample")

    def add(days_ago, text, category="note", **more):
        return memory.add(text, category, NOW - timedelta(days_ago), **more).id

    for month in range(12, 0, -1):
        add(30 * month, f"Working on milestone {13 - month}", key="task")
        lesson = add(30 * month, "Restart the label daemon after changing rolls", "learning")
    trace = add(200, "Checking the solver's seed", "trace", thread="bug", valid_until=NOW - timedelta(190))
    todo = add(150, "Ask the dairy about returnable lids", "todo", tags="farm-imports")
    add(140, "Thistle Farm sends prices by fax", "fact", tags=["farm_import"])
    kept, spare = add(100, "Vans are washed on Mondays.", "fact"), add(20, "vans are washed on Mondays")
    old, new = (
        add(90, "The cold room is kept at 4 degrees", "fact"),
        add(5, "The cold room is kept at 2 degrees", "fact"),
    )
    add(300, "Keep the packing screen high in contrast", pin=True)

    before = len(memory.list(status="all"))
    report = memory.consolidate(apply=True, now=NOW)
    found = {(each.kind, *each.ids) for each in report.findings if each.kind != "tags"}
    planted = {("duplicate", kept, spare), ("contradiction", old, new), ("expired", trace), ("stale", todo)}
    assert planted | {("recurring", lesson)} <= found
    assert len(found) <= 10, found
    assert {"farm-imports", "farm_import"} in [set(each.texts) for each in report.findings if each.kind == "tags"]
    assert sorted(report.archived) == sorted([spare, trace])
    assert len(memory.list(status="all")) == before
    assert memory.consolidate(apply=True, now=NOW).archived == []
    assert memory.edit(spare, status="active").status == "active"
    assert "contradiction" in invoke("recall", "consolidate", "--model", "none")


def test_only_what_adds_nothing_is_archived(memory):
    memory.index(write("notes.jsonl", [{"id": name, "text": "Vans are electric"} for name in "ab"]))
    memory.add("Lids are returnable", tags="dairy")
    memory.add("lids are returnable", tags="packaging")
    memory.add("C++ is used for the solver")
    memory.add("C# is used for the solver")
    report = memory.consolidate(apply=True)
    assert (len([each for each in report.findings if each.kind == "duplicate"]), report.archived) == (2, [])


@pytest.mark.parametrize("more", [{"when": "order lids"}, {"metadata": {"user": "ana"}}, {"author": "ana"}])
def test_a_copy_with_something_of_its_own_is_kept(memory, more):
    memory.add("Lids are returnable", tags="dairy")
    memory.add("lids are returnable", **more)
    assert memory.consolidate(apply=True).archived == []


def pairs(memory):
    return [(each.kind, *each.texts) for each in memory.consolidate().findings]


def test_two_events_are_neither_a_contradiction_nor_a_duplicate(memory):
    for day, commit, count in [(1, "2bac143", 335), (2, "27e20c4", 398), (3, "27e20c4", 398)]:
        lines = [
            f"- Committed: `{commit}` on the main branch of the shop",
            f"- Финальный прогон pytest: {count} тестов, все зелёные",
            f"- The cache for the price list is kept for {count} seconds" * (day < 3),
        ]
        write(f"memory/2026-03-0{day}.md", "\n".join(lines))
    memory.index("memory")
    memory.add("Deployed version 41 of the shop")
    memory.add("Deployed version 42 of the shop")
    ((kind, older, newer),) = pairs(memory)
    assert (kind, "335 seconds" in older, "398 seconds" in newer) == ("contradiction", True, True)


def test_the_report_is_short_and_the_surest_come_first(memory):
    memory.index(write("notes.jsonl", [{"id": str(at), "text": "Vans are electric"} for at in range(13)]))
    memory.add("The cold room is kept at 4 degrees", tags="planned")
    memory.add("The cold room is kept at 2 degrees", tags="planning")
    assert [kind for kind, *_ in pairs(memory)] == ["contradiction"] + ["duplicate"] * 12
    short, whole = (run("consolidate", "--model", "none", *more) for more in ([], ["--all"]))
    assert (short.stdout.count("duplicate:"), whole.stdout.count("duplicate:")) == (10, 12)
    assert "duplicate (2)" in short.stderr


@pytest.mark.parametrize("with_model", [False, True])
def test_precision_on_held_out_pairs(embedder, with_model):
    for name, (right, of) in alike_pairs(DATASETS / "pairs.jsonl", embedder if with_model else "none").items():
        assert right >= (0.8 if "precision" in name else 0.3) * of
