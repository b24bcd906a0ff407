"""Finds, in any host's tool event, the files that were touched and the output of a command that failed."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from indexer.text.plain import both_ends
from recall.hosts.adapters import CODEX, Adapter, text_in

_SHELL = re.compile(r"bash|shell|terminal|^exec", re.IGNORECASE)
_FILE_TOOL = re.compile(r"^(?!mcp).*(?:read|view|edit|write|create|replace)", re.IGNORECASE)
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_VIEWERS = ("cat", "sed", "head", "tail", "nl", "bat", "less", "get-content", "type")
# What these print may quote an error, and is none of their own.
_QUOTERS = (*_VIEWERS, "grep", "rg", "echo", "printf", "ls", "find", "cd", "sort", "wc", "recall")
_GIT_QUOTERS = ("log", "show", "diff", "grep", "blame")
_EXIT_CODE = re.compile(r"(?:^Exit [Cc]ode:?|\b(?:exited|completed) with (?:exit )?code) (-?\d+)", re.MULTILINE)
_RESULTS = ("error", "error_message", "tool_response", "tool_result", "toolResult", "tool_output")
_OUTPUTS = ("error", "message", "stderr", "stdout", "output", "llmContent", "text_result_for_llm", "textResultForLlm")
_MOST_FILES = 5
_MOST_COMMAND_CHARS = 2000
_OUTPUT_END_CHARS = 10_000


def files_of(sent: Mapping[str, Any], folder: str) -> tuple[str, ...]:
    tool, given = _call(sent)
    if patched := _PATCHED.findall(text_in(given, "command", "patchText", "patch", "input")):
        names = [name.strip() for name in patched]
    elif _SHELL.search(tool):
        viewed = (word for words in _commands(given) if words[0] in _VIEWERS for word in words[1:])
        names = [word for word in viewed if os.path.isfile(os.path.join(folder, word))]
    else:
        names = [text_in(given, "file_path", "filePath", "notebook_path", "path")] if _FILE_TOOL.search(tool) else []
    paths = dict.fromkeys(os.path.abspath(os.path.join(folder, name)) for name in names if name and "\0" not in name)
    return tuple(path for path in paths if not os.path.isdir(path))[:_MOST_FILES]


def failure_of(sent: Mapping[str, Any], adapter: Adapter) -> str:
    tool, given = _call(sent)
    if not _SHELL.search(tool) or sent.get("is_interrupt"):
        return ""
    results = [_decoded(sent[name]) for name in _RESULTS if name in sent]
    output = "\n".join(_texts(results))
    tables = [result for result in results if isinstance(result, dict)]
    codes = [table[name] for table in tables for name in ("exit", "exit_code", "exitCode") if name in table]
    if any(table.get("error") for table in tables) or text_in(sent, "error", "error_message"):
        failed = True
    elif codes := codes or [int(code[:4]) for code in _EXIT_CODE.findall(output)[-1:]]:
        failed = any(codes)
    else:
        # Codex does not say how a command ended. The output then counts if it shows a failure that is known.
        failed = adapter is CODEX and not _only_quotes(given)
    # Gemini labels the first line.
    return re.sub(r"^Output: ", "", both_ends(output, _OUTPUT_END_CHARS), flags=re.MULTILINE) if failed else ""


def _call(sent: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    given = _decoded(sent.get("tool_input", sent.get("toolArgs")))
    return text_in(sent, "tool_name", "toolName"), given if isinstance(given, dict) else {"input": given}


def _commands(given: Mapping[str, Any]) -> list[list[str]]:
    """Return the words of each simple command in a shell's line, with the program's bare name first."""
    line = text_in(given, "command", "cmd")[:_MOST_COMMAND_CHARS].replace("\n", ";")
    words, commands = shlex.shlex(line, posix=True, punctuation_chars=";&|"), [list[str]()]
    words.whitespace_split, words.escape = True, ""
    with suppress(ValueError):  # A quotation is left open.
        for word in words:
            if word.strip(";&|"):
                commands[-1].append(word if commands[-1] else os.path.basename(word).lower())
            else:
                commands.append([])
    return list(filter(None, commands))


def _only_quotes(given: Mapping[str, Any]) -> bool:
    return all(
        program in _QUOTERS or (program == "git" and any(word in _GIT_QUOTERS for word in words[:2]))
        for program, *words in _commands(given)
    )


def _decoded(value: Any) -> Any:
    """Some hosts send an object as a string of JSON."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.encode("utf-8", "replace").decode()
    elif isinstance(value, dict):
        yield from _texts([value.get(name) for name in _OUTPUTS])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
