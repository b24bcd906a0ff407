"""Connects hosts to Recall by editing their own files, and finds out where that has been done."""

import codecs
import difflib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from indexer.durable import write_atomically
from indexer.errors import RecallError
from indexer.store.layout import STORE_NAME, Layout, find_layout
from recall.api import Recall
from recall.hosts import HOSTS
from recall.hosts.host import Host
from recall.hosts.settings import SHARED_FILE, Edit, Edits, Setup, shell_line
from recall.results import Finding

_BEGIN, _END = "<!-- recall:begin -->", "<!-- recall:end -->"


@dataclass(frozen=True)
class SettingsChange:
    name: str
    path: Path
    before: bytes
    after: bytes

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        if not self.before:
            return "created"
        return "updated" if self.after else "removed"

    @property
    def diff(self) -> str:
        lines = (content.decode("utf-8-sig").splitlines() for content in (self.before, self.after))
        return "\n".join(difflib.unified_diff(next(lines), next(lines), self.name, self.name, n=1, lineterm=""))

    def apply(self) -> None:
        if self.action == "removed":
            self.path.unlink()
        elif self.action != "unchanged":
            mode = self.path.stat().st_mode if self.path.exists() else None
            write_atomically(self.path, self.after)
            if mode is not None:
                self.path.chmod(mode)


def completed(wanted: Setup, host: Host, memory: Recall) -> Setup:
    """Add to what the user has asked for all that follows from the host, this machine and an earlier install."""
    project, user = project_of(memory), wanted.user or not host.has_project_settings
    nearest = host.finds_store and find_layout(project)
    is_found = memory.path == project / STORE_NAME or nearest == Layout.at(memory.path)
    removal = _removal(host, project, user=user)

    def is_installed_with(flag: bytes) -> bool:
        return any(change.before.count(flag) > change.after.count(flag) for change in removal)

    return wanted._replace(
        # An editor that is started from the desktop has a short PATH.
        command=_own_command(portable=not user),
        store=str(memory.path) if (wanted.store if user else not is_found) else None,
        # An upgrade does not turn saving on again.
        handoff=wanted.handoff and not is_installed_with(b"--no-handoff"),
        capture=wanted.capture and not is_installed_with(b"--no-capture"),
        user=user,
        windows=os.name == "nt",
    )


def plan(host: Host, project: Path, setup: Setup) -> list[SettingsChange]:
    """Work out every file's new content before any is written, so that a refusal changes nothing."""
    edits = host.edits(setup)
    if setup.remove and SHARED_FILE in edits:
        sharers = (other for other in HOSTS.values() if other is not host and SHARED_FILE in other.edits(setup))
        if any(_files_lacking(other, project, user=False) is not None for other in sharers):
            del edits[SHARED_FILE]
    return [_change(project, file, edit) for file, edit in edits.items()]


def _change(project: Path, file: Path, edit: Edit) -> SettingsChange:
    # AGENTS.md is often a link to CLAUDE.md, and stays one. A clone's link to elsewhere is not followed.
    name, path = file.as_posix(), (project / file).resolve()
    if not (file.is_absolute() or path.is_relative_to(project)):
        raise RecallError(f"{name} is a link to outside the project; edit its target by hand")
    before = path.read_bytes() if path.exists() else b""
    try:
        text = before.decode("utf-8-sig")
        newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        edited = edit(text.replace(newline, "\n")).replace("\n", newline).encode("utf-8", "backslashreplace")
    except (ValueError, RecursionError) as error:
        raise RecallError(f"{name} cannot be edited ({error}); nothing was changed, so correct it first") from None
    mark = codecs.BOM_UTF8 if edited and before.startswith(codecs.BOM_UTF8) else b""
    return SettingsChange(name, path, before, mark + edited)


def _own_command(*, portable: bool) -> list[str]:
    """Return the words that start Recall. Its plain name suits a committed file, if a host would find it by that."""
    script = Path(sys.executable).with_name("recall.exe" if os.name == "nt" else "recall")
    found = shutil.which("recall")
    if portable and found and not (sys.prefix != sys.base_prefix and Path(found).parent == script.parent):
        is_this_one = not script.exists() or Path(found).resolve() == script.resolve()
        if is_this_one:
            return ["recall"]
    return [script.as_posix()] if script.exists() else [Path(sys.executable).as_posix(), "-P", "-m", "recall"]


def project_of(memory: Recall) -> Path:
    """Return the root of the project or worktree that we are in, and without a store the folder that we are in."""
    here = Path.cwd().resolve()
    for folder in (here, *here.parents) if memory.exists() else ():
        if folder / STORE_NAME == memory.path or (folder / ".git").exists():
            return folder
    return here


def found_hosts() -> list[Host]:
    return [host for host in HOSTS.values() if shutil.which(host.program) or host.home().is_dir()]


def _files_lacking(host: Host, project: Path, *, user: bool) -> list[str] | None:
    """Return the host's files that do not name Recall yet, or None if Recall is not installed there at all."""
    removal = _removal(host, project, user=user)
    if all(change.action == "unchanged" or change.name == SHARED_FILE.name for change in removal):
        return None
    return [change.name for change in removal if change.action == "unchanged"]


def _removal(host: Host, project: Path, *, user: bool) -> list[SettingsChange]:
    """Return what `install --remove` would change, which shows what is Recall's in the host's files."""
    try:
        edits = host.edits(Setup(remove=True, user=user))
        return [_change(project, file, edit) for file, edit in edits.items()]
    except (RecallError, OSError):  # `install` says what is wrong with the file.
        return []


def findings(memory: Recall) -> Iterator[Finding]:
    """Yield `doctor`'s row for each host that has Recall, and one for all the others."""
    project, found, absent = project_of(memory), found_hosts(), []
    for host in HOSTS.values():
        lacking = _files_lacking(host, project, user=True)
        if not (user := lacking is not None):
            lacking = _files_lacking(host, project, user=False)
        answered = _last_answer(memory.path, host)
        if lacking is None and not answered:
            absent.append(host.name)
            continue
        where = "installed for all projects" if user else "installed in this project"
        when = f"last answered at {answered:%Y-%m-%d %H:%M} UTC" if answered else "has not answered here yet"
        message = f"{'not installed by `recall install`' if lacking is None else where}; its hook {when}"
        if lacking and host in found:
            remedy = f"run `recall install {host.name}{' --user' * user}`"
            yield Finding(host.name, "warning", f"{message}; Recall is missing from {', '.join(lacking)}", remedy)
        elif not answered and host in found:
            # A host that has Recall for all projects may never have been used in this one.
            yield Finding(host.name, "ok" if user else "warning", message, host.next_steps(user=user))
        else:
            yield Finding(host.name, "ok", message)
    if absent:
        yield Finding("hosts", "ok", f"not installed in {', '.join(absent)}")


def _last_answer(store: Path, host: Host) -> datetime | None:
    with suppress(OSError):
        return datetime.fromtimestamp(host.answered(Layout.at(store).state).lstat().st_mtime, UTC)
    return None


class AgentsMd(Host):
    """Any other agent that has a shell and reads AGENTS.md."""

    name, title = "agents-md", "AGENTS.md"
    approval = "Agents that read AGENTS.md now know when to recall and what to remember."

    def edits(self, setup: Setup) -> Edits:
        store = "".join(f" {shlex.quote(word)}" for word in setup.store_option)
        text = (Path(__file__).parents[1] / "data/agents_md.txt").read_text("utf-8").strip()
        content = text.format(recall=shell_line(setup.command, windows=setup.windows), store=store)
        return {Path("AGENTS.md"): partial(_with_block, content=None if setup.remove else content)}


def _with_block(text: str, content: str | None) -> str:
    """Set the managed block of a Markdown file, or with None remove it."""
    block = f"{_BEGIN}\n{content}\n{_END}\n" if content else ""
    markers = list(re.finditer(rf"^({_BEGIN}|{_END})[ \t]*$\n?", text, re.MULTILINE))
    if not markers:
        return text.removesuffix("\n") + "\n\n" + block if text and block else text + block
    if [marker[1] for marker in markers] != [_BEGIN, _END]:
        raise ValueError(f"it must have one {_BEGIN} and then one {_END}")
    head, tail = text[: markers[0].start()], text[markers[1].end() :]
    return head[:-1] + tail if not block and head.endswith("\n\n") else head + block + tail
