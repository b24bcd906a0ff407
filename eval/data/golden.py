"""A user's own golden queries, in YAML or JSON Lines."""

from datetime import datetime
from pathlib import Path

import yaml

from eval.data.model import DataError, Query, Scope
from eval.data.records import Record, read_json_lines, read_text

_FILE_KEYS = ("queries", "now", "sources")
_QUERY_KEYS = ("query", "relevant", "id", "category", "now", "before", "newest", "older")


def read_golden_lines(path: Path) -> Scope:
    return Scope(queries=[_query(record, now=None) for record in read_json_lines(path)])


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
    newest, older = record.texts("newest"), record.texts("older")
    if bool(newest) != bool(older):
        raise record.fault("give both 'newest' and 'older', or neither")
    return Query(
        id=record.text("id", text),
        text=text,
        now=record.time("now") or now,
        before=record.time("before"),
        category=record.text("category", ""),
        relevant=_grades(record),
        newest=newest,
        older=older,
    )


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
