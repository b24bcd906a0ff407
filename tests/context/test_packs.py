"""What an agent is told for prompts as people type them."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from driving import ids, run_json, write

NOW = datetime(2026, 8, 20, 12, tzinfo=UTC)
FILLER = "Each step is logged, and the log is kept for a month so that anyone can read what was done and by whom. "
RUNBOOK = f"""\
# Billing runbook

## Deploy

Merge to main, and the pipeline ships the billing service to the cluster. {FILLER * 4}

## Rollback

{FILLER * 3}To rollback billing, run `shipit revert --to last-good`. {FILLER * 2}

## Backups

The ledger database is dumped every night at two. {FILLER * 4}

## Restoring

Load the newest nightly dump with `pg_restore --clean`. {FILLER * 4}
"""


@pytest.fixture(params=["memory", "hybrid"])
def store(request):
    """A runbook among other notes, without the model and with it."""
    memory = request.getfixturevalue(request.param)
    write("docs/runbook.md", RUNBOOK)
    subjects = ["crates", "vans", "farms", "labels", "drivers", "recipes", "tills", "fridges"]
    write("docs/log.jsonl", [{"text": f"Counted the {subjects[n % 8]} at depot {n}."} for n in range(48)])
    memory.index("docs")
    return memory


@pytest.mark.parametrize("prompt", ["how do i rollback", "ok and how do i rollback"])
def test_the_section_that_matches_is_told_and_not_the_first(store, prompt):
    first = store.context(prompt, budget=1000).items[0]
    assert "shipit revert --to last-good" in first.text
    assert "Rollback" in store.get(f"{first.path}:{first.line}").text.partition("\n")[0]


def test_a_long_file_gives_two_sections_to_a_pack_and_one_hit_to_a_search(store):
    prompt = "when is the ledger database dumped, and how do i load the nightly dump with pg_restore"
    text = store.context(prompt, budget=1000).text
    assert ("every night at two" in text, "pg_restore --clean" in text) == (True, True)
    assert ids(store.search(prompt)).count("docs/runbook.md") == 1


def test_a_small_budget_keeps_the_sentence_that_matched(store):
    pack = store.context("how do i rollback billing", budget=150)
    assert "To rollback billing, run `shipit revert --to last-good`." in pack.text
    assert pack.tokens <= 150


def test_a_follow_up_is_about_the_prompt_before(store):
    before = ["when is the ledger database dumped?"]
    assert store.context("and how do i load one back?", previous=before).items[0].id == "docs/runbook.md"
    assert "pg_restore --clean" in store.context("and how do i load one back?", previous=before).text
    assert store.context("thanks", previous=before).text == ""


def test_a_follow_up_with_no_word_of_its_own_is_answered_by_keywords(memory):
    memory.index(write("runbook.md", RUNBOOK))
    assert "every night at two" in memory.context("at what hour?", previous=["is the ledger database dumped"]).text


@pytest.mark.parametrize(
    ("before", "answer"), [("is the ledger database dumped", "nightly"), ("is the invoice archive dumped", "Sundays")]
)
def test_the_previous_prompt_chooses_between_two_answers_by_keywords(memory, before, answer):
    texts = ["The ledger database backup runs nightly.", "The invoice archive backup runs on Sundays."]
    memory.index(write("log.jsonl", [{"text": text} for text in texts]))
    pack = run_json("context", "when does its backup run?", "--previous", before, RECALL_MODEL="none")
    assert answer in pack["items"][0]["text"]


def test_what_a_person_said_comes_up_for_the_task_that_it_bears_on(hybrid):
    hybrid.index(write("runbook.md", RUNBOOK))
    told = hybrid.add("Run the formatter before committing.", "preference")
    hybrid.add("The office plants are watered on Mondays.")
    assert hybrid.context("commit this and push").items[0].id == told.id


def test_an_old_value_is_marked_and_never_told_alone(store):
    old, new = (store.add(f"The cache TTL is {seconds} seconds.") for seconds in (60, 300))
    conversation = store.conversation("s")
    for pack in (store.context(), store.context("what is the cache TTL?")):
        assert {item.id: item.newer for item in pack.items if "TTL" in item.text} == {old.id: new.id, new.id: None}
        assert f"may be outdated by id {new.id}" in pack.text
    for number in range(4):
        store.add(f"Depot {'ABCD'[number]} is {['shut', 'painted', 'sold', 'flooded'][number]}.")
    assert ("300" in (orientation := conversation.context().text), old.id in orientation) == (True, False)
    assert {item.id for item in conversation.context("what is the cache TTL?").items} >= {old.id, new.id}


def test_a_repeated_prompt_brings_nothing_more(store):
    conversation = store.conversation("s")
    assert conversation.context("how do i rollback billing", budget=400).text
    assert conversation.context("how do i rollback billing", budget=400).text == ""


def write_journal(memory):
    days = {"02": "Pruned the apple trees.", "03": "Mended the greenhouse door.", "04": "Ordered seed potatoes."}
    for day, text in days.items():
        write(f"journals/2026_08_{day}.md", f"- {text} It took most of the afternoon.\n")
    memory.index("journals")


@pytest.mark.parametrize(
    "prompt", ["what did I do on 3 August?", "8月3日做了什么", "Was habe ich am 3. August gemacht?"]
)
def test_a_question_by_date_alone_gives_that_day(store, prompt):
    write_journal(store)
    assert "greenhouse" in store.search(prompt, now=NOW).hits[0].text
    assert "greenhouse" in store.context(prompt, now=NOW).items[0].text


@pytest.mark.parametrize(("zone", "hour", "minute"), [("Asia/Tokyo", 0, 4), ("America/Los_Angeles", 17, 30)])
def test_yesterday_is_the_askers_own(memory, zone, hour, minute):
    write_journal(memory)
    now = datetime(2026, 8, 4, hour, minute, tzinfo=ZoneInfo(zone))
    assert "greenhouse" in memory.search("what did I do yesterday?", now=now).hits[0].text


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_without_a_time_the_day_is_the_machines(memory, zone):
    """At any hour, one of these zones is on another day than UTC."""
    today = datetime.now(ZoneInfo(zone)).date()
    for back in range(4):
        write(f"journals/{today - timedelta(back)}.md", f"Walked {back} miles along the river.\n")
    memory.index("journals")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        hits = memory.search("what did I do yesterday?").hits
    time.tzset()
    assert "Walked 1 miles" in hits[0].text


def test_last_week_and_open_ranges_choose_among_logs(memory):
    for day, text in {"08-03": "修复了登录问题", "08-12": "修复了导出问题", "08-19": "修复了上传问题"}.items():
        write(f"logs/2026-{day}.md", text)
    queues = [("Redis", "2026-02-01"), ("Postgres", "2026-06-10")]
    write("logs/q.jsonl", [{"text": f"The job queue is {name}", "created": day} for name, day in queues])
    memory.index("logs")
    assert "导出" in memory.search("上周修复了什么问题", now=NOW).hits[0].text
    assert "Redis" in memory.search("What was the job queue before June 2026?", now=NOW).hits[0].text


def test_a_role_is_no_author_and_either_side_of_a_chat_is_found(memory):
    turns = [
        ("user", "I spilt red wine on my linen shirt, any tips?"),
        ("assistant", "For red wine on a linen shirt, soak it in cold water with oxygen bleach. " + FILLER),
        ("user", "Which table has the orders?"),
    ]
    memory.index(
        write("c.jsonl", [{"id": str(n), "author": a, "text": t, "thread": "c"} for n, (a, t) in enumerate(turns)])
    )
    assert ids(memory.search("what did I spill on my linen shirt?"))[0] == "0"
    assert ids(memory.search("what did you suggest for the linen shirt?"))[0] == "1"
    assert all("author" not in hit.explain["shares"] for hit in memory.search("user table", explain=True).hits)


def test_a_hit_explains_its_shares_and_its_weakness(store):
    best = store.search("rollback billing", explain=True).hits[0]
    assert (best.weak, "weak because" in best.explain, 0 < best.score <= 1) == (False, False, True)
    assert best.explain["shares"]["shared words"] > 0
    assert best.explain["why"]
    aside = store.search("what is the capital of Peru, step by step?", explain=True).hits[0]
    assert aside.weak
    assert "the chance that the store has an answer" in aside.explain["weak because"]


def test_a_slip_is_corrected_and_said(store):
    result = store.search("rolback")
    assert (ids(result)[0], result.warnings) == ("docs/runbook.md", ["searched for 'Rollback' in place of 'rolback'"])


@pytest.mark.parametrize("budget", [1000, 190])
def test_code_keeps_its_indentation_whole_and_in_an_excerpt(memory, budget):
    code = "worker:\n  limits:\n    memory: 2Gi\n  replicas: 3"
    memory.index(write("docs/worker.md", f"# Worker\n\n{FILLER * 5}\n\n```yaml\n{code}\n```\n"))
    pack = memory.context("worker memory limits 2Gi", budget=budget)
    assert ("\n".join(f"  > {line}" for line in code.splitlines()) in pack.text, "[…]" in pack.text) == (
        True,
        budget < 1000,
    )
