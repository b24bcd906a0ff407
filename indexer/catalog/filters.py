"""Which memories a search or a listing may return."""

from dataclasses import dataclass
from datetime import datetime

from indexer.catalog.database import as_list

MEMORIES = "memories m LEFT JOIN standing s ON s.memory = m.number"
STATUS = "coalesce(s.status, m.status)"
_IN = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All of the conditions hold, and all of the tags; any one of the categories, files or statuses."""

    statuses: tuple[str, ...] = ("active",)
    """Empty for every status."""
    valid_at: datetime | None = None
    """Leaves out what has expired by then."""
    expired_at: datetime | None = None
    """Only what has expired by then."""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Globs, for a memory's related files or its own path."""
    since: datetime | None = None
    before: datetime | None = None
    thread: str | None = None
    author: str | None = None
    conditions: str = ""
    """On metadata and fields: a list of `conditions.Condition`, as JSON."""
    key: str | None = None
    pinned: bool = False
    own: bool = False
    source: str | None = None
    """As the store records it, which is empty for Recall's own memories."""
    shareable: bool = False
    """Leaves out private and secret memories."""
    outside_thread: str | None = None
    """Leaves out the memories of this thread."""
    outside_files: tuple[str, ...] = ()
    """Leaves out the memories that are in these files, named as the store records them."""
    holding: str | None = None
    """Text that a passage contains. Every passage is read, so it is for upkeep and not for searches."""

    def sql(self) -> tuple[str, list[object]]:
        """Return a condition on `MEMORIES` and its arguments. Users' text is only ever an argument."""
        labelled = "m.number IN (SELECT memory FROM labels WHERE kind = ? AND value = ?)"
        clauses: list[tuple[object, ...]] = [("NOT m.is_copy",)]
        if self.statuses:
            clauses.append((f"{STATUS} {_IN}", as_list(self.statuses)))
        if self.statuses == ("proposed",):
            clauses.append((_FEW.format("status = 'proposed'"),))
        if self.valid_at:
            clauses.append(("(m.valid_until IS NULL OR m.valid_until > ?)", self.valid_at.timestamp()))
        if self.expired_at:
            clauses.append(("m.valid_until <= ?", self.expired_at.timestamp()))
        if self.categories:
            clauses.append((f"m.category {_IN}", as_list(name.casefold() for name in self.categories)))
        clauses += [(labelled, "tag", tag.casefold().removeprefix("#")) for tag in self.tags]
        if self.files:
            globs = as_list(glob for file in self.files for glob in _globs(file))
            clauses.append((_ABOUT_FILES, globs, globs))
        if self.since:
            clauses.append(("m.created >= ?", self.since.timestamp()))
        if self.before:
            clauses.append(("m.created < ?", self.before.timestamp()))
        if self.thread is not None:
            clauses.append((labelled, "thread", self.thread))
        if self.author is not None:
            clauses.append(("m.author = ?", self.author))
        if self.key is not None:
            clauses.append(("m.key = ?", self.key))
        if self.pinned:
            clauses += [("coalesce(s.pinned, m.pinned)",), (_FEW.format("pinned"),)]
        if self.own:
            clauses.append(("m.file IN (SELECT key FROM files WHERE own)",))
        if self.source is not None:
            clauses.append(("(SELECT source FROM files WHERE key = m.file) = ?", self.source))
        if self.shareable:
            clauses.append(("m.sensitivity IN ('public', 'internal')",))
        if self.outside_thread is not None:
            clauses.append((f"NOT {labelled}", "thread", self.outside_thread))
        if self.outside_files:
            clauses.append((f"m.file NOT IN (SELECT key FROM files WHERE path {_IN})", as_list(self.outside_files)))
        if self.holding:
            clauses.append(("m.number IN (SELECT memory FROM chunks WHERE instr(lower(text), lower(?)))", self.holding))
        if self.conditions:
            clauses.append(("meets(m.record, (SELECT own FROM files WHERE key = m.file), ?)", self.conditions))
        condition = " AND ".join(str(clause[0]) for clause in clauses)
        return condition, [argument for clause in clauses for argument in clause[1:]]


# What a file says and what overrules it cannot share an index. This finds the few for which either holds.
_FEW = "m.number IN (SELECT number FROM memories WHERE {0} UNION SELECT memory FROM standing WHERE {0})"
_ABOUT_FILES = """m.number IN (
    SELECT memory FROM labels, json_each(?) globs WHERE kind = 'file' AND labels.value GLOB globs.value UNION
    SELECT number FROM files CROSS JOIN json_each(?) globs CROSS JOIN memories ON memories.file = files.key
    WHERE files.path GLOB globs.value)"""


def _globs(pattern: str) -> list[str]:
    """A pattern may start at any folder, and one that names a folder takes all that is in it."""
    path = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    forms = {
        path.replace("**/", "*").replace("[!", "[^"),
        path.replace("[", "[[]"),
    }  # As in app/[id]/page.tsx.
    return [f"{start}{form}{end}" for form in forms for start in ("", "*/") for end in ("", "/*")]
