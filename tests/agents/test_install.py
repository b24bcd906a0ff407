import json
import os
import tomllib

import pytest
from driving import run, write

from indexer.errors import RecallError
from recall.cli.verbs.install import install

OTHER_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "total-recall hook"}]}
SERVERS = (
    json.dumps({"mcpServers": {"tides": {"command": "tides", "args": ["é"]}}}, indent=4, ensure_ascii=False) + "\n"
)
THEIRS = {
    "claude-code": {
        ".mcp.json": SERVERS,
        ".claude/settings.json": json.dumps({"model": "x", "hooks": {"SessionStart": [OTHER_HOOK]}}, indent=2) + "\n",
    },
    "cursor": {".cursor/mcp.json": "\ufeff" + SERVERS.replace("\n", "\r\n")},
    "codex": {".codex/config.toml": '# Mine\nmodel = "x"\n\n[mcp_servers.tides]\ncommand = "tides"  # keep\n'},
    "agents-md": {"AGENTS.md": "# Agents\n\nBe kind.\n"},
}


def files(project):
    paths = (path for path in project.rglob("*") if path.is_file() and ".recall" not in path.parts)
    return {path.relative_to(project).as_posix(): path.read_bytes().decode() for path in paths}


@pytest.mark.parametrize("host", THEIRS)
@pytest.mark.parametrize("is_new", [True, False])
def test_installing_is_idempotent_and_removing_restores_every_byte(project, capsys, host, is_new):
    before = {} if is_new else THEIRS[host]
    for name, text in before.items():
        write(name, "").write_bytes(text.encode())
    install(host, remove=True)
    install(host, dry_run=True)
    assert files(project) == before
    assert "\n+" in capsys.readouterr().out
    install(host)
    installed = files(project)
    assert installed.keys() == THEIRS[host].keys()
    assert all(installed[name] != before.get(name) for name in installed)
    install(host)
    assert files(project) == installed
    install(host, remove=True)
    assert files(project) == before


def test_each_host_gets_its_own_form(memory, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    for host in THEIRS:
        install(host)
    written = files(project)
    assert json.loads(written[".cursor/mcp.json"])["mcpServers"]["recall"]["args"][-1] == "${workspaceFolder}/.recall"
    assert tomllib.loads(written[".codex/config.toml"])["mcp_servers"]["recall"].keys() == {"command", "args"}
    hooks = json.loads(written[".claude/settings.json"])["hooks"]
    assert hooks.keys() == {"SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd"}
    assert "recall context" in written["AGENTS.md"]


def test_installing_again_replaces_our_part_and_keeps_the_users(project):
    write(
        ".mcp.json",
        json.dumps({"mcpServers": {"recall": {"command": "/old/recall", "args": ["mcp"], "env": {"A": "1"}}}}),
    )
    mixed = {"hooks": [*OTHER_HOOK["hooks"], {"type": "command", "command": "'/old place/recall' hook"}]}
    write(".claude/settings.json", json.dumps({"hooks": {"SessionEnd": [mixed]}}))
    install("claude-code", no_capture=True, store="/srv/my store")
    written = files(project)
    assert "/old" not in "".join(written.values())
    assert json.loads(written[".mcp.json"])["mcpServers"]["recall"]["env"] == {"A": "1"}
    theirs, ours = json.loads(written[".claude/settings.json"])["hooks"]["SessionEnd"]
    assert theirs == {"hooks": OTHER_HOOK["hooks"]}
    assert ours["hooks"][0]["command"].endswith("hook --store '/srv/my store' --deadline 5 --no-capture")


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", "{ // mine\n}"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"SessionEnd": {}}}'),
        ("claude-code", ".mcp.json", '{"mcpServers": {"recall": {"command": "npx", "args": ["other"]}}}'),
        ("cursor", ".cursor/mcp.json", '{"a": 1, "a": 2}'),
        ("cursor", ".cursor/mcp.json", "[]"),
        ("codex", ".codex/config.toml", "[broken"),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
        ("agents-md", "AGENTS.md", "<!-- recall:begin -->\nMy own notes\n"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_changes(project, host, name, text):
    write(name, text)
    with pytest.raises(RecallError, match="nothing was changed"):
        install(host)
    assert files(project) == {name: text}


@pytest.mark.parametrize("text", ['mcp_servers = { tides = { command = "t" } }\n', 'mcp_servers.tides.command = "t"\n'])
def test_other_spellings_of_toml_tables(project, text):
    path = write(".codex/config.toml", text + "[other]\nkey = 1\n")
    install("codex")
    after = tomllib.loads(path.read_text())
    assert (after["mcp_servers"].keys(), after["other"]) == ({"tides", "recall"}, {"key": 1})


@pytest.mark.skipif(os.name == "nt", reason="needs links and file modes")
def test_a_link_and_a_mode_are_kept_and_no_link_leads_out(project):
    target = write("CLAUDE.md", "Be kind.\n")
    target.chmod(0o600)
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    run("install", "agents-md")
    assert ("recall:begin" in target.read_text(), target.stat().st_mode & 0o777) == (True, 0o600)
    (project / ".cursor").symlink_to(project.parent)
    with pytest.raises(RecallError, match="outside the project"):
        install("cursor")
