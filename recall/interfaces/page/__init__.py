"""The screens. They only read: their buttons and forms call the API."""

from recall.interfaces.page import inbox, memory, overview, recalls, search, timeline

ROUTERS = [screen.router for screen in (search, memory, timeline, inbox, recalls, overview)]
