"""BEIR folders, with optional scopes, times, threads and authors."""

from collections import defaultdict
from pathlib import Path

from eval.data.model import DataError, Document, Query, Scope, latest
from eval.data.records import Record, read_json_lines, read_text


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
        query = Query(
            id=name,
            text=record.text("text"),
            now=asked or times[scope],
            before=asked if earlier_only else None,
            category=record.text("category", ""),
            relevant=judged[name],
            newest=record.texts("newest"),
            older=record.texts("older"),
        )
        queries[scope].append(query)
    return [Scope(name=scope, queries=asked, documents=documents[scope]) for scope, asked in queries.items()]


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
