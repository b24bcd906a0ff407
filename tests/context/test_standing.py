"""What always holds: rules at the task, the orientation, and the profile of an application's user."""

from datetime import UTC, datetime, timedelta

from driving import write

THINGS = ["crates", "vans", "labels", "tills", "fridges", "pallets", "invoices", "rotas", "scales", "trolleys"]


def approve(memory, *rules):
    saved = memory.add_many({"category": "rule"} | rule for rule in rules)
    memory.review(accept=[each.id for each in saved])
    return saved


def many_rules(count):
    return [{"text": f"At depot {n}, count the {THINGS[n % 10]} twice before the shift ends."} for n in range(count)]


def test_a_cue_brings_a_rule_up_and_is_never_shown(hybrid):
    cues = ["tidy the history and update the PR", "squash my commits", "rebase this branch"]
    rule, *_ = approve(
        hybrid, {"text": "Once somebody has begun to read it, only add on top.", "when": cues}, *many_rules(8)
    )
    pack = hybrid.conversation("c").context("clean up these commits before they look again")
    assert [item.id for item in pack.items] == [rule.id]
    assert not any(cue in pack.text for cue in cues)
    assert hybrid.conversation("c").context("why is the sky blue?").text == ""


def test_without_cues_the_situation_bridges_a_task_and_its_rule(hybrid):
    texts = ["We use pnpm here, never npm or yarn.", "I am vegetarian.", "No deploys on Fridays."]
    saved = [hybrid.add(text, "preference") for text in texts]
    tasks = ["add the zod library to the project", "find me a place for dinner tonight", "roll this out to production"]
    for task, wanted in zip(tasks, saved, strict=True):
        assert hybrid.conversation(task).context(task).items[0].id == wanted.id


def test_a_plain_note_comes_with_a_task_that_has_none_of_its_words(hybrid):
    write("docs/log.jsonl", [{"text": f"Counted the {THINGS[n % 10]} at depot {n}."} for n in range(200)])
    hybrid.index("docs")
    notes = {
        "bump the version and publish the package": "Releases go out only from a signed tag, through the CI workflow.",
        "find me a hotel in lyon for two nights": "The company pays up to 140 euros for a room, breakfast included.",
        "stick a LICENSE file in this repo": "Legal wants Apache 2.0 on everything that we open-source.",
    }
    hybrid.add_many({"text": text, "category": "decision"} for text in notes.values())
    for task, text in notes.items():
        assert [item.text for item in hybrid.conversation(task).context(task).items][:1] == [text]
    assert hybrid.conversation("c").context("why is the sky blue?").text == ""


def test_the_orientation_has_every_rule_pin_and_preference(memory):
    old = datetime.now(UTC) - timedelta(300)
    standing = approve(memory, *many_rules(20))
    standing += [
        memory.add("I like short answers.", "preference", old),
        memory.add("The mate signs.", "fact", old, pin=True),
    ]
    memory.add_many({"text": f"The {thing} were counted.", "category": "decision"} for thing in THINGS)
    text = memory.context().text
    assert [each.text for each in standing if each.text not in text] == []
    assert "exist than fit" not in text


def test_rules_that_do_not_fit_are_counted_and_the_most_used_come_first(memory):
    (used,) = approve(memory, {"text": "Never leave the forklift charging overnight.", "created": "2025-01-01"})
    approve(memory, *many_rules(120))
    memory.add("Halfway through the refunds.", key="task")
    assert used.text in memory.conversation("c").context("leave the forklift charging overnight").text
    pack = memory.context()
    told = [item for item in pack.items if item.section == "rule"]
    assert (told[0].id, "Halfway through" in pack.text) == (used.id, True)
    assert f"More approved rules exist than fit here: {121 - len(told)}." in pack.text


def test_rules_leave_room_for_the_answer_and_the_one_for_the_task_is_among_them(memory):
    (wanted,) = approve(memory, {"text": "Never leave the forklift charging overnight.", "created": "2025-01-01"})
    approve(memory, *many_rules(120))
    memory.add("The forklift charger is behind the cold room.")
    text = memory.context("where is the forklift charger? I want to leave it charging", budget=600).text
    assert (wanted.text in text, "behind the cold room" in text) == (True, True)


def test_a_rule_of_the_orientation_is_told_once_more_at_its_task(memory):
    (rule,) = approve(memory, {"text": "Never leave the forklift charging overnight."})
    conversation, task = memory.conversation("c"), "leave the forklift charging overnight"
    packs = [conversation.context(each) for each in (None, None, task, task)]
    assert [rule.text in pack.text for pack in packs] == [True, False, True, False]


def chat(memory):
    turns = [
        ("user", "Hi! Please call me Sam. I live in Berlin."),
        ("user", "Write me a haiku."),
        ("assistant", "My name is Robin, and I live in the cloud."),
        ("user", "My sister lives in Toronto. Am I allergic to cats?"),
        ("user", "I have a severe peanut allergy. Any tips for parties?"),
        ("user", "I use a wheelchair, by the way."),
        ("user", "We finally moved to Lisbon last week!"),
        ("user", "I play the cello on Sundays."),
    ]
    start = datetime.now(UTC) - timedelta(30)
    memory.add_many(
        {"text": text, "author": author, "thread": "t", "created": start + timedelta(n)}
        for n, (author, text) in enumerate(turns)
    )


def test_an_application_is_always_told_its_users_profile_and_pins(memory):
    user = memory.namespace("sam")
    chat(user)
    user.add("Answers in metric units.", pin=True)
    pack = user.context("Give me a recipe for dinner tonight")
    profile = [
        "I have a severe peanut allergy.",
        "I use a wheelchair, by the way.",
        "We finally moved to Lisbon last week!",
    ]
    assert [item.text for item in pack.items] == [*profile, "Please call me Sam.", "Answers in metric units."]
    assert memory.namespace("other").context("Give me a recipe for dinner tonight").text == ""


def test_what_do_you_know_about_me(memory):
    chat(memory)
    for pack in map(memory.context, ("What do you know about me?", "Was weißt du über mich?", None)):
        assert all(words in pack.text for words in ("peanut", "Lisbon", "cello", "Sam"))
        assert not any(words in pack.text for words in ("haiku", "Robin"))


def test_a_project_with_files_has_no_profile(memory):
    memory.index(write("notes.md", "The vans are washed on Sundays."))
    memory.add("I live in Berlin.")
    assert memory.context("rename this variable").text == ""
