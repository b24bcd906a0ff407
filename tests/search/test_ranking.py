from datetime import UTC, datetime, timedelta

import pytest
from driving import ids, write

from recall import Recall
from recall.search.pipeline import search
from recall.search.query import Request
from recall.stores.workspace import Workspace

NOW = datetime(2026, 6, 10, tzinfo=UTC)


def note(name, text, days=0, **fields):
    return {"id": name, "text": text, "created": (NOW - timedelta(days)).isoformat(), **fields}


def ranked(memory, records, query, **options):
    memory.index(write("notes.jsonl", records))
    return ids(memory.search(query, now=NOW, **options))


def ranked_without(signal, memory, query):
    workspace = Workspace(memory.path, "none")
    found = search(workspace, workspace.layouts("all"), Request(query=query, now=NOW, without=frozenset({signal})))
    return [passage.hit().id for passage in found.passages]


def test_a_paraphrase_that_shares_no_word_is_found(hybrid):
    notes = [
        note("money", "Amounts are whole cents, never floats"),
        note("tide", "The tide feed reports UTC"),
        note("font", "Load the typeface once when the worker starts"),
    ]
    assert ranked(hybrid, notes, "how do we represent currency values?", mode="keyword") == []
    assert ranked(hybrid, notes, "how do we represent currency values?")[0] == "money"


@pytest.mark.parametrize("model", ["e5-small-v2", "all-MiniLM-L6-v2"])
def test_the_end_of_a_long_note_is_embedded(project, model):
    filler = "The build copies each file, checks its size, then logs (a, b, c) and goes on. "
    write("notes/cat.md", filler * 38 + "Our cat is frightened of thunderstorms and hides under the bed.")
    write("notes/van.md", filler * 38 + "Our van leaves the depot at noon and comes back in the evening.")
    memory = Recall(".recall", model=model)
    memory.index("notes")
    for query, name in (("which pet is scared by lightning?", "cat"), ("when does the lorry depart?", "van")):
        assert ids(memory.search(query, mode="vector"))[0] == f"notes/{name}.md"


def test_a_hit_shows_its_best_passage_and_line(hybrid):
    write(
        "a.md", "---\ntags: [ops]\n---\n# Guide\n\nIntro.\n\n## Backups\n\nThey run nightly.\n\n## Alerts\n\nPagers.\n"
    )
    hybrid.index("a.md")
    (hit,) = hybrid.search("when do backups run?").hits
    assert (hit.title, hit.text, hit.path, hit.line, hit.tags) == (
        "Guide",
        "## Backups\n\nThey run nightly.",
        "a.md",
        8,
        ["ops"],
    )


def test_an_old_exact_answer_beats_fresh_loose_ones(hybrid):
    loose = [note(f"n{n}", f"The staging environment had visitor number {n}") for n in range(100)]
    exact = note("old", "The staging database listens on port 5544", days=730)
    for mode in ("hybrid", "keyword"):
        assert ranked(hybrid, [*loose, exact], "which port does the staging database use?", mode=mode)[0] == "old"


@pytest.mark.parametrize(("older", "newer"), [(200, 1), (3, 2), (700, 400)])
@pytest.mark.parametrize("query", ["what is the retry limit?", "retry limit"])
def test_the_newer_value_of_a_fact_comes_first(memory, older, newer, query):
    notes = [note("old", "The retry limit is 3", older), note("new", "The retry limit is 5 attempts", newer)]
    assert ranked(memory, notes, query) == ["new", "old"]
    assert ranked(memory, notes, query, decay=False) == ["old", "new"]
    assert ranked(memory, notes, "what was the original retry limit?") == ["old", "new"]


def test_an_update_in_fresh_words_comes_first_in_a_chat_and_other_later_talk_does_not(hybrid):
    said = {
        "old": "I've started swimming at the Victoria baths on Monday evenings. How do I stop my goggles fogging?",
        "bike": "My bicycle chain keeps slipping when I go uphill. Is that something I can mend myself?",
        "new": "The Victoria baths gave Monday evenings to a polo club, so it's Thursdays for me. What should I eat?",
        "soup": "I have half a pumpkin and some red lentils left. Can you suggest a soup for tonight?",
    }
    turns = [
        note(name, text, 200 - 40 * at, thread=name, author="user") for at, (name, text) in enumerate(said.items())
    ]
    assert ranked(hybrid, turns, "which day do I go swimming now?")[:2] == ["new", "old"]
    assert ranked(hybrid, turns, "which day do I go swimming now?", decay=False)[0] == "old"
    assert ranked(hybrid, turns, "which day did I originally go swimming?")[0] == "old"
    assert ranked(hybrid, turns, "what is wrong with my bicycle?")[0] == "bike"


@pytest.mark.parametrize("query", ["when is Anna's birthday?", "what is the current port of billing?"])
def test_a_like_fact_on_another_subject_does_not_come_first(hybrid, query):
    texts = ["Anna's birthday is on 3 May", "Billing listens on port 8100"]
    notes = [note("right", texts["port" in query], 90), note("a", "Peter's birthday is on 9 June", 5)]
    assert ranked(hybrid, [*notes, note("b", "Search listens on port 8200", 5)], query)[0] == "right"


def test_being_a_moment_newer_does_not_beat_being_better(memory):
    notes = [note("best", "The retry limit is 3", 0.001), note("later", "The retry limit needs a review", 0)]
    assert ranked(memory, notes, "what is the retry limit?") == ["best", "later"]


@pytest.mark.parametrize("fields", [{"pinned": True}, {"category": "rule"}, {"category": "evergreen"}])
def test_some_memories_do_not_decay(memory, fields):
    notes = [note("old", "The retry limit is 3", 400, **fields), note("new", "The retry limit is 5 attempts", 1)]
    assert ranked(memory, notes, "current retry limit")[0] == "old"


def test_the_half_life_sets_the_pace_and_a_future_date_gives_no_advantage(memory):
    notes = [note("past", "otter one", 30), note("future", "otter two", -30), note("ancient", "otter six", 9000)]
    memory.index(write("a.jsonl", notes))

    def decays(half_life):
        hits = memory.search("current otter", now=NOW, half_life=half_life, explain=True).hits
        assert hits[0].id == "past"
        return {hit.id: hit.explain["shares"].get("decay", 0) for hit in hits}

    assert decays(3)["past"] < decays(30)["past"] < decays(300)["past"]
    assert decays(30)["future"] == decays(30)["ancient"] == 0


def test_a_named_period_brings_in_a_weak_match(memory):
    notes = [note(f"n{n}", f"deploy {n}", 100) for n in range(150)]
    notes.append(note("wanted", "a long day of meetings, lunch, reviews and one deploy", 1))
    assert ranked(memory, notes, "deploy yesterday")[0] == "wanted"
    assert "wanted" not in ranked_without("dates", memory, "deploy yesterday")


def test_the_reply_to_a_matching_question_is_found(memory):
    turns = ["Good morning", "Which queue do invoices go to?", "The slow one, since April", "Thanks", "Bye", "Ciao"]
    notes = [note(str(n), text, thread="chat") for n, text in enumerate(turns)]
    assert ranked(memory, notes, "invoices queue")[:2] == ["2", "1"]
    assert ranked_without("neighbours", memory, "invoices queue") == ["1"]


def test_an_author_that_is_named_comes_first(memory):
    notes = [note("about", "Robin, Robin: tea?", author="Kim"), note("by", "I drink tea most days", author="Robin")]
    assert ranked(memory, notes, "Robin tea")[0] == "by"
    assert ranked_without("authors", memory, "Robin tea")[0] == "about"


def test_a_quoted_phrase_beats_its_words(memory):
    notes = [note("words", "open half, half shut, open"), note("phrase", "Date ranges are half open in all tables")]
    assert ranked(memory, notes, '"half open"')[0] == "phrase"
    assert ranked(memory, notes, "half open")[0] == "words"


def test_near_duplicates_are_demoted_and_not_dropped(memory):
    text = "the cache warms up at start because the first request was slow for every customer in all regions"
    notes = [note(f"d{n}", f"{text} {n}") for n in range(5)] + [
        note("other", f"a cache of fonts {'also ' * 3}{'x y z ' * 6}")
    ]
    found = ranked(memory, notes, "cache")
    assert (len(found), found.index("other") < 3) == (6, True)
    assert ranked_without("duplicates", memory, "cache")[-1] == "other"


def test_a_memory_is_not_ranked_down_for_lacking_its_vector(hybrid):
    hybrid.index(write("notes/old.jsonl", [note(f"n{n}", f"deploy step {n} of the service") for n in range(12)]).parent)
    write("notes/new.jsonl", [note("new", "deploy the walrus service")])
    result = hybrid.search("deploy walrus", now=NOW)
    assert (result.mode, result.pending, ids(result)[0]) == ("hybrid", 1, "new")


def test_the_reranker_is_fused_with_the_legs(hybrid):
    notes = [
        note("topic", "Retry limits: retry, limit, retry policy"),
        note("answer", "A job is retried at most five times"),
    ]
    hybrid.index(write("notes.jsonl", notes))
    result = hybrid.search("how many times is a job retried?", rerank=True, explain=True)
    assert (result.degraded, ids(result)[0]) == (None, "answer")
    assert result.hits[0].explain["shares"]["rerank"] > 0 > result.hits[1].explain["shares"]["rerank"]
    assert {result.hits[0].explain[leg]["rank"] for leg in ("keyword", "vector")} <= {1, 2}
