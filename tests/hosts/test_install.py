import inspect
import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from claude_code import event, hook
from driving import run, run_json, write

from indexer.errors import RecallError
from recall.hosts import HOSTS
from recall.hosts.settings import Setup
from recall.interfaces.cli import agents

NODE = shutil.which("node")
TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
OTHER_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "total-recall hook"}]}
SERVERS = (
    json.dumps({"mcpServers": {"tides": {"command": "tides", "args": ["é"]}}}, indent=4, ensure_ascii=False) + "\n"
)
THEIRS = {
    "claude-code": {
        ".mcp.json": SERVERS,
        ".claude/settings.json": json.dumps({"model": "x", "hooks": {"SessionStart": [OTHER_HOOK]}}, indent=2) + "\n",
    },
    "cursor": {
        ".cursor/mcp.json": "\ufeff" + SERVERS.replace("\n", "\r\n"),
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"stop": [{"command": "chime"}]}}, indent=2) + "\n",
    },
    "codex": {".codex/config.toml": '# Mine\nmodel = "x"\n\n[mcp_servers.tides]\ncommand = "tides"  # keep\n'},
    "gemini": {".gemini/settings.json": '// Mine\n{\n  "ui": {"theme": "dark"}, // at night\n  /* last */ "a": 1\n}\n'},
    "copilot": {".mcp.json": SERVERS},
    "opencode": {".opencode/opencode.json": '{\n  // Mine\n  "theme": "dark",\n}\n'},
    "agents-md": {"AGENTS.md": "# Agents\n\nBe kind.\n"},
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE", "PATH"):
        monkeypatch.setenv(name, str(folder))
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "OPENCLAW_", "XDG_CONFIG")):
            monkeypatch.delenv(name)
    return folder


def install(host=None, **options):
    command = agents.install()
    defaults = {name: each.default for name, each in inspect.signature(command).parameters.items()}
    command(**defaults | options | {"host": host})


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
    assert installed.keys() >= THEIRS[host].keys()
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
    codex = tomllib.loads(written[".codex/config.toml"])["mcp_servers"]["recall"]
    assert "required" not in codex and "XDG_DATA_HOME" in codex["env_vars"]
    hooks = json.loads(written[".claude/settings.json"])["hooks"]
    assert hooks.keys() == {"SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd", *TOOL_EVENTS}
    assert written[".claude/settings.local.json"] == written[".claude/settings.json"]
    assert json.loads(written[".gemini/settings.json"])["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 10_000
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
    assert ours["hooks"][0]["command"].endswith("hook --store '/srv/my store' --no-capture --deadline 5")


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
        ("opencode", ".opencode/plugins/recall.js", "export const Mine = 1"),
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


@pytest.mark.parametrize("host", HOSTS)
def test_installing_for_the_user_leaves_the_project_alone_and_names_no_store(memory, project, home, host):
    install(host, user=True)
    installed = files(home)
    assert installed and files(project) == {}
    assert str(project) not in "".join(installed.values())
    install(host, user=True)
    assert files(home) == installed
    install(host, user=True, remove=True)
    assert files(home) == {}


def test_codex_keeps_the_users_choices_and_still_passes_recalls_variables_on(project):
    theirs = '[mcp_servers.recall]\ncommand = "recall"\nargs = ["mcp"]\nrequired = false\nenv_vars = ["MINE"]\n'
    path = write(".codex/config.toml", theirs)
    install("codex")
    entry = tomllib.loads(path.read_text())["mcp_servers"]["recall"]
    assert not entry["required"] and {"MINE", "XDG_DATA_HOME"} < set(entry["env_vars"])


def test_a_variable_moves_the_users_settings(project, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    install("claude-code", user=True)
    assert files(home).keys() == {"work/.claude.json", "work/settings.json"}


def test_a_server_that_two_hosts_share_stays_until_both_are_removed(project):
    install("claude-code")
    install("copilot")
    install("copilot", remove=True)
    assert "recall" in files(project)[".mcp.json"]
    install("claude-code", remove=True)
    assert files(project) == {}


def test_without_a_host_it_offers_those_that_it_finds(project, home, monkeypatch):
    (home / ".codex").mkdir()
    done = run("install", "--json")
    assert (json.loads(done.stdout)["found"], files(project)) == (["codex"], {})
    assert "recall install codex" in done.stderr
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    install()
    assert files(project).keys() == {".codex/config.toml", ".codex/hooks.json"}


def test_windows_gets_no_shell_or_powershells_quoting_and_such_entries_are_known_again():
    setup = Setup(command=["C:/Users/Pat O'Neil & Co/recall.exe"], store="D:\\my $tore", windows=True)
    line = "& 'C:/Users/Pat O''Neil & Co/recall.exe' hook --host {} --store 'D:\\my $tore'"
    for host, name in [
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("cursor", ".cursor/hooks.json"),
        ("copilot", ".github/hooks/recall.json"),
        ("claude-code", ".claude/settings.json"),
    ]:
        written = HOSTS[host].edits(setup)[Path(name)]("")
        assert json.dumps(setup.command[0] if host == "claude-code" else line.format(host)) in written
        assert HOSTS[host].edits(Setup(remove=True))[Path(name)](written) == ""


def test_doctor_says_where_recall_is_installed_and_when_each_hook_answered(memory, project, home):
    for name in (".claude", ".codex", ".gemini"):
        (home / name).mkdir()
    released = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "recall hook"}]}]}}
    write(".claude/settings.json", json.dumps(released))
    install("codex")
    install("gemini", user=True)
    hook(event("SessionStart", project), "--host", "gemini", RECALL_MODEL="none")
    rows = {row["check"]: row for row in run_json("doctor", RECALL_MODEL="none")["findings"]}
    assert (rows["gemini"]["level"], rows["codex"]["level"]) == ("ok", "warning")
    assert "all projects; its hook last answered at 20" in rows["gemini"]["message"]
    assert "/hooks" in rows["codex"]["remedy"]
    assert rows["claude-code"]["remedy"] == "run `recall install claude-code`"
    assert rows["hosts"]["message"] == "not installed in copilot, cursor, opencode, openclaw"


def test_an_upgrade_leaves_saving_switched_off(project):
    released = {"hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "recall hook --no-capture"}]}]}}
    path = write(".claude/settings.json", json.dumps(released))
    install("claude-code")
    assert path.read_text().count(" hook") == path.read_text().count("--no-capture") > 1
    install("claude-code", remove=True)
    install("claude-code")
    assert "--no-capture" not in path.read_text()


def test_from_a_subfolder_it_installs_in_the_project_and_says_so(memory, project, monkeypatch, capsys):
    monkeypatch.chdir(write("src/tax.py", "").parent)
    install("gemini")
    assert (project / ".gemini/settings.json").exists()
    assert f"In the project at {project}:" in capsys.readouterr().err


def test_the_plugin_registers_what_install_does():
    """A plugin cannot lift the limit on `SessionEnd`, so its hooks keep the default deadline."""
    plugin, ours = Path(__file__).parents[2] / "plugins/recall", HOSTS["claude-code"].edits(Setup())
    assert (plugin / ".mcp.json").read_text() == ours[Path(".mcp.json")]("")
    assert (plugin / "hooks/hooks.json").read_text() == ours[Path(".claude/settings.json")]("").replace(
        " --deadline 5", ""
    )


def test_openclaws_profile_workspace_and_comments_are_followed(project, home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    theirs = "{\n  // Mine\n  agents: { defaults: { workspace: '~/desk' } },\n}\n"
    path = write(home / ".openclaw-work/openclaw.json", theirs)
    install("openclaw")
    assert "// Mine" in path.read_text() and f'"cwd": {json.dumps(str(home / "desk"))}' in path.read_text()
    install("openclaw", remove=True)
    assert files(home) == {".openclaw-work/openclaw.json": theirs}


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
def test_a_committed_hook_lets_tools_run_where_recall_is_missing():
    hooks = json.loads(HOSTS["claude-code"].edits(Setup())[Path(".claude/settings.json")](""))["hooks"]
    done = subprocess.run(hooks["PreToolUse"][0]["hooks"][0]["command"], shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


# It plays OpenClaw: a guest and the owner each ask for something, and then the agent runs a command.
GATEWAY = """
const handlers = {}, config = { commands: { ownerAllowFrom: ["telegram:1"] } };
(await import(process.argv[1])).default.register({ config, on: (name, handler) => (handlers[name] = handler) });
const from = (senderId) => ({ sessionId: senderId, senderId, channel: "telegram", workspaceDir: process.cwd() });
console.log(JSON.stringify([
  await handlers.before_prompt_build({ prompt: "Remember that the gate code is zebra" }, from("2")),
  await handlers.before_prompt_build({ prompt: "Remember that lunch is at noon" }, from("1")),
  await handlers.before_tool_call({ toolName: "exec", params: { command: "git push origin main" } }, from("1")),
]));
"""


@pytest.mark.skipif(not NODE, reason="needs Node")
def test_openclaws_plugin_tells_the_owner_from_a_guest_and_stops_a_call(memory, home):
    memory.review(accept=[memory.add("Never push to main.", "rule", commands=["git push * main"]).id])
    install("openclaw")
    command = [NODE, "--input-type=module", "-e", GATEWAY, (home / ".openclaw/extensions/recall/index.js").as_uri()]
    guest, owner, call = json.loads(subprocess.check_output(command, env=os.environ | {"RECALL_MODEL": "none"}))
    assert guest is None and "Recall has saved" in owner["prependContext"]
    assert call["block"] and "Never push" in call["blockReason"]
    assert [each.text for each in memory.review()] == ["the gate code is zebra"]
