import json
import re
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path
from random import Random
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval.redaction import ANYWHERE, PREFIXED, fill, pem
from indexer.errors import RecallError, UsageError
from indexer.memory import Link, Memory
from indexer.redaction import Destination, RedactionError, Redactor, policy

gate = Redactor()
TOKEN = PREFIXED["GitHub classic"](Random(1))
DESTINATIONS = get_args(Destination)
OUTWARD = ("logs", "external", "cross-project")

TUNED = Path(__file__).with_name("tuned.txt").read_text("utf-8").replace("\\n", "\n")
FRAGMENTS = [
    *(part for place in ANYWHERE for part in place.split("§")),
    *re.split(r"\{\w*\}|\n", TUNED),
    *pem(Random(2))[:2],
    *[TOKEN, fill("{a24}", Random(3)), "hunter22", "a@b.example", "10.1.2.3", "db.internal", "\ud800"],
    *["<private>", "</private>", "[PRIVATE]", "[REDACTED:email]", "[REDACTED:", *"\n\r\"'\\ =:|,@]é"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)


@settings(max_examples=400, deadline=None)
@given(texts, st.sampled_from(DESTINATIONS))
def test_masking_is_idempotent_and_keeps_lines(text, destination):
    masked = gate.text(text, destination)
    assert gate.scan(masked, destination) == (masked, {})
    assert masked.count("\n") == text.count("\n")
    assert TOKEN.encode() not in masked.encode("utf-8")


@settings(max_examples=200, deadline=None)
@given(texts, texts, st.sampled_from(["note", "password", "token"]))
def test_a_memory_is_masked_as_its_strings_are_and_only_once(first, second, key):
    redacted = gate.memory(Memory(id=first, text=second, title=first, extra={key: [second], first: 1}))
    assert (redacted.title, redacted.text) == (gate.text(first), gate.text(second))
    assert gate.memory(redacted) == redacted


@pytest.mark.parametrize("field", [spec for spec in fields(Memory) if "str" in spec.type], ids=lambda spec: spec.name)
def test_every_field_passes_the_gate(field):
    value = {"tuple": (TOKEN,), "Mapping": {"a": [{TOKEN: 1, "b": [TOKEN]}]}}.get(field.type.split("[")[0], TOKEN)
    redacted = gate.memory(replace(Memory(id="a", text="b"), **{field.name: value}))
    assert TOKEN not in json.dumps(redacted.to_json())
    assert redacted.redaction == gate.stamp


def test_a_clean_memory_only_gains_the_stamp():
    memory = Memory(id="a", text="The key point.", tags=("x",), links=(Link("b"),), extra={"n": [1, None]})
    assert gate.memory(memory) == replace(memory, redaction=gate.stamp)
    assert not gate.masked_in(memory)


def test_values_under_credential_names_are_masked():
    def extra(secret, number):
        pair = {"name": "DB_PASSWORD", "value": secret}
        return {
            "db": {"password": secret, "port": 5432},
            "passcode": number,
            "env": [pair],
            "max_tokens": 100000,
        }

    memory = Memory(id="a", text=f"{TOKEN} <private>x</private>", extra=extra("swordfish", 482913))
    assert gate.memory(memory).extra == extra("[REDACTED:secret]", "[REDACTED:secret]")
    assert gate.masked_in(memory) == {"secret": 3, "github-token": 1, "private": 1}


@pytest.mark.parametrize("form", ["{}@example.org", "<private>{}</private>", "{}@example.org \ud800"])
def test_masked_names_stay_distinct_and_links_still_lead_to_them(form):
    ana, bob = (
        gate.memory(
            Memory(id=name, text="", thread=name, author=name, key=name, supersedes=(name,), links=(Link(name),))
        )
        for name in (form.format("ana"), form.format("bob"))
    )
    assert ana.id != bob.id
    assert {ana.thread, ana.author, ana.key, *ana.supersedes, ana.links[0].to} == {ana.id}
    assert "ana" not in ana.id
    assert gate.memory(ana) == ana


def test_masked_keys_do_not_overwrite_each_other():
    extra = {"ana@example.org": 1, "bob@example.org": 2}
    assert list(gate.memory(Memory(id="a", text="", extra=extra)).extra.values()) == [1, 2]


def test_lone_surrogates_are_replaced():
    assert gate.text("a\ud83d b") == "a\ufffd b"
    assert gate.memory(Memory(id="a", text="\udc80")).text == "\ufffd"


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize(
    "host",
    [
        "10.0.3.7",
        "172.20.1.1",
        "192.168.0.9",
        "100.100.1.2",
        "fd12:3456::1",
        "db.internal",
        "a.b.svc.cluster.local",
    ],
)
def test_internal_hosts_are_masked_on_the_way_out(host, destination):
    text = f"See http://{host}/x or {host}."
    assert (host not in gate.text(text, destination)) == (destination in OUTWARD)
    assert (host not in gate.memory(Memory(id="a", text=text), destination).text) == (destination in OUTWARD)


def test_public_addresses_and_file_names_survive_on_the_way_out():
    text = "8.8.8.8 127.0.0.1 172.32.0.1 v10.1.2.3 10.1.2.3.4 settings.local.json .env.local threading.local()"
    assert gate.text(text, "external") == text


def test_which_sensitivities_go_where():
    admitted = {place: list(policy(place).admits) for place in DESTINATIONS}
    assert admitted.pop("local") == ["public", "internal", "private", "secret"]
    assert admitted.pop("external") == ["public"]
    assert list(admitted.values()) == [["public", "internal"]] * 3


def test_an_unknown_destination_is_refused():
    with pytest.raises(UsageError, match="cross-project"):
        gate.text("a", "elsewhere")


def test_users_can_add_patterns_and_allow_values():
    custom = Redactor([r"^ЗАКАЗ-\d+", "x*", "REDACTED", "active"], ["*@Team.example"])
    masked = custom.text("ЗАКАЗ-12 ana@team.example bob@other.org é")
    assert masked == "[REDACTED:custom] ana@team.e[REDACTED:custom]ample [REDACTED:email] é"
    assert custom.text(masked) == masked
    memory = custom.memory(Memory(id="a", text="ЗАКАЗ-12"))
    assert (memory.text, memory.status) == ("[REDACTED:custom]", "active")


def test_allowing_a_value_does_not_show_private_text():
    assert Redactor(allow=["*"]).text("<private>a</private>") == "[PRIVATE]"


@pytest.mark.parametrize("patterns", [["("], ["(?<=a)b"], ["\ud800"], "abc", [1]])
def test_a_bad_pattern_is_a_usage_error(patterns, capfd):
    with pytest.raises(UsageError):
        Redactor(patterns)
    assert capfd.readouterr().err == ""


def test_the_stamp_follows_the_settings_but_not_their_order():
    assert len({gate.stamp, Redactor(["a"]).stamp, Redactor(allow=["a"]).stamp}) == 3
    assert Redactor(["a", "b"]).stamp == Redactor(["b", "a"]).stamp


@pytest.mark.parametrize("fault", [lambda data, *_: data, lambda data, *_: int(data)], ids=["left over", "crash"])
def test_a_fault_raises_and_quotes_nothing(fault, monkeypatch):
    monkeypatch.setattr("indexer.redaction.apply", fault)
    for attempt in (lambda: gate.text(TOKEN, "external"), lambda: gate.memory(Memory(id="a", text=TOKEN))):
        with pytest.raises(RedactionError) as caught:
            attempt()
        assert isinstance(caught.value, RecallError)
        assert TOKEN not in str(caught.value)


def test_reading_the_stamp_does_not_load_the_engine():
    code = "import sys, indexer.redaction as r; print(r.Redactor().stamp, 're2' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True)
    assert output.stdout.split() == [gate.stamp, "False"]
