"""Where each conversation left off: redacted Markdown in `state/handoffs/`, named by time and conversation."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from indexer.durable import delete, write_atomically
from indexer.memory import Memory, digest
from indexer.store.store import Store
from recall.context.items import Item, to_item
from recall.stores.workspace import OpenStore

_TIME = "%Y%m%dT%H%M%S%fZ"
# Enough for every conversation that may still be open.
_KEPT = 20


def save_handoff(store: Store, conversation: str, text: str) -> Path:
    earlier = _files(store, conversation)
    saved = store.layout.handoffs / f"{datetime.now(UTC):{_TIME}}-{_key(conversation)}.md"
    write_atomically(saved, store.redactor.text(text))
    delete(*earlier, *_files(store)[_KEPT:])
    return saved


def latest_handoff(open_store: OpenStore, conversation: str | None) -> Item | None:
    """The conversation's own if it has one, since another may have ended in the meantime."""
    own = _files(open_store.store, conversation) if conversation else []
    for path in own or _files(open_store.store):
        with suppress(OSError, ValueError):
            if text := path.read_text("utf-8", "replace").strip():
                time, _, thread = path.stem.partition("-")
                created, text = datetime.strptime(time, _TIME).replace(tzinfo=UTC), open_store.store.redactor.text(text)
                said = Memory(id="handoff", text=text, category="handoff", thread=thread, created=created)
                return to_item(open_store, replace(said, path=str(path)), "handoff")
    return None


def _files(store: Store, conversation: str | None = None) -> list[Path]:
    """Newest first."""
    pattern = "*.md" if conversation is None else f"*-{_key(conversation)}.md"
    return sorted(store.layout.handoffs.glob(pattern), reverse=True)


def _key(conversation: str) -> str:
    return digest(conversation)[:8]
