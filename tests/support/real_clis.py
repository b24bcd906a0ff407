"""How each real CLI is pointed at the scripted model, and what its tools are called."""

import json
from pathlib import Path
from typing import NamedTuple

from driving import write
from scripted_model import Call

TODO = "Add a test for the font cache"


class Stage(NamedTuple):
    modules: Path
    """The `node_modules` that holds the CLIs."""
    home: Path
    project: Path


class Cli(NamedTuple):
    command: list
    """The prompt follows it."""
    environment: dict
    histories: str
    """A glob from the home folder, or for OpenCode from the data folder."""


def script(host, file, command):
    """Read `file`, run `command`, edit the file, plan a to-do, and search the memory."""
    file, edit, query = str(file), {"old_string": "Helvetica", "new_string": "Inter"}, {"query": "invoice font"}
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Update File: {file}\n@@\n"
    patch += '-FONT = "Helvetica"\n+FONT = "Inter"\n*** End Patch\nEND'
    return {
        "claude-code": [
            Call("Read", {"file_path": file}),
            Call("Bash", {"command": command}),
            Call("Edit", {"file_path": file} | edit),
            Call("TaskCreate", {"subject": TODO, "description": TODO}),
            Call("mcp__recall__search", query),
        ],
        "codex": [
            Call("exec_command", {"cmd": f"sed -n 1,20p {file}"}),
            Call("exec_command", {"cmd": command}),
            Call("exec_command", {"cmd": patch}),
            Call("update_plan", {"plan": [{"step": TODO, "status": "pending"}]}),
            Call("search", query, "mcp__recall"),
        ],
        "gemini": [
            Call("read_file", {"file_path": file}),
            Call("run_shell_command", {"command": command}),
            Call("replace", {"file_path": file, "instruction": "Change the font"} | edit),
            Call("write_todos", {"todos": [{"description": TODO, "status": "pending"}]}),
            Call("mcp_recall_search", query),
        ],
        "copilot": [
            Call("view", {"path": file}),
            Call("bash", {"command": command, "description": "Build"}),
            Call("edit", {"path": file, "old_str": "Helvetica", "new_str": "Inter"}),
            Call("sql", {"description": "Plan", "query": f"INSERT INTO todos (id, title) VALUES ('test', '{TODO}')"}),
            Call("recall-search", query),
        ],
        "opencode": [
            Call("read", {"filePath": file}),
            Call("bash", {"command": command, "description": "Build"}),
            Call("edit", {"filePath": file, "oldString": "Helvetica", "newString": "Inter"}),
            Call("todowrite", {"todos": [{"content": TODO, "status": "pending", "priority": "high"}]}),
            Call("recall_search", query),
        ],
    }[host]


def shell(host, command):
    if host == "codex":
        return Call("exec_command", {"cmd": command})
    tool = {"claude-code": "Bash", "gemini": "run_shell_command", "opencode-2": "shell"}.get(host, "bash")
    return Call(tool, {"command": command, "description": "Run it"})


def resumed(host, command):
    """Return the command that goes on with the last conversation."""
    if host == "codex":
        return [*command, "resume", "--last"]
    at = -1 if command[-1] == "-p" else len(command)
    return [*command[:at], *(["--resume", "latest"] if host == "gemini" else ["--continue"]), *command[at:]]


def remember(host, **fields):
    if host == "opencode-2":  # It offers a server's tools only to a script.
        return Call("execute", {"code": f"return await tools.recall.remember({json.dumps(fields)})"})
    if host == "codex":
        return Call("remember", fields, "mcp__recall")
    prefix = {"claude-code": "mcp__recall__", "gemini": "mcp_recall_", "copilot": "recall-"}.get(host, "recall_")
    return Call(f"{prefix}remember", fields)


def prepare(host, stage, url):
    """Write the settings of a user who trusts the project and has chosen the model at `url`."""
    return _PREPARATIONS[host](stage, url)


def _claude_code(stage, url):
    _merge(stage.home / ".claude/settings.json", {"enableAllProjectMcpServers": True})
    program = stage.modules / "@anthropic-ai/claude-code-linux-x64/claude"
    return Cli(
        [program, "--model", "claude-sonnet-4-5", "--allowedTools=Read,Bash,Edit,mcp__recall", "-p"],
        {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        # On a busy machine the tools would otherwise come with a later request.
        | {"CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "120000", "MCP_TIMEOUT": "120000"},
        ".claude/projects/*/*.jsonl",
    )


def _codex(stage, url):
    config = stage.home / ".codex/config.toml"
    trust = f'\n[projects."{stage.project}"]\ntrust_level = "trusted"\n'
    write(config, (config.read_text() if config.exists() else "").replace(trust, "") + trust)
    provider = f'model_providers.scripted={{name="scripted",base_url="{url}/v1",wire_api="responses"}}'
    settings = ["-c", provider, "-c", 'model_provider="scripted"', "-m", "scripted", "-s", "danger-full-access"]
    settings += ["-c", 'mcp_servers.recall.default_tools_approval_mode="approve"']
    command = [stage.modules / ".bin/codex", "exec", *settings, "--dangerously-bypass-hook-trust"]
    return Cli(command, {}, ".codex/sessions/*/*/*/*.jsonl")


def _gemini(stage, url):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    _merge(stage.home / ".gemini/settings.json", settings)
    _merge(stage.home / ".gemini/trustedFolders.json", {str(stage.project): "TRUST_FOLDER"})
    return Cli(
        [stage.modules / ".bin/gemini", "-m", "gemini-2.5-flash", "--yolo", "-p"],
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none"},
        ".gemini/tmp/*/chats/*.jsonl",
    )


def _copilot(stage, url):
    write(stage.home / ".copilot/config.json", json.dumps({"trustedFolders": [str(stage.project)]}))
    return Cli(
        [stage.modules / "@github/copilot-linux-x64/copilot", "--allow-all-tools", "--allow-all-paths", "-p"],
        {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "scripted"},
        ".copilot/session-state/*/events.jsonl",
    )


def _opencode(stage, url):
    # It would otherwise fetch its plugin library into each folder of settings.
    for folder in (stage.home / ".config/opencode", stage.project / ".opencode"):
        if not (folder / "node_modules").exists():
            for name in ("package.json", "package-lock.json"):
                write(folder / name, (stage.modules.parent / name).read_text())
            (folder / "node_modules").symlink_to(stage.modules)
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"scripted": {}}}
    settings = {"provider": {"scripted": provider}, "model": "scripted/scripted", "autoupdate": False}
    return Cli(
        [stage.modules / "opencode-linux-x64/bin/opencode", "run"],
        {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "OPENCODE_DISABLE_MODELS_FETCH": "1"},
        "opencode/opencode.db",
    )


def _opencode_2(stage, url):
    program = stage.modules / "@opencode/cli-linux-x64/bin/opencode"
    return _opencode(stage, url)._replace(command=[program, "run", "--standalone"])


def _merge(path, values):
    write(path, json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))


_PREPARATIONS = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,
    "opencode-2": _opencode_2,
}
