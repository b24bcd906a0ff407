"""The screens. They only read: their buttons and forms call the API."""

from recall.interfaces.page import browsing, reviewing

ROUTERS = [browsing.router, reviewing.router]
