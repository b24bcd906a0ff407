"""The page's addresses: the screens, which only read, and the changes that their buttons and forms ask for."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, cached_property, lru_cache, partial, wraps
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse

from indexer.errors import AmbiguousIdError, NotAllowedError, NotFoundError, RecallError, UsageError
from indexer.memory import RULE, Memory, is_rule, review_hash
from indexer.store.layout import Layout, global_layout
from recall.api import Recall, global_store, redact_message
from recall.arguments import choice, parameters
from recall.context.items import Pack
from recall.hosts import HOSTS, install
from recall.interfaces import http
from recall.interfaces.hook.worker import ORIENTATION_BUDGET, PROMPT_BUDGET
from recall.interfaces.http import CallersMemory, as_json, body_of, in_thread
from recall.interfaces.page.rendering import render, rendered, unformatted
from recall.memories.consolidation import Consolidation, Suggestion
from recall.memories.reading import related
from recall.memories.transaction import undo_steps
from recall.results import OWN_SOURCE, Details, Hit, Learned, Related, day_of, opening

Values = dict[str, object]
Screen = Callable[..., Values]
Shown = Memory | Hit
Words = Annotated[str, Query(max_length=http.MOST_QUERY_CHARS)]
Limit = Annotated[int, Query(ge=1, le=http.MOST_ITEMS)]
Offset = Annotated[int, Query(ge=0, le=http.MOST_SKIPPED)]
Day = Annotated[date | None, Query(gt=date(1, 1, 3), lt=date(9999, 12, 30))]

MOST_IN_MENU = 200


async def _require_owner(request: Request) -> None:
    if not request.state.is_owner:
        raise NotAllowedError("this is an agent's token; open the link that `recall serve` printed")


router = APIRouter(dependencies=[Depends(_require_owner)])

_MOST_LINKS, _AROUND = 50, 2
_MEMORIES_A_PAGE, _RECALLS_A_PAGE = 50, 20
_MOST_BARS, _FEWEST_BARS = 90, 30
_CHOICES, _LISTED = 8, 6
_DAYS = {"week": 7, "month": 31, "year": 366}

_GROUPS = {"contradictions": ("contradiction",), "duplicates": ("duplicate", "recorded"), "stale": ("expired", "stale")}
_QUICK_SECONDS = 0.3
# Comparing more than this keeps a core busy for long enough that the user should ask for it.
_MOST_COMPARED_UNASKED = 5000


def screen(path: str, template: str) -> Callable[[Screen], Screen]:
    """Serve a template. It sees the address's parameters, and the values that the function returns."""

    def register(work: Screen) -> Screen:
        @wraps(work)
        def show(request: Request, memory: Recall, **query: object) -> str:
            values = query | work(request, memory, **query)
            # The script keeps only a part of the page while the user types, and the frame is not worth a wait.
            is_whole = "recall-part" not in request.headers
            values |= {"url": Addresses(request, memory), "project": request.app.state.memory.name}
            values["namespaces"] = _menu_of_namespaces(request) if is_whole else []
            return render(template, waiting=len(waiting(memory)) if is_whole else 0, **values)

        router.add_api_route(path, in_thread(show, HTMLResponse))
        return work

    return register


class Addresses:
    def __init__(self, request: Request, store: Recall) -> None:
        self._store = store
        self.path, self._query = request.url.path, dict(request.query_params)
        self.namespace = self._query.get("namespace")

    def to(self, path: str, **query: object) -> str:
        given = {name: value for name, value in {"namespace": self.namespace, **query}.items() if value}
        return f"{path}?{urlencode(given, safe='/')}" if given else path

    def here(self, **changes: object) -> str:
        return self.to(self.path, **(self._query | changes))

    def memory(self, memory: Shown | str, path: str = "/memory", **query: object) -> str:
        return self.to(path, id=self.reference(memory), **query)

    def passage(self, hit: Hit, query: str) -> str:
        return self.memory(hit, q=query, line=hit.line, lines=hit.text.count("\n") + 1)

    def call(self, method: str, path: str, name: Shown | str = "", **body: object) -> dict[str, Any]:
        """Return a request to the API for the page's script to make. `name` takes the place of {} in the path."""
        path = path.format(quote(self.reference(name), safe=""))
        return {"method": method, "url": self.to(f"/api/{path}"), "body": body or None}

    def change(self, operation: str, scope: str = "", **body: object) -> dict[str, Any]:
        """Return a request that can be undone."""
        return {"method": "POST", "url": self.to(f"/api/page/{operation}", scope=scope), "body": body}

    def edit(self, memory: Memory, **changes: Any) -> dict[str, Any]:
        """Return a change that is refused if the memory's text is no longer the one that is shown."""
        return self.change("edit", id=self.reference(memory), based_on=memory.content_hash, **changes)

    def is_own_file(self, path: str) -> bool:
        """Return whether Recall made this file, whose name then says nothing."""
        return Path(path).resolve().parent in self._own_folders

    @cached_property
    def _own_folders(self) -> set[Path]:
        layouts = Layout.at(self._store.path), global_layout()
        return {folder for layout in layouts for folder in (layout.memories, layout.private)}

    @staticmethod
    def reference(memory: Shown | str) -> str:
        """Return a name that means one memory. An id that is not made from its path may be in another file too."""
        if isinstance(memory, str):
            return memory
        return memory.id if memory.id in memory.path or memory.path in memory.id else f"{memory.path}#{memory.id}"


def look_up(memory: Recall, name: str) -> Details | None:
    """Return a memory that may have gone since it was named."""
    with suppress(NotFoundError, AmbiguousIdError, UsageError):
        return memory.get(name)
    return None


def waiting(store: Recall) -> list[tuple[str, Memory]]:
    """Return what awaits review, with its scope. The global store's rules hold here too, but not in a namespace."""
    found = [("project", each) for each in store.review()]
    if Layout.at(store.path).owner or store.path == global_store() or not global_layout().exists():
        return found
    with Recall(global_store(), model="none") as everywhere:
        return found + [("global", each) for each in everywhere.review()]


def _menu_of_namespaces(request: Request) -> list[str] | None:
    """Return the names, or None if there are too many for a menu. Listing those is slow, so it is not done again."""
    state = request.app.state
    names: list[str] = [] if state.has_many_namespaces else state.memory.namespaces()
    state.has_many_namespaces |= len(names) > MOST_IN_MENU
    return None if state.has_many_namespaces else names


@screen("/", "search.html")
def search(
    request: Request,
    memory: CallersMemory,
    q: Words = "",
    view: Literal["hits", "pack", "ask"] = "hits",
    host: str = "claude-code",
    category: str = "",
    tag: str = "",
    within: Literal["", "week", "month", "year"] = "",
    hidden: bool = False,
    limit: Limit = 15,
) -> Values:
    since = datetime.now(UTC) - timedelta(_DAYS[within]) if within else None
    categories, tags = [category] if category else [], [tag.strip()] if tag.strip() else []
    known = {} if "recall-part" in request.headers else totals(memory.timeline(), "category")
    values: Values = {"hosts": HOSTS, "categories": dict.fromkeys([*known, *categories]), "has_more": False}
    if view == "pack":
        return values | {"pack": _as_told(memory, host, q.strip())}
    if view == "ask":  # It may cost money, so neither typing nor an address asks.
        return values | {"answer": memory.ask(q) if "recall-submit" in request.headers and q.strip() else None}
    if q.strip():
        result = memory.search(q, limit, since=since, category=categories, tags=tags, all=hidden, explain=True)
        return values | {"result": result, "has_more": len(result.hits) == limit}
    listed = partial(memory.list, category=categories, tags=tags, since=since, status="all" if hidden else "active")
    pinned, recent = listed(pinned=True, limit=limit), listed(limit=limit)
    values["has_more"] = len(recent) == limit
    return values | {"pinned": pinned, "recent": [each for each in recent if not each.pinned]}


def _as_told(memory: Recall, host: str, prompt: str) -> Pack:
    """Return what a host's hook tells for a first prompt, or without one at the start."""
    choice(host, HOSTS, "host")
    loaded = HOSTS[host].loaded(Layout.at(memory.path).project, [])
    trial = memory.for_agent().conversation("trial", loaded=loaded, hurry=False)
    return trial.context(prompt or None, budget=PROMPT_BUDGET if prompt else ORIENTATION_BUDGET, log=False)


@screen("/memory", "memory.html")
def details(request: Request, memory: CallersMemory, id: str, q: str = "", line: int = 0, lines: int = 0) -> Values:
    part = memory.get(id)  # PATH:LINE, as a pack has it, means one section.
    found = memory.get(Addresses.reference(part), around=_AROUND if part.thread or part.category == "document" else 0)
    if part.text != found.text:
        line, lines = part.line, part.text.count("\n") + 1
    body, line = rendered(found, Addresses(request, memory).memory, q, range(line, line + lines))
    return {
        "memory": found,
        "name": unformatted(found.title or opening(found)),
        "body": body,
        "line": line,
        "times_told": memory.times_told().get(found.id, 0),
        "links": [(link, look_up(memory, link.to)) for link in found.links[:_MOST_LINKS]],
    }


@screen("/new", "form.html")
@screen("/edit", "form.html")
@screen("/supersede", "form.html")
def form(request: Request, memory: CallersMemory, id: str = "", text: str = "") -> Values:
    action = request.url.path.strip("/")
    return {"action": action, "memory": None if action == "new" else memory.get(id)}


@screen("/timeline", "timeline.html")
def timeline(
    request: Request,
    memory: CallersMemory,
    category: str = "",
    source: str = "",
    status: Literal["", "active", "proposed", "superseded", "archived"] = "",
    until: Day = None,
    offset: Offset = 0,
) -> Values:
    chosen = {"category": category, "source": source, "status": status}
    everything = memory.timeline()

    def rows(but: str = "") -> list[Learned]:
        wanted = [(name, value) for name, value in chosen.items() if value and name != but]
        return [row for row in everything if all(getattr(row, name) == value for name, value in wanted)]

    per_day = totals(rows(), "day")
    memories = memory.list(
        category=category or (),
        source=source or None,
        status=status or "all",
        before=datetime.combine(until + timedelta(1), time()).astimezone() if until else None,
        scope="project",
        limit=_MEMORIES_A_PAGE + 1,
        offset=offset,
    )
    days = defaultdict(list)
    for each in memories[:_MEMORIES_A_PAGE]:
        days[day_of(each.created or datetime.now(UTC))].append(each)
    return {
        "chosen": chosen,
        "facets": {name: totals(rows(but=name), name) for name in ("category", "source", "status")},
        "own_source": OWN_SOURCE,
        "bars": _bars(per_day) if per_day else [],
        "per_day": per_day,
        "days": [(day, days[day]) for day in sorted(days, reverse=True) if day <= (until or day)],
        "pages": (offset, _MEMORIES_A_PAGE, len(memories)),
    }


def _bars(per_day: dict[str, int]) -> list[tuple[date, date, int]]:
    """Return the first day, last day and memories of equal spans, up to the last day on which anything was learned."""
    days = {date.fromisoformat(day).toordinal(): count for day, count in per_day.items()}
    end, step = max(days), (max(days) - min(days)) // _MOST_BARS + 1
    ends = range(end, max(0, min(min(days) - 1, end - _FEWEST_BARS)), -step)
    spans = [(max(1, last - step + 1), last) for last in reversed(ends)]
    return [
        (date.fromordinal(first), date.fromordinal(last), sum(n for day, n in days.items() if first <= day <= last))
        for first, last in spans
    ]


def totals(rows: Iterable[Learned], by: Literal["day", "category", "source", "status"]) -> dict[str, int]:
    """Return the number of memories for each value, the commonest first."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[getattr(row, by)] += row.memories
    return dict(counts.most_common())


@screen("/inbox", "inbox.html")
def inbox(request: Request, memory: CallersMemory, again: bool = False, limit: Limit = 20) -> Values:
    queue, survey = waiting(memory), _survey_of(memory.path)
    is_running = survey.renew(memory, asked=again)
    return {
        "rules": [entry for entry in queue if is_rule(entry[1])],
        "proposals": [entry for entry in queue if not is_rule(entry[1])],
        "review_hash": review_hash,
        "effects": partial(_effects, memory),
        "comparison": "running" if is_running else "done" if survey.report else "not begun",
        "degraded": survey.report and survey.report.degraded,
        **{name: list(islice(survey.unsettled(memory, kinds), limit + 1)) for name, kinds in _GROUPS.items()},
    }


def _effects(store: Recall, scope: str, proposal: Memory) -> dict[str, Related]:
    """Return the memories that accepting a proposal hides, and those that it is like, by their ids."""
    named = [found for name in proposal.supersedes if (found := look_up(store, name))]
    keyed = store.list(key=proposal.key, scope="global" if scope == "global" else "project") if proposal.key else []
    hidden = [related(each, "") for each in (*named, *keyed)] + [later for each in named for later in each.history]
    alike = {each.id: each for each in itself.similar} if (itself := look_up(store, proposal.id)) else {}
    return alike | {each.id: each._replace(kind="hidden") for each in hidden if each.status == "active"}


class _Survey:
    """The latest report of `consolidate`, which is made in the background."""

    def __init__(self) -> None:
        self.report: Consolidation | None = None
        self._began, self._running = datetime.now(UTC), threading.Lock()
        self._compared: list[Learned] | None = None
        """What the store held at a survey that was too slow to repeat for nothing."""

    def renew(self, memory: Recall, *, asked: bool) -> bool:
        """Start another if it is due, wait a moment, and return whether it is still running."""
        held = memory.timeline()
        is_due = asked or (held != self._compared and sum(row.memories for row in held) <= _MOST_COMPARED_UNASKED)
        if is_due and self._running.acquire(blocking=False):
            threading.Thread(target=self._make, args=[memory, held], daemon=True).start()  # Ctrl-C need not wait.
        if is_done := self._running.acquire(timeout=_QUICK_SECONDS):
            self._running.release()
        return not is_done

    def _make(self, memory: Recall, held: list[Learned]) -> None:
        began = datetime.now(UTC)
        try:
            self.report, self._began = memory.consolidate(), began
        except (RecallError, OSError) as error:
            self.report = Consolidation([], [], by_meaning=False, degraded=redact_message(str(error), memory))
        finally:
            self._compared = held if (datetime.now(UTC) - began).total_seconds() > _QUICK_SECONDS / 2 else None
            self._running.release()

    def unsettled(self, memory: Recall, kinds: Sequence[str]) -> Iterator[tuple[Suggestion, list[Details]]]:
        """Yield the findings whose memories are as they were found, and that the user has not answered since."""
        for finding in (each for each in (self.report.findings if self.report else ()) if each.kind in kinds):
            found = [each for name in finding.ids if (each := look_up(memory, name)) and each.status == "active"]
            if list(map(opening, found)) == finding.texts:
                since = max(each.created or self._began for each in found) if found[1:] else self._began
                if not all(any(it.action == "confirm" and it.at >= since for it in each.events) for each in found):
                    yield finding, found


@lru_cache(maxsize=8)
def _survey_of(store: Path) -> _Survey:
    return _Survey()


@screen("/recalls", "recalls.html")
def recalls(
    request: Request,
    memory: CallersMemory,
    only: Literal["", "told", "silent", "marked", "unmarked"] = "",
    offset: Offset = 0,
) -> Values:
    logged = memory.recalls()
    chosen = [
        each
        for each in logged
        if only in ("", "told" if each.ids or each.text else "silent", "marked" if each.verdict else "unmarked")
    ]
    return {
        "is_empty": not logged,
        "recalls": chosen[offset : offset + _RECALLS_A_PAGE],
        "look_up": cache(lambda name: look_up(memory, name)),
        "tuning": memory.tuning(),
        "pages": (offset, _RECALLS_A_PAGE, len(chosen) - offset),
    }


@screen("/recalls/missing", "missing.html")
def missing(request: Request, memory: CallersMemory, id: str, q: Words = "") -> Values:
    """Ask which memory should have been told."""
    recall = next((each for each in memory.recalls() if each.id == id), None)
    if recall is None:
        raise NotFoundError("this recall is no longer in the log; choose another")
    words = q.strip() or recall.query
    return {"recall": recall, "words": words or "", "hits": memory.search(words, _CHOICES).hits if words else []}


@screen("/overview", "overview.html")
def overview(request: Request, memory: CallersMemory) -> Values:
    rows, times = memory.timeline(), Counter(memory.times_told())
    week_ago = datetime.now(UTC) - timedelta(days=7)
    most = ((found, count) for name, count in times.most_common() if (found := look_up(memory, name)))
    newest = memory.list(scope="project", limit=len(times) + _LISTED) if times else []
    return {
        "categories": totals((row for row in rows if row.status == "active"), "category"),
        "this_week": sum(row.memories for row in rows if row.day > f"{week_ago:%Y-%m-%d}"),
        "rules": sorted(memory.list(category=RULE), key=lambda each: -times[each.id]),
        "times": times,
        "recalls": memory.recalls(),
        "most": list(islice(most, _LISTED)),
        "never": [each for each in newest if each.id not in times][:_LISTED],
        "address": f"http://{request.headers['host']}",
        "agent_token": request.app.state.tokens.agent,
    }


@screen("/overview/indexing", "indexing.html")
def indexing(request: Request, memory: CallersMemory) -> Values:
    return {"status": memory.status()}


@screen("/overview/health", "health.html")
def health(request: Request, memory: CallersMemory) -> Values:
    """Show the doctor's findings. It reads the whole index, so the overview does not wait for it."""
    findings = [*memory.doctor(), *install.findings(memory)]
    return {"findings": sorted(findings, key=lambda each: each.level == "ok")}


@lru_cache(maxsize=16)
def _steps_of(click: str) -> list[Callable[[], None]]:
    """Return the functions that take back what one click has changed. The page's script names its clicks."""
    return []


def _offer(operation: Callable[..., object]) -> None:
    """Serve a change. Unlike the API's, it can be undone, and can reach the global store."""
    arguments: Any = body_of(operation.__name__, parameters(operation).values())

    def change(memory: CallersMemory, body: arguments, click: str, scope: str = "project") -> object:
        store = Recall(global_store(), background="process") if scope == "global" else memory
        recording = undo_steps.set(_steps_of(click))
        try:
            return operation(store, **body.given())
        finally:
            undo_steps.reset(recording)
            store.catch_up()

    router.add_api_route(f"/api/page/{operation.__name__}", in_thread(change, as_json), methods=["POST"])


def _undo(memory: CallersMemory, click: str) -> None:
    if not (steps := _steps_of(click)):
        raise NotFoundError("this can no longer be undone; change the memory by hand")
    while steps:
        steps.pop()()


for _operation in (Recall.add, Recall.edit, Recall.review):
    _offer(_operation)
router.add_api_route("/api/page/undo", in_thread(_undo, as_json), methods=["POST"])
