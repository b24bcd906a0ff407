"""What holds for every method of `Recall`: how times are read, and what an error may say."""

import time
import traceback
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from driving import write

from recall import Recall, RecallError

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture(params=["America/Los_Angeles", "Asia/Tokyo"])
def zone(request, monkeypatch):
    """The machine's zone."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield ZoneInfo(request.param)
    time.tzset()


def test_a_day_is_the_askers_day(memory, zone):
    times = {"eve": (14, 23), "dawn": (15, 1), "night": (15, 23), "morrow": (16, 1)}
    notes = {name: datetime(2026, 9, *at, tzinfo=zone) for name, at in times.items()}
    notes |= {"dated before": "2026-09-14", "dated": "2026-09-15", "dated after": "2026-09-16"}
    memory.add_many({"text": f"tide {name}", "created": created} for name, created in notes.items())
    wanted = {"tide dawn", "tide night", "tide dated"}
    for since in ("2026-09-15", "15 September 2026", date(2026, 9, 15), datetime.fromisoformat("2026-09-15")):
        assert {each.text for each in memory.list(since=since, before="2026-09-16")} == wanted
    assert {hit.text for hit in memory.search("tide", since="2026-09-15", before="2026-09-16").hits} == wanted
    saved = memory.add("The ferry", created="2026-09-15 20:00", valid_until="2099-01-01")
    assert saved.created == datetime(2026, 9, 15, 20, tzinfo=zone)
    assert saved.valid_until == datetime(2099, 1, 1, tzinfo=zone)


def test_a_server_searches_in_the_zone_of_now(memory, zone):
    memory.add("tide", created=datetime(2026, 9, 14, 23, 30, tzinfo=UTC))
    found = (memory.search("tide", since="2026-09-15", now=f"2026-09-20T12:00{at}") for at in ("+02:00", "-02:00"))
    assert [len(each.hits) for each in found] == [1, 0]


@pytest.mark.parametrize(
    "call",
    [
        lambda memory, text: Recall(memory.path, background=text),
        lambda memory, text: memory.get(text),
        lambda memory, text: memory.search("x", since=text),
        lambda memory, text: memory.add("x", sensitivity=text),
        lambda memory, text: memory.add_many([{"text": "x", "supersedes": text}]),
        lambda memory, text: memory.for_agent().edit(text, pin=True),
        lambda memory, text: memory.index(text),
        lambda memory, text: memory.export(output=f"{text} {'long ' * 60}"),
    ],
)
def test_no_error_quotes_a_secret(memory, call):
    with (memory.path / "config.toml").open("a") as config:
        config.write("\n[redaction]\npatterns = ['ACME-[0-9]+']\n")
    for secret in (SECRET, "ACME-" + "4711"):
        with pytest.raises((RecallError, OSError)) as raised:
            call(memory, secret)
        told = "".join(traceback.format_exception(raised.value)) + repr(raised.value)
        assert ("[REDACTED" in told, secret in told) == (True, False)


def test_the_place_of_a_missing_store_is_masked_too(project):
    with pytest.raises(RecallError, match="REDACTED") as raised:
        _ = Recall(SECRET).name
    assert SECRET not in str(raised.value)


def test_any_tag_can_be_filtered_by(memory):
    memory.index(write("rota.md", '---\ntags: [on call, "Smith, Jo", C++]\n---\nThe rota'))
    memory.add("Another rota", tags=["on", "call"])
    for tag in ("on call", "Smith, Jo", "c++"):
        assert [hit.id for hit in memory.search("rota", tags=tag).hits] == ["rota.md"]
