"""One memory, and the form that adds, edits or supersedes one."""

from fastapi import APIRouter, Request

from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page import prose
from recall.interfaces.page.screen import Addresses, look_up, screen, show
from recall.results import opening

router = APIRouter()

_MOST_LINKS = 50
_TURNS_AROUND = 2


@screen(router, "/memory")
def details(request: Request, memory: CallersMemory, id: str, q: str = "", line: int | None = None) -> str:
    found = memory.get(id)
    if found.thread:
        found = memory.get(id, around=_TURNS_AROUND)
    return show(
        request,
        memory,
        "memory.html",
        memory=found,
        name=prose.unformatted(found.title or opening(found)),
        body=prose.rendered(found, Addresses(request).memory, q, line if line and line > found.line else None),
        links=[(link, look_up(memory, link.to)) for link in found.links[:_MOST_LINKS]],
    )


@screen(router, "/edit")
def edit(request: Request, memory: CallersMemory, id: str) -> str:
    return show(request, memory, "form.html", action="edit", memory=memory.get(id), text="")


@screen(router, "/supersede")
def supersede(request: Request, memory: CallersMemory, id: str) -> str:
    return show(request, memory, "form.html", action="supersede", memory=memory.get(id), text="")


@screen(router, "/new")
def new(request: Request, memory: CallersMemory, text: str = "") -> str:
    return show(request, memory, "form.html", action="add", memory=None, text=text)
