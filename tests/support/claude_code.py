"""Plays Claude Code: its hook events, its transcripts and its MCP client."""

import asyncio
import json
import os
from datetime import UTC, datetime

from driving import RECALL, run
from mcp import Client, StdioServerParameters

from indexer.store.layout import Layout
from indexer.store.trust import editing_trust
from recall import Recall
from recall.hosts.events import event_from
from recall.hosts.host import Answer
from recall.interfaces.hook import parse
from recall.interfaces.hook.worker import Hook


def event(name, project, session="first", **fields):
    transcript = str(project.parent / f"{session}.jsonl")
    return {"hook_event_name": name, "session_id": session, "transcript_path": transcript, "cwd": str(project)} | fields


def injected(stdout):
    return json.loads(stdout)["hookSpecificOutput"]["additionalContext"] if stdout else ""


def hook(given, *arguments, **environment):
    """Return what the hook adds to the conversation. The deadline is long, so that a busy machine changes nothing."""
    done = run("hook", "--deadline", 60, *arguments, stdin=json.dumps(given), cwd="/", **environment)
    return injected(done.stdout)


def answer(given, *arguments):
    """Return the hook's answer without starting a process."""
    options, answers = parse(arguments), [Answer()]
    with Recall(model="none", create=False) as memory:
        Hook(memory, options, event_from(given, options.host), answers.append, lambda: 60).answer()
    return answers[-1]


def say(project, speaker, content, session="first"):
    """Append a record to a conversation's transcript."""
    record = {
        "type": speaker,
        "uuid": os.urandom(8).hex(),
        "sessionId": session,
        "gitBranch": "invoice-worker",
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {"role": speaker, "content": content},
    }
    with (project.parent / f"{session}.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


def approve(memory, rule):
    with editing_trust(Layout.at(memory.status().store)) as trust:
        trust.rules[rule.id] = rule.content_hash
    return rule


def talk(server, conversation):
    """Run `conversation(client)` against a server object, or against a command."""

    async def main():
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(main())


def process(command=RECALL, args=("mcp",), **environment):
    return StdioServerParameters(command=command, args=list(args), env=os.environ | environment, cwd=os.getcwd())
