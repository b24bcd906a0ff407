import json

import pytest
import typer
from typer.testing import CliRunner

from eval.cli.redaction import redaction
from eval.redaction import measure, speed
from eval.redaction.batches import batch
from eval.redaction.cases import Case, groups
from eval.redaction.second_opinion import kingfisher
from indexer.errors import UsageError
from indexer.redaction import Redactor

gate = Redactor()


@pytest.mark.parametrize(
    ("group", "target"),
    [("with a prefix", 1.0), ("without a prefix", 0.95), ("without a prefix, further places", 0.95)],
)
def test_recall_meets_its_target(group, target):
    cases = groups(seed=7)[group]
    assert all(case.leaks(case.text) for case in cases)
    assert sum(not case.leaks(gate.text(case.text)) for case in cases) >= target * len(cases)


def test_the_tuned_batch_is_masked_and_its_look_alikes_are_kept():
    secrets, harmless = batch("tuned", seed=7)
    assert all(case.leaks(case.text) for case in secrets)
    assert sum(not case.leaks(gate.text(case.text)) for case in secrets) >= 0.98 * len(secrets)
    assert [gate.text(text) for text in harmless] == harmless


def test_secrets_in_varied_words_are_masked_and_few_look_alikes_are():
    secrets, harmless = batch("varied", seed=7)
    assert all(case.leaks(case.text) for case in secrets)
    assert sum(not case.leaks(gate.text(case.text)) for case in secrets) >= 0.95 * len(secrets)
    assert sum(gate.text(text) != text for text in harmless) <= 0.02 * len(harmless)


def test_part_of_a_secret_is_a_leak():
    case = Case("shape", "§", "0123456789abcdef", "0123456789abcdef")
    assert case.leaks("[REDACTED:secret]89abcdef")
    assert not case.leaks("[REDACTED:secret]")


def test_kingfisher_finds_no_secret_after_the_gate():
    pytest.importorskip("kingfisher_sdk")
    scan = kingfisher()
    cases = [case for name in ("with a prefix", "without a prefix") for case in groups(seed=8)[name]]
    found = [case for case in cases if scan(case.text)]
    assert len(found) > len(cases) / 4
    assert not [case for case in found if any(map(case.leaks, scan(gate.text(case.text))))]


@pytest.mark.parametrize("name", speed.HOSTILE)
def test_hostile_input_settles(name):
    text = speed.hostile(name, 10_000)
    masked = gate.text(text, "external")
    assert masked.count("\n") == text.count("\n")
    assert gate.text(masked, "external") == masked


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(speed, "HOSTILE", {"one letter": ("", "A")})
    monkeypatch.setattr(measure, "kingfisher", lambda: None)
    app = typer.Typer()
    app.command()(redaction)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_command_reports_on_notes_without_showing_their_secrets(run, tmp_path):
    (tmp_path / "a.md").write_text("ana@example.org\nDB_PASSWORD=swordfish\n", encoding="utf-8")
    notes = json.loads(run("--notes", str(tmp_path), "--json"))["notes"]
    assert (notes["lines"], notes["spans"]) == (2, 1)
    assert notes["masked_lines"] == ["a.md:2: DB_PASSWORD=[REDACTED:secret]"]
    table = run("--notes", str(tmp_path))
    assert "not installed" in table
    assert "swordfish" not in table


def test_a_folder_without_notes_is_a_usage_error(run, tmp_path):
    with pytest.raises(UsageError, match="No notes"):
        run("--notes", str(tmp_path / "absent"))
