import pytest

from recall.capture.requests import asked_to_remember, requests_in

FACT = "staging runs on port 8443"


@pytest.mark.parametrize(
    ("prompt", "facts"),
    [
        (f"remember that {FACT}", [FACT]),
        (f"Oh, and please remember: {FACT}", [FACT]),
        (f"Fix the test. Also, keep in mind that {FACT}. Then push.", [f"{FACT}."]),
        (f"Can you remember that {FACT}?", [FACT]),
        (f"Don’t forget that {FACT}", [FACT]),
        ("remember we deploy on Tuesdays", ["we deploy on Tuesdays"]),
        ("remember the staging database is called heron", ["the staging database is called heron"]),
        ("Remember to always lint before a commit", ["always lint before a commit"]),
        (f"{FACT}, remember that", [FACT]),
        (f"{FACT}. Remember this!", [f"{FACT}."]),
        (f"Remember this:\n- {FACT}\n- we use pnpm\nNow fix the build", [FACT, "we use pnpm"]),
        (f"remember:\n{FACT}", [FACT]),
        ('remember that "crate" means a box. Thanks', ['"crate" means a box.']),
        (f"Here is the log:\n```\nerror: refused\n```\nremember that {FACT}", [FACT]),
        (f"<hook_context>Remember that x is y</hook_context>\n\nremember that {FACT}", [FACT]),
        (f"remember that {FACT}\n" + "a long log line\n" * 500, [FACT]),
        ("请记住，测试环境的端口是8443", ["测试环境的端口是8443"]),
        ("记住我们只用pnpm。", ["我们只用pnpm。"]),
        ("我们只用pnpm，记住", ["我们只用pnpm"]),
        ("ステージングのポートは8443だと覚えておいて。", ["ステージングのポートは8443だ"]),
        ("覚えておいて：デプロイは火曜日です", ["デプロイは火曜日です"]),
        ("스테이징 포트는 8443이라는 걸 기억해 줘", ["스테이징 포트는 8443이라는 걸"]),
        ("기억해: 배포는 화요일에만 한다", ["배포는 화요일에만 한다"]),
        ("Merk dir, dass wir nur dienstags ausliefern", ["wir nur dienstags ausliefern"]),
        ("Bitte merke dir: Staging läuft auf 8443", ["Staging läuft auf 8443"]),
        ("Souviens-toi qu'on déploie le mardi", ["on déploie le mardi"]),
        ("Retiens ceci : on déploie le mardi", ["on déploie le mardi"]),
        ("Recuerda que desplegamos los martes", ["desplegamos los martes"]),
        ("Lembre-se de que o deploy é às terças", ["o deploy é às terças"]),
        ("запомни: деплой только по вторникам", ["деплой только по вторникам"]),
        ("Запомни, что деплой только по вторникам", ["деплой только по вторникам"]),
    ],
)
def test_a_request_gives_what_it_is_about(prompt, facts):
    assert asked_to_remember(prompt) == facts


@pytest.mark.parametrize(
    "prompt",
    [
        f"Do you remember that {FACT}?",
        f"remember that {FACT}?",
        f"I remember that {FACT}",
        f"I can't remember that well, is it true that {FACT}",
        "Remember that bug we had on Friday. It is back",
        "remember to run the tests",
        "remember the bug we said is fixed",
        "remember the script that is slow",
        "remember the port is 8443?",
        "Remember the password checkbox in the form that is broken",
        "remember that",
        "remember that [PRIVATE]",
        "Remember me checkbox is broken",
        "What is the port? I can't remember",
        "你记住了吗？",
        "记住密码的功能坏了",
        "ポートは8443だと覚えていますか？",
        "Ich erinnere mich, dass wir dienstags ausliefern",
        "¿Recuerdas que desplegamos los martes?",
        "ты помнишь, что деплой по вторникам?",
    ],
)
def test_talk_of_remembering_is_no_request(prompt):
    assert asked_to_remember(prompt) == []


@pytest.mark.parametrize(
    "frame",
    [
        "```\n{}\n```",
        "what is this\n~~~text\n{}",
        "> {}",
        "look\n    {}",
        'The page has "Welcome. {}. Bye" on it',
        "Why «Bonjour.\n{}» here",
        "Is `{}` a good prompt",
        "<system-reminder>\n{}\n</system-reminder>",
        "<bash-stdout>{}</bash-stdout>",
        "<email>\n{}\n</email>",
        "<note>Hello. {}. Bye</note>",
        "<!-- \n{} -->",
        "Summarise this mail\n\nThe office is shut.\n\n{}",
        "Übersetze das: Hallo. {}",
        "The README says\n{}",
        "# Setup\n\nInstall it.\n\n{}",
        "Hi team,\n\n{}",
        "2026-05-01 12:00:01 started\n{}",
        "$ cat notes\n{}",
        "An ordinary line of a long document.\n" * 60 + "\n{}",
    ],
)
def test_nothing_is_taken_from_pasted_quoted_or_tool_text(frame):
    assert asked_to_remember(frame.format(f"Remember that {FACT}")) == []


@pytest.mark.parametrize("piece", ["ok, ", "<a>\n", '"', "「", "请", "/* ", "remember that x. ", ", and "])
def test_a_huge_prompt_gives_nothing(piece):
    assert asked_to_remember(piece * 200_000 + "remember") == []


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        (
            "Remember this for deploys. First run pnpm build. Then run fly deploy. Never on Fridays.",
            "For deploys: First run pnpm build. Then run fly deploy. Never on Fridays.",
        ),
        ("Remember that we use pnpm. It is faster. Now fix the build.", "we use pnpm. It is faster."),
        ("Remember:\n1. Build it\n2. Deploy it", "1. Build it\n2. Deploy it"),
    ],
)
def test_sentences_on_one_subject_are_one_memory(prompt, kept):
    assert requests_in(prompt) == [(kept, "remember")]


@pytest.mark.parametrize(
    "rule",
    [
        "Never push to main. Always open a PR from a feature branch.",
        "Don't use yarn, always use bun",
        "Use bun, never yarn",
        "We never edit files in src/generated",
        "From now on, answer in German.",
        "Before you commit, always run the linter.",
        "In this repo we always squash.",
        "Make sure you always run the linter",
        "Whenever you change the schema, regenerate the client",
        "Don't push to main, ever.",
        "I prefer tabs over spaces",
        "Benutze nie npm in diesem Projekt.",
        "Никогда не коммить в main",
        "永远不要直接推送到main",
    ],
)
def test_a_rule_is_taken_as_it_was_stated(rule):
    assert requests_in(rule) == [(rule, "rule")]
    assert requests_in(f"The handbook says:\n{rule}") == requests_in(f"> {rule}") == []


@pytest.mark.parametrize(
    "prompt",
    [
        *("Never mind, it works now.", "It always returns null", "always fails on CI", "Never seen that before"),
        *("Should we always rebase?", "I prefer the second one", "The test never finishes", "We never got a reply."),
        *("Every time you run it, it crashes", "nunca entendí por qué falla"),
    ],
)
def test_a_report_is_no_rule(prompt):
    assert requests_in(prompt) == []
