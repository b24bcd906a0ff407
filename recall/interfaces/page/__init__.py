"""The page. Its screens only read: their buttons and forms call `changing`, or the API."""

from recall.interfaces.page import browsing, changing, reviewing

ROUTERS = [browsing.router, reviewing.router, changing.router]
