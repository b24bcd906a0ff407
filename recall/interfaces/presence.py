"""Says which hosts are on this machine, where Recall is installed in them, and when their hooks last answered."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from indexer.errors import RecallError
from recall.api import STORE_NAME, Recall
from recall.hosts.answered import last_answer
from recall.hosts.install.changes import SettingsChange, plan
from recall.hosts.install.entries import Setup
from recall.hosts.install.hosts import INSTALLERS, SHARED_FILE, Host, edits
from recall.results import Finding


def project_of(memory: Recall) -> Path:
    """The root of the project or worktree that we are in, and without a store the folder that we are in."""
    here = Path.cwd().resolve()
    for folder in (here, *here.parents) if memory.exists() else ():
        if folder / STORE_NAME == memory.path or (folder / ".git").exists():
            return folder
    return here


def found_hosts() -> list[Host]:
    return [host for host, each in INSTALLERS.items() if shutil.which(each.program) or each.home.is_dir()]


def files_lacking(host: Host, project: Path, *, user: bool) -> list[str] | None:
    """Return the host's files that do not name Recall yet, or None if Recall is not installed there at all."""
    removal = _removal(host, project, user=user)
    if all(change.action == "unchanged" or change.name == SHARED_FILE for change in removal):
        return None
    return [change.name for change in removal if change.action == "unchanged"]


def switches_in(host: Host, project: Path, *, user: bool) -> list[str]:
    """Return the flags with which saving was switched off in the hooks that are installed."""
    removal = _removal(host, project, user=user)
    return [
        flag
        for flag in ("--no-handoff", "--no-capture")
        if any(change.before.count(flag.encode()) > change.after.count(flag.encode()) for change in removal)
    ]


def _removal(host: Host, project: Path, *, user: bool) -> list[SettingsChange]:
    """Return what `install --remove` would change, which shows what is Recall's in the host's files."""
    try:
        return plan(project, edits(host, Setup(command=["recall"], remove=True, user=user)))
    except (RecallError, OSError):  # `install` says what is wrong with the file.
        return []


def approval(host: Host, *, user: bool) -> str:
    if host not in INSTALLERS:
        return "Agents that read AGENTS.md now know when to recall and what to remember."
    return f"{INSTALLERS[host].approval} {'' if user else INSTALLERS[host].project_approval}".strip()


def findings(memory: Recall) -> Iterator[Finding]:
    """Yield `doctor`'s row for each host that has Recall, and one for all the others."""
    project, found, absent = project_of(memory), found_hosts(), []
    for host in INSTALLERS:
        lacking = files_lacking(host, project, user=True)
        if not (user := lacking is not None):
            lacking = files_lacking(host, project, user=False)
        answered = last_answer(memory.path, host)
        if lacking is None and not answered:
            absent.append(host)
            continue
        where = "installed for all projects" if user else "installed in this project"
        when = f"last answered at {answered:%Y-%m-%d %H:%M} UTC" if answered else "has not answered here yet"
        message = f"{'not installed by `recall install`' if lacking is None else where}; its hook {when}"
        if lacking and host in found:
            words = [host, *["--user"] * user, *switches_in(host, project, user=user)]
            remedy = f"run `recall install {' '.join(words)}`"
            yield Finding(host, "warning", f"{message}; Recall is missing from {', '.join(lacking)}", remedy)
        elif not answered and host in found:
            # A host that has Recall for all projects may never have been used in this one.
            yield Finding(host, "ok" if user else "warning", message, approval(host, user=user))
        else:
            yield Finding(host, "ok", message)
    if absent:
        yield Finding("hosts", "ok", f"not installed in {', '.join(absent)}")
