"""Fetches the public data sets, and reads any in these formats: BEIR folders, golden queries, LoCoMo and LongMemEval.

The files are untrusted, so each fault names its file and place.
"""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import urllib.request
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from random import Random
from typing import Any, TypeVar
from urllib.parse import urlsplit

import yaml
from platformdirs import user_cache_path

from indexer.embedding.base import Passage
from indexer.errors import RecallError, UsageError
from indexer.memory import as_utc, digest

T = TypeVar("T")

_FILE_KEYS = ("queries", "now", "sources")
_QUERY_KEYS = ("query", "relevant", "id", "category", "now", "before", "newest", "older")

UNANSWERABLE = "unanswerable"
# The fifth category is adversarial: its evidence does not answer its questions.
_LOCOMO_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop"}
_SESSION = re.compile(r"session_\d+")
# Loose, because the file has ids such as "D:11:26", "D30:05" and "D8:6; D9:17".
_EVIDENCE = re.compile(r"D:?0*(\d+):0*(\d+)")
_LOCOMO_TIME = "%I:%M %p on %d %B, %Y"
_LONGMEMEVAL_TIME = "%Y/%m/%d (%a) %H:%M"

_FORMATS = "give a BEIR folder, a LoCoMo or LongMemEval .json file, or golden queries in .yaml or .jsonl"

# For each read of the socket, not for the whole download.
_TIMEOUT_SECONDS = 60


class DataError(RecallError):
    """A data set or a file of results cannot be read, fetched or written."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    id: str
    text: str
    title: str = ""
    created: datetime | None = None
    thread: str = ""
    author: str = ""

    @property
    def passage(self) -> Passage:
        """A turn is written as in a transcript, so that the baselines too know who spoke."""
        return Passage(self.title, f"{self.author}: {self.text}" if self.author else self.text)

    @property
    def full_text(self) -> str:
        return "\n".join(self.passage).strip()


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A question and its labels. A system is given only `text`, `now` and `before`."""

    id: str
    text: str
    now: datetime | None = None
    before: datetime | None = None
    category: str = ""
    relevant: Mapping[str, int] = field(default_factory=dict)
    """The grade, from 1 up, of each document that answers it. Empty when nothing does."""
    newest: tuple[str, ...] = ()
    older: tuple[str, ...] = ()
    answer: str = ""
    """In words, where a benchmark gives it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """Queries and the store that they search.

    The store is made of `documents`, or else of the files in `sources`. With neither, it is the user's own.
    """

    name: str = ""
    queries: list[Query]
    documents: list[Document] = field(default_factory=list)
    sources: tuple[Path, ...] = ()


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    scopes: list[Scope]
    caveat: str | None = None
    """How far its figures can be trusted, if its questions are not people's."""

    @property
    def queries(self) -> list[Query]:
        return [query for scope in self.scopes for query in scope.queries]

    def only(self, names: Collection[str]) -> "Dataset":
        """The same set with just these scopes."""
        known = [scope.name for scope in self.scopes]
        if unknown := sorted(set(names) - set(known)):
            remedy = f"its first is {known[0]!r}" if known[0] else "leave --scope out"
            raise UsageError(f"{self.name} has no scope {unknown[0]!r}; {remedy}")
        return replace(self, scopes=[scope for scope in self.scopes if scope.name in names])


def latest(documents: list[Document]) -> datetime | None:
    """The time of the newest document, which is "now" for a query that has no time of its own."""
    return max((document.created for document in documents if document.created), default=None)


def some(draw: Random, values: Sequence[T], count: int) -> list[T]:
    return draw.sample(values, min(count, len(values)))


class Record:
    """One object of a data file."""

    def __init__(self, fields: object, place: str) -> None:
        self.place = place
        if not isinstance(fields, dict):
            raise self.fault("expected an object with named fields")
        self.fields: dict[str, Any] = fields

    def fault(self, problem: str) -> DataError:
        return DataError(f"{self.place}: {problem}")

    def text(self, key: str, default: str | None = None) -> str:
        """A field as text. Without a default it is required."""
        value = self.fields.get(key)
        if value is None and default is not None:
            return default
        return self._as_text(key, value)

    def texts(self, key: str) -> tuple[str, ...]:
        """An optional list of texts, where one may stand for a list of one."""
        value = self.fields.get(key, [])
        return tuple(self._as_text(key, item) for item in (value if isinstance(value, list) else [value]))

    def time(self, key: str) -> datetime | None:
        """An optional time in ISO 8601."""
        value = self.text(key, "")
        return self.parse_time(value) if value else None

    def parse_time(self, value: str, layout: str | None = None) -> datetime:
        try:
            return as_utc(datetime.strptime(value, layout) if layout else datetime.fromisoformat(value))  # noqa: DTZ007
        except (ValueError, OverflowError):
            raise self.fault(f"{value!r} is no time; write it as {layout or '2026-03-02T09:30Z'}") from None

    def child(self, key: str) -> "Record":
        return Record(self.fields.get(key), f"{self.place}, {key}")

    def items(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if not isinstance(value, list):
            raise self.fault(f"{key!r} must be a list")
        return value

    def children(self, key: str) -> list["Record"]:
        return records(self.items(key), f"{self.place}, {key}")

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.fault(f"add the field {key!r}" if value is None else f"{key!r} must be text")
        # JSON can spell half a surrogate pair, which no tokeniser or file accepts.
        return str(value).encode("utf-8", "replace").decode("utf-8")


def records(items: object, place: str) -> list[Record]:
    if not isinstance(items, list):
        raise DataError(f"{place}: expected a list")
    return [Record(item, f"{place}, item {number}") for number, item in enumerate(items, 1)]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path} ({error.strerror}); check the path") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text; convert it") from error


def write_text(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise DataError(f"cannot write {path} ({error.strerror}); choose another place") from error


def try_writing(*paths: Path | None) -> None:
    for path in filter(None, paths):
        existed = os.path.exists(path)
        write_text(path, "", "a")
        if not existed:
            path.unlink()


def read_json(path: Path) -> object:
    return _parse(read_text(path), str(path))


def read_json_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            place = f"{path}:{number}"
            yield Record(_parse(line, place), place)


def _parse(text: str, place: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{place}: not valid JSON ({error}); repair it") from error


def read_beir(folder: Path) -> list[Scope]:
    documents: dict[str, list[Document]] = defaultdict(list)
    for record in read_json_lines(folder / "corpus.jsonl"):
        documents[record.text("scope", "")].append(_document(record))

    judged = _read_qrels(folder / "qrels" / "test.tsv")
    times = {scope: latest(members) for scope, members in documents.items()}
    queries: dict[str, list[Query]] = defaultdict(list)
    for record in read_json_lines(folder / "queries.jsonl"):
        name, scope, asked = record.text("_id"), record.text("scope", ""), record.time("timestamp")
        if not judged.get(name):  # BEIR keeps the queries of all its splits in one file.
            continue
        if scope not in documents:
            raise record.fault(f"no document has the scope {scope!r}; correct the query's scope")
        earlier_only = record.fields.get("earlier_only")
        if earlier_only and not asked:
            raise record.fault("'earlier_only' needs a 'timestamp'")
        now, before = asked or times[scope], asked if earlier_only else None
        query = Query(id=name, text=record.text("text"), now=now, before=before, relevant=judged[name])
        queries[scope].append(_labelled(query, record))
    return [Scope(name=scope, queries=asked, documents=documents[scope]) for scope, asked in queries.items()]


def _labelled(query: Query, record: Record) -> Query:
    """Add the labels that a BEIR query and a golden one have alike."""
    newest, older = record.texts("newest"), record.texts("older")
    return replace(query, category=record.text("category", ""), newest=newest, older=older)


def _document(record: Record) -> Document:
    return Document(
        id=record.text("_id"),
        text=record.text("text"),
        title=record.text("title", ""),
        created=record.time("timestamp"),
        thread=record.text("session", ""),
        author=record.text("speaker", ""),
    )


def _read_qrels(path: Path) -> dict[str, dict[str, int]]:
    judged: dict[str, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            query, document, grade = line.split("\t")
            if int(grade) > 0:
                judged[query][document] = int(grade)
        except ValueError:
            if number > 1 and line.strip():  # The first line may be a header.
                raise DataError(f"{path}:{number}: expected query, document and grade, with tabs") from None
    return judged


def read_golden_yaml(path: Path) -> Scope:
    try:
        # The base loader builds only text, lists and maps, so ids such as 007 and `no` stay as written.
        data = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{path}: not valid YAML ({' '.join(str(error).split())}); repair it") from error
    top = Record({"queries": data} if isinstance(data, list) else data, str(path))
    _refuse_unknown(top, _FILE_KEYS)
    sources = tuple((path.parent / source).resolve() for source in top.texts("sources"))
    for source in sources:
        if not source.exists():
            raise top.fault(f"the source {source} does not exist; give it relative to this file")
    now = top.time("now")
    return Scope(queries=[_query(record, now) for record in top.children("queries")], sources=sources)


def _query(record: Record, now: datetime | None) -> Query:
    _refuse_unknown(record, _QUERY_KEYS)
    text = record.text("query")
    if not text.strip():
        raise record.fault("'query' is empty; write the question")
    if bool(record.texts("newest")) != bool(record.texts("older")):
        raise record.fault("give both 'newest' and 'older', or neither")
    name, now, before = record.text("id", text), record.time("now") or now, record.time("before")
    return _labelled(Query(id=name, text=text, now=now, before=before, relevant=_grades(record)), record)


def _grades(record: Record) -> dict[str, int]:
    relevant = record.fields.get("relevant")
    if relevant in (None, ""):
        raise record.fault("add 'relevant': the ids that answer the query, or [] if none does")
    if not isinstance(relevant, dict):
        return dict.fromkeys(record.texts("relevant"), 1)
    try:
        grades = {name: int(record.child("relevant").text(name)) for name in relevant}
    except ValueError:
        raise record.fault("the grades in 'relevant' must be whole numbers") from None
    return {name: grade for name, grade in grades.items() if grade > 0}


def _refuse_unknown(record: Record, known: tuple[str, ...]) -> None:
    """A misspelt key would otherwise change the scores in silence."""
    for key in record.fields:
        if key not in known:
            raise record.fault(f"unknown field {key!r}; use {', '.join(known)}")


def read_benchmark(path: Path) -> list[Scope]:
    """Return each history of LoCoMo or LongMemEval with all its questions, even those that no turn answers."""
    items = records(read_json(path), str(path))
    if unknown := [item for item in items if item.fields.keys().isdisjoint(("conversation", "haystack_sessions"))]:
        raise unknown[0].fault(f"unknown format; {_FORMATS}")
    return [_locomo(item) if "conversation" in item.fields else _longmemeval(item) for item in items]


def _locomo(sample: Record) -> Scope:
    name = sample.text("sample_id")
    documents = list(_locomo_turns(name, sample.child("conversation")))
    known, now = {document.id for document in documents}, latest(documents)
    queries = []
    for number, item in enumerate(sample.children("qa")):
        cited = (f"{name}/D{s}:{t}" for s, t in _EVIDENCE.findall(" ".join(item.texts("evidence"))))
        category = _LOCOMO_CATEGORIES.get(item.text("category"), UNANSWERABLE)
        relevant = {turn: 1 for turn in cited if turn in known and category != UNANSWERABLE}
        labels: dict[str, Any] = {"category": category, "relevant": relevant, "answer": item.text("answer", "")}
        queries.append(Query(id=f"{name}/q{number}", text=item.text("question"), now=now, **labels))
    return Scope(name=name, queries=queries, documents=documents)


def _locomo_turns(name: str, conversation: Record) -> Iterator[Document]:
    for session in filter(_SESSION.fullmatch, conversation.fields):
        created = conversation.parse_time(conversation.text(f"{session}_date_time"), _LOCOMO_TIME)
        for turn in conversation.children(session):
            caption = turn.text("blip_caption", "")
            yield Document(
                id=f"{name}/{turn.text('dia_id')}",
                text=turn.text("text") + (caption and f" [image: {caption}]"),
                created=created,
                thread=session,
                author=turn.text("speaker"),
            )


def _longmemeval(item: Record) -> Scope:
    turns = list(_longmemeval_turns(name := item.text("question_id"), item))
    category = UNANSWERABLE if name.endswith("_abs") else item.text("question_type")
    # Like its authors' retrieval scores, these count only what the user said, and no abstention question.
    evidence = [turn for turn, has_answer in turns if has_answer and turn.author == "user" and category != UNANSWERABLE]
    updates, last = evidence if category == "knowledge-update" else [], latest(evidence)
    older = tuple(document.id for document in updates if document.created != last)
    query = Query(
        id=name,
        text=item.text("question"),
        now=item.parse_time(item.text("question_date"), _LONGMEMEVAL_TIME),
        category=category,
        relevant={document.id: 1 for document in evidence},
        newest=tuple(document.id for document in updates if older and document.created == last),
        older=older,
        answer=item.text("answer", ""),
    )
    return Scope(name=name, queries=[query], documents=[document for document, _ in turns])


def _longmemeval_turns(name: str, item: Record) -> Iterator[tuple[Document, bool]]:
    dates, sessions = item.texts("haystack_dates"), item.items("haystack_sessions")
    if len(dates) != len(sessions):
        raise item.fault("'haystack_dates' must have one date for each session")
    for session, (date, turns) in enumerate(zip(dates, sessions, strict=True), 1):
        created = item.parse_time(date, _LONGMEMEVAL_TIME)
        for number, turn in enumerate(records(turns, f"{item.place}, session {session}")):
            document = Document(
                id=f"{name}/s{session}t{number}",
                text=turn.text("content"),
                created=created,
                thread=f"s{session}",
                author=turn.text("role"),
            )
            yield document, bool(turn.fields.get("has_answer"))


def load_dataset(path: Path) -> Dataset:
    if not path.exists():
        raise DataError(f"{path} does not exist; check the path, or see `recall-eval fetch` for public sets")
    name = path.resolve().name if path.is_dir() else path.stem
    dataset = Dataset(name, [scope for scope in _read(path) if scope.queries])
    if not dataset.scopes:
        raise DataError(f"{path} has no labelled queries; add some")
    _refuse_repeats(path, "queries", dataset.queries)
    for scope in dataset.scopes:
        _refuse_repeats(path, "documents", scope.documents)
    return dataset


def _read(path: Path) -> list[Scope]:
    if (path / "corpus.jsonl").exists():
        return read_beir(path)
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return [read_golden_yaml(path)]
        case ".jsonl" | ".ndjson":
            return [Scope(queries=[_query(record, now=None) for record in read_json_lines(path)])]
        case ".json":
            return [replace(it, queries=[each for each in it.queries if each.relevant]) for it in read_benchmark(path)]
    raise DataError(f"{path} is not a data set; {_FORMATS}")


def _refuse_repeats(path: Path, kind: str, members: Sequence[Query | Document]) -> None:
    for name, count in Counter(each.id for each in members).items():
        if count > 1:
            raise DataError(f"{path}: {count} {kind} have the id {name!r}; give each its own")


@dataclass(frozen=True, slots=True, kw_only=True)
class PublicSet:
    name: str
    about: str
    origin: str
    licence: str
    url: str | None = None
    sha256: str | None = None


def manifest() -> dict[str, PublicSet]:
    entries = tomllib.loads((Path(__file__).parent / "data/public.toml").read_text("utf-8"))
    return {name: PublicSet(name=name, **entry) for name, entry in entries.items()}


def download(entry: PublicSet, folder: Path) -> Path:
    """Put a verified copy in `folder`, unless it has one, and return the path to evaluate."""
    if not (entry.url and entry.sha256):
        raise DataError(f"{entry.name} has no download; convert it from {entry.origin} to a BEIR folder")
    target = folder / PurePosixPath(urlsplit(entry.url).path).name
    unpacked = target.with_suffix("") if target.suffix == ".zip" else target
    try:
        with _beside(target) as scratch:
            if not (file := target).exists():
                with urllib.request.urlopen(entry.url, timeout=_TIMEOUT_SECONDS) as response:
                    (file := Path(scratch, target.name)).write_bytes(response.read())
            if hashlib.sha256(file.read_bytes()).hexdigest() != entry.sha256:
                remedy = "move it away and fetch again" if file == target else "it was discarded, so try again later"
                raise DataError(f"{file} does not have the checksum of {entry.name}; {remedy}")
            file.replace(target)
            if not unpacked.exists():
                shutil.unpack_archive(target, scratch)
                Path(scratch, unpacked.name).replace(unpacked)
            return unpacked
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise DataError(f"cannot fetch {entry.url} ({error}); try again, or save it as {target}") from error


def pinned_store(pin: Path) -> Path:
    """Return a folder with the files that a `store.toml` names. Its commit's hash is their checksum."""
    try:
        entry = tomllib.loads(pin.read_text("utf-8"))
        origin, commit, paths = entry["origin"], entry["commit"], entry["paths"]
    except (ValueError, KeyError) as error:
        raise DataError(f"{pin} needs an origin, a commit and paths ({error})") from error
    target = user_cache_path("recall") / "stores" / digest(commit, *paths)
    if target.is_dir():
        return target
    with _beside(target) as scratch:

        def git(*arguments: str) -> bytes:
            command = ["git", "--git-dir", f"{scratch}/git", *arguments]
            return subprocess.run(command, cwd=pin.parent, capture_output=True, check=True).stdout

        try:
            git("init", "--bare")
            git("fetch", "--depth=1", "--", origin, commit)
            archive = git("archive", "--format=zip", "--end-of-options", commit, *paths)
        except (OSError, subprocess.CalledProcessError) as error:
            raise DataError(f"cannot fetch {commit} of {origin}; put its files in {pin.with_suffix('')}/") from error
        zipfile.ZipFile(io.BytesIO(archive)).extractall(f"{scratch}/store")
        Path(scratch, "store").replace(target)
    return target


def _beside(target: Path) -> tempfile.TemporaryDirectory[str]:
    """Return a folder to work in before a rename, so that an interruption leaves nothing that looks complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=target.parent, prefix=".fetch-")
