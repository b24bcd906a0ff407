"""Puts prompts as people type them to real stores, and measures what the agent is told.

A prompt set is a folder with a store's files, notes to add to it, and labelled prompts. Each prompt's pack is made as
the hook makes it, and again with the prompt's queries as an agent would.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from eval.corpus import CachedEmbedder, scratch
from eval.datasets import DataError, Record, pinned_store, read_json_lines
from eval.metrics import Interval, estimate
from eval.report import Table, clipped
from indexer.embedding import DEFAULT_MODEL, NO_MODEL
from indexer.embedding.base import Embedder
from indexer.errors import StoreError, VectorsUnavailableError
from recall import Recall
from recall.context.items import Pack
from recall.context.pack import Reader, build
from recall.stores.workspace import Workspace

NO_ANSWER = ("silent", "foreign", "unanswerable")
"""The kinds of prompt that need no memory, that need one on another subject, and that the store comes close to."""
_DEFAULT_NOW = datetime(2026, 9, 15, 12, tzinfo=UTC)

BUDGET = 1000
"""In tokens, as the prompt hook has."""

Figures = Mapping[str, Any]
"""The mean `tokens`, and each share that docs/recall-eval.md defines: an `Interval`, or None without such prompts."""

_PROMPT_WIDTH, _IDS_WIDTH = 70, 50
_TOLD = {
    "told": "Told",
    "noise": "Noise",
    "with_queries": "Told with queries",
    "implicit": "Implicit",
    "implicit_or_oriented": "With the orientation",
}
_HONESTY = {
    "foreign": "Other subject",
    "misled": "Misled",
    "outdated": "Only the old value",
    "hinted": "Misses with a hint",
    "idle_hints": "Idle hints",
}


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


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What one prompt has brought."""

    prompt: Prompt
    spoke: bool
    told: bool
    outdated: bool
    """The pack has the old value of a fact without the new one."""
    hinted: bool
    told_with_queries: bool | None
    """None if the prompt has no queries."""
    oriented: bool
    """The orientation holds the answer."""
    chance: float
    tokens: int
    ids: list[str]


def measure(
    each: PromptSet, model: str | None, budget: int = BUDGET, store: Path | None = None, *, cues: bool = True
) -> list[Verdict]:
    """Judge each prompt's pack. Prompts without files or notes of their own are put to `store`, in place."""
    if each.is_for_own_store:
        return list(_judge(Workspace(store, model), each.prompts, budget, hybrid=False))
    embedder = NO_MODEL if model == NO_MODEL else CachedEmbedder(model or DEFAULT_MODEL)
    with scratch() as folder:
        memory = each.build(folder / "store", embedder, cues=cues)
        return list(_judge(Workspace(memory.path, embedder), each.prompts, budget, hybrid=model != NO_MODEL))


def _judge(workspace: Workspace, prompts: list[Prompt], budget: int, *, hybrid: bool) -> Iterator[Verdict]:
    def ask(prompt: Prompt, queries: tuple[str, ...] = ()) -> Pack:
        reader = Reader(is_logged=False, conversation=None if queries else "evaluation")
        options: dict[str, Any] = {"queries": queries, "previous": prompt.previous, "budget": budget, "now": prompt.now}
        pack = build(workspace, prompt.text, reader=reader, **options)
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        # A fallback is right for a user, but here it would put one system's figures under another's name.
        if hybrid and pack.mode != "hybrid":
            raise VectorsUnavailableError(f"cannot measure hybrid search: {pack.degraded} (--model none needs none)")
        return pack

    orientation = build(workspace, now=prompts[0].now, reader=Reader(is_logged=False)).text
    for prompt in prompts:
        pack = ask(prompt)
        told = prompt.is_answered_by(pack.text)
        yield Verdict(
            prompt=prompt,
            spoke=bool(pack.items),
            told=told,
            outdated=not told and prompt.is_outdated_in(pack.text),
            hinted=bool(pack.hint),
            told_with_queries=prompt.is_answered_by(ask(prompt, prompt.queries).text) if prompt.queries else None,
            oriented=prompt.is_answered_by(orientation),
            chance=pack.chance or 0.0,
            tokens=pack.tokens,
            ids=list(dict.fromkeys(item.id for item in pack.items)),
        )


@dataclass(frozen=True)
class Miss:
    store: str
    id: str
    prompt: str
    fault: str
    chance: float
    ids: list[str]


@dataclass(frozen=True, kw_only=True)
class Summary:
    told: float | None
    """This and the next two are means of the stores."""
    noise: float | None
    with_queries: float | None
    all: Figures
    stores: dict[str, Figures]
    kinds: dict[str, Figures]
    languages: dict[str, Figures]
    misses: list[Miss]
    """Those first in which the model was surest of the wrong thing."""


def summarise(verdicts: Mapping[str, Sequence[Verdict]], misses: int) -> Summary:
    every = [verdict for each in verdicts.values() for verdict in each]
    stores = {name: _figures(each) for name, each in verdicts.items()}
    missed = [miss for name, each in verdicts.items() for verdict in each if (miss := _miss(name, verdict))]
    return Summary(
        told=_mean([each["told"].mean for each in stores.values() if each["told"]]),
        noise=_mean([each["noise"].mean for each in stores.values() if each["noise"]]),
        with_queries=_mean([each["with_queries"].mean for each in stores.values() if each["with_queries"]]),
        all=_figures(every),
        stores=stores,
        kinds=_grouped(every, lambda verdict: verdict.prompt.kind),
        languages=_grouped(every, lambda verdict: verdict.prompt.language),
        misses=sorted(missed, key=lambda miss: -abs(miss.chance - 0.5))[:misses],
    )


def tables(summary: Summary) -> Iterator[Table]:
    def table(title: str, groups: Mapping[str, Figures], columns: Mapping[str, str]) -> Table:
        rows = [[group, *(_cell(each[name]) for name in columns)] for group, each in groups.items()]
        return Table(title, ["", *columns.values()], rows)

    stores = summary.stores | ({"All prompts": summary.all} if len(summary.stores) > 1 else {})
    first = table("By store, with 95% intervals and the number of prompts", stores, _TOLD)
    if len(summary.stores) > 1:
        means = (summary.told, summary.noise, summary.with_queries)
        first.rows.append(["Mean of the stores", *("-" if mean is None else f"{mean:.3f}" for mean in means), "", ""])
    yield first
    yield table("What misleads, and hints", stores, _HONESTY)
    yield table("By kind", summary.kinds, _TOLD)
    if summary.languages:
        yield table("By language", summary.languages, _TOLD)
    if summary.misses:
        rows = [
            [miss.id, clipped(miss.prompt, _PROMPT_WIDTH), miss.fault, clipped(", ".join(miss.ids), _IDS_WIDTH)]
            for miss in summary.misses
        ]
        yield Table("The worst misses", ["Id", "Prompt", "Fault", "In the pack"], rows)


def _figures(verdicts: Sequence[Verdict]) -> Figures:
    silent, foreign, unanswerable = ([each for each in verdicts if each.prompt.kind == kind] for kind in NO_ANSWER)
    answerable = [each for each in verdicts if each.prompt.phrases]
    tasks = [each for each in answerable if each.prompt.implicit]
    shares = {
        "told": [each.told for each in answerable],
        "noise": [each.spoke for each in silent],
        "with_queries": [each.told_with_queries for each in answerable if each.told_with_queries is not None],
        "foreign": [each.spoke for each in foreign],
        "misled": [each.spoke for each in unanswerable],
        "implicit": [each.told for each in tasks],
        "implicit_or_oriented": [each.told or each.oriented for each in tasks],
        "hinted": [each.hinted for each in answerable if not each.told],
        "idle_hints": [each.hinted for each in silent],
        "outdated": [each.outdated for each in verdicts if each.prompt.outdated],
    }
    tokens = _mean([each.tokens for each in verdicts if each.spoke])
    return {name: estimate(values) if values else None for name, values in shares.items()} | {"tokens": tokens}


def _grouped(verdicts: Sequence[Verdict], key: Callable[[Verdict], str]) -> dict[str, Figures]:
    names = sorted(set(map(key, verdicts)) - {""})
    return {name: _figures([each for each in verdicts if key(each) == name]) for name in names}


def _miss(store: str, verdict: Verdict) -> Miss | None:
    if verdict.told or not (verdict.prompt.phrases or verdict.spoke):
        return None
    fault = "noise" if not verdict.prompt.phrases else "other passages" if verdict.spoke else "silence"
    return Miss(store, verdict.prompt.id, verdict.prompt.text, fault, verdict.chance, verdict.ids)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _cell(share: Interval | None) -> str:
    return f"{share.mean:.2f} ({share.low:.2f} to {share.high:.2f}; {share.queries})" if share else "-"
