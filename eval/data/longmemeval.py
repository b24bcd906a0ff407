"""The original LongMemEval files: each question is a scope, and each turn of its history a document."""

from collections.abc import Iterator

from eval.data.model import Document, Query, Scope, latest
from eval.data.records import Record, records

_TIME = "%Y/%m/%d (%a) %H:%M"


def read_longmemeval(item: Record) -> Scope:
    name, category = item.text("question_id"), item.text("question_type")
    turns = list(_turns(name, item))
    # Like its authors' retrieval scores, these count only what the user said, and no abstention question.
    evidence = [document for document, has_answer in turns if has_answer and document.author == "user"]
    if name.endswith("_abs") or not evidence:
        return Scope(name=name, queries=[])

    updates, last = evidence if category == "knowledge-update" else [], latest(evidence)
    older = tuple(document.id for document in updates if document.created != last)
    query = Query(
        id=name,
        text=item.text("question"),
        now=item.parse_time(item.text("question_date"), _TIME),
        category=category,
        relevant={document.id: 1 for document in evidence},
        newest=tuple(document.id for document in updates if older and document.created == last),
        older=older,
    )
    return Scope(name=name, queries=[query], documents=[document for document, _ in turns])


def _turns(name: str, item: Record) -> Iterator[tuple[Document, bool]]:
    dates, sessions = item.texts("haystack_dates"), item.items("haystack_sessions")
    if len(dates) != len(sessions):
        raise item.fault("'haystack_dates' must have one date for each session")
    for session, (date, turns) in enumerate(zip(dates, sessions, strict=True), 1):
        created = item.parse_time(date, _TIME)
        for number, turn in enumerate(records(turns, f"{item.place}, session {session}")):
            document = Document(
                id=f"{name}/s{session}t{number}",
                text=turn.text("content"),
                created=created,
                thread=f"s{session}",
                author=turn.text("role"),
            )
            yield document, bool(turn.fields.get("has_answer"))
