import json
import os
from pathlib import Path

import pytest
import typer
from kingfisher_sdk import Scanner
from typer.testing import CliRunner

from eval.cli.main import redaction
from eval.redaction import Case, batch, with_a_prefix
from indexer.errors import UsageError
from indexer.redaction import Redactor

gate = Redactor()
SECRETS, HARMLESS = batch(Path(__file__).with_name("tuned.txt").read_text("utf-8"), seed=7)

# A start, and a unit that is repeated after it.
HOSTILE = {
    "one letter": ("", "A"),
    "a private key without an end": ("-----BEGIN " + "PRIVATE KEY-----\n", "QUJD" * 16 + "\n"),
    "private key headers": ("", "-----BEGIN " + "PRIVATE KEY-----"),
    "a URL of colons": ("postgres://", "seg:"),
    "URL schemes": ("", "a://b:"),
    "assignments": ("", "token="),
    "assignments with values": ("", "a_token=x1y2z3&"),
    "open quotes": ("", 'password="a\\'),
    "credential words": ("", "key "),
    "token prefixes": ("", "sk-eyJ"),
    "at signs": ("", "a.b@"),
    "addresses": ("", "a@b.cc "),
    "dotted numbers": ("", "10."),
    "table rows": ("", "| key | token |\n"),
    "commands": ("", "mysql curl -u "),
    "questions": ("", "password?\nab: "),
    "names beside credential words": ("", "pw ab12cd "),
    "names far from a credential word": ("", "ab12cd " * 40 + "password. "),
    "fields of one word": ("password ", "ab12cd,"),
    "private tags": ("", "<private a "),
    "masks": ("", "[REDACTED:"),
}


def run(*arguments):
    app = typer.Typer()
    app.command()(redaction)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_report_meets_its_targets_and_shows_no_secret_of_the_notes(tmp_path):
    (tmp_path / "a.md").write_text("ana@example.org\nDB_PASSWORD=swordfish\n", encoding="utf-8")
    report = json.loads(run("--notes", str(tmp_path), "--seed", "7", "--json"))
    prefixed, blind = (row["masked"] / row["cases"] for row in report["recall"].values())
    assert (prefixed, blind >= 0.98) == (1, True)
    assert len(report["look_alikes"]["blind batch"]["damaged"]) <= 2
    assert report["notes"]["masked_lines"] == ["a.md:2: DB_PASSWORD=[REDACTED:secret]"]
    table = run("--notes", str(tmp_path))
    assert ("1 spans are masked in 2 lines" in table, "swordfish" in table) == (True, False)


def test_a_folder_without_notes_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="No notes"):
        run("--notes", str(tmp_path / "absent"))


def test_the_tuned_batch_is_masked_and_its_look_alikes_are_kept():
    assert all(case.leaks(case.text) for case in SECRETS)
    assert sum(not case.leaks(gate.text(case.text)) for case in SECRETS) >= 0.95 * len(SECRETS)
    assert [gate.text(text) for text in HARMLESS] == HARMLESS


def test_part_of_a_secret_is_a_leak():
    case = Case("§", "0123456789abcdef", "0123456789abcdef")
    assert case.leaks("[REDACTED:secret]89abcdef")
    assert not case.leaks("[REDACTED:secret]")


def test_an_independent_scanner_finds_no_secret_after_the_gate():
    scan, cases = Scanner().scan, [*with_a_prefix(seed=8), *SECRETS]
    cases = cases if os.environ.get("RECALL_FAULTS") == "long" else cases[::4]
    found = [case for case in cases if scan(case.text)]
    assert len(found) > len(cases) / 4
    assert not [case for case in found if any(case.leaks(each.secret) for each in scan(gate.text(case.text)))]


@pytest.mark.parametrize(("start", "unit"), HOSTILE.values(), ids=HOSTILE)
def test_hostile_input_settles(start, unit):
    text = start + unit * (10_000 // len(unit))
    masked = gate.text(text, "external")
    assert masked.count("\n") == text.count("\n")
    assert gate.text(masked, "external") == masked
