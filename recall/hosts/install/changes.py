"""Works out every file's new content before any is written, so that a refusal changes nothing."""

import codecs
import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from indexer.durable import write_atomically
from indexer.errors import RecallError
from recall.hosts.install.hosts import Edit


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


def plan(project: Path, edits: Mapping[str, Edit]) -> list[SettingsChange]:
    return [_change(project, name, edit) for name, edit in edits.items()]


def _change(project: Path, name: str, edit: Edit) -> SettingsChange:
    # AGENTS.md is often a link to CLAUDE.md, and stays one. A clone's link to elsewhere is not followed.
    path = (project / name).resolve()
    if not (Path(name).is_absolute() or path.is_relative_to(project)):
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
