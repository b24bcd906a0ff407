"""A prompt set: a folder with a store's files, notes to add to it, and labelled prompts."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from eval.data.model import DataError, Record, read_json_lines
from eval.data.public import pinned_store
from indexer.embedding.base import Embedder
from recall import Recall

NO_ANSWER = ("silent", "foreign", "unanswerable")
"""The kinds of prompt that need no memory, that need one on another subject, and that the store comes close to."""
_DEFAULT_NOW = datetime(2026, 9, 15, 12, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Prompt:
    id: str
    text: str
    previous: tuple[str, ...] = ()
    now: datetime = _DEFAULT_NOW
    kind: str = ""
    language: str = ""
    phrases: tuple[str, ...] = ()
    """Any one of them is the answer. A prompt without any should bring nothing."""
    outdated: tuple[str, ...] = ()
    implicit: bool = False
    """It is a task, and its answer a standing rule that it does not mention."""
    queries: tuple[str, ...] = ()
    """Other wordings, by a model that saw neither the store nor the answer."""

    def is_answered_by(self, text: str) -> bool:
        return _holds(text, self.phrases)

    def is_outdated_in(self, text: str) -> bool:
        return _holds(text, self.outdated)


@dataclass(frozen=True)
class Note:
    text: str
    category: str
    created: datetime | None
    when: tuple[str, ...] = ()


@dataclass(frozen=True)
class PromptSet:
    name: str
    files: Path | None
    """None for a store of notes alone, and for prompts on the user's own store."""
    notes: list[Note]
    prompts: list[Prompt]

    @property
    def is_for_own_store(self) -> bool:
        return not (self.files or self.notes)

    def build(self, folder: Path, model: Embedder | str, *, cues: bool = True) -> Recall:
        """Index a copy of the files in `folder`, and add the notes, oldest first, and approve the rules."""
        memory = Recall(folder / ".recall", model=model)
        if self.files:
            ignored = shutil.ignore_patterns(".git", ".recall")
            shutil.copytree(self.files, folder, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
            for path in (folder, *folder.rglob("*/")):
                path.chmod(0o755)  # The original may be read-only.
            memory.index(folder)
        notes = sorted(self.notes, key=lambda note: note.created or _DEFAULT_NOW)
        saved = memory.add_many(asdict(note) | {"when": note.when if cues else ()} for note in notes)
        if rules := [each.id for each in saved if each.category == "rule"]:
            memory.review(accept=rules)
        memory.index()
        return memory


def prompt_files(path: Path) -> list[Path]:
    """Return the prompts of the set in a folder, or of each set in it."""
    return sorted(path.glob("prompts.jsonl")) or sorted(path.glob("*/prompts.jsonl"))


def load_prompt_sets(paths: Sequence[Path]) -> list[PromptSet]:
    sets = []
    for path in paths:
        if path.is_file():
            sets.append(PromptSet(path.stem, None, [], _prompts(path)))
        elif files := prompt_files(path):
            sets += [_load(file.parent) for file in files]
        else:
            raise DataError(f"there is no prompts.jsonl in {path}; give a folder that holds one, beside store/")
    if len({each.name for each in sets}) < len(sets):
        raise DataError("two prompt sets have the same name; rename one, or run them apart")
    return sets


def _load(folder: Path) -> PromptSet:
    records = read_json_lines(folder / "notes.jsonl") if (folder / "notes.jsonl").exists() else ()
    notes = [Note(e.text("text"), e.text("category", "note"), e.time("created"), e.texts("when")) for e in records]
    prompts, files = _prompts(folder / "prompts.jsonl"), (folder / "store").resolve()
    if not files.is_dir() and (folder / "store.toml").is_file():
        files = pinned_store(folder / "store.toml")
    if not files.is_dir() and (not notes or any(prompt.kind == "document" for prompt in prompts)):
        raise DataError(f"{folder} has no store/; put the files that its prompts ask about there")
    return PromptSet(folder.resolve().name, files if files.is_dir() else None, notes, prompts)


def _prompts(path: Path) -> list[Prompt]:
    if not (prompts := [_prompt(record, number) for number, record in enumerate(read_json_lines(path), 1)]):
        raise DataError(f"{path} is empty; add some prompts")
    return prompts


def _prompt(record: Record, number: int) -> Prompt:
    now, phrases = record.time("now"), record.texts("phrases")
    kind = record.text("kind", "document" if phrases else "silent")
    if (kind in NO_ANSWER) == bool(phrases):
        raise record.fault("a silent prompt has no 'phrases', nor a foreign or unanswerable one; any other needs some")
    if not all(map(_letters, phrases)):
        raise record.fault("a phrase has no letter or digit; quote some words of the answer")
    if not record.text("prompt").strip():
        raise record.fault("the prompt is empty; write what was typed")
    return Prompt(
        id=record.text("id", str(number)),
        text=record.text("prompt"),
        previous=record.texts("previous"),
        # The asker's zone decides which day "yesterday" is.
        now=now.astimezone(datetime.fromisoformat(record.text("now")).tzinfo or UTC) if now else _DEFAULT_NOW,
        kind=kind,
        language=record.text("language", ""),
        phrases=phrases,
        outdated=tuple(filter(_letters, record.texts("outdated"))),
        implicit=record.fields.get("implicit") is True,
        queries=record.texts("queries"),
    )


def _holds(text: str, phrases: tuple[str, ...]) -> bool:
    letters = _letters(text) if phrases else ""
    return any(_letters(phrase) in letters for phrase in phrases)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
