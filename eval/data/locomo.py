"""The original `locomo10.json`: each conversation is a scope, and each turn a document."""

import re
from collections.abc import Iterator

from eval.data.model import Document, Query, Scope, latest
from eval.data.records import Record

# The fifth category is adversarial: its evidence does not answer its questions.
_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop"}
_SESSION = re.compile(r"session_\d+")
# Loose, because the file has ids such as "D:11:26", "D30:05" and "D8:6; D9:17".
_EVIDENCE = re.compile(r"D:?0*(\d+):0*(\d+)")
_TIME = "%I:%M %p on %d %B, %Y"


def read_locomo(sample: Record) -> Scope:
    name = sample.text("sample_id")
    documents = list(_turns(name, sample.child("conversation")))
    known, now = {document.id for document in documents}, latest(documents)
    queries = []
    for number, item in enumerate(sample.children("qa")):
        cited = (f"{name}/D{s}:{t}" for s, t in _EVIDENCE.findall(" ".join(item.texts("evidence"))))
        relevant = {turn: 1 for turn in cited if turn in known}
        if relevant and (category := _CATEGORIES.get(item.text("category"))):
            text = item.text("question")
            queries.append(Query(id=f"{name}/q{number}", text=text, now=now, category=category, relevant=relevant))
    return Scope(name=name, queries=queries, documents=documents)


def _turns(name: str, conversation: Record) -> Iterator[Document]:
    for session in filter(_SESSION.fullmatch, conversation.fields):
        created = conversation.parse_time(conversation.text(f"{session}_date_time"), _TIME)
        for turn in conversation.children(session):
            caption = turn.text("blip_caption", "")
            yield Document(
                id=f"{name}/{turn.text('dia_id')}",
                text=turn.text("text") + (caption and f" [image: {caption}]"),
                created=created,
                thread=session,
                author=turn.text("speaker"),
            )
