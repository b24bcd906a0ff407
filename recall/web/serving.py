"""Listens on loopback, and shows the user the way in."""

import errno
import os
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from indexer.errors import RecallError
from recall.api import Recall
from recall.web.app import create
from recall.web.guard import Tokens
from recall.web.templating import render

USUAL_PORT = 7325
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 5
_SECONDS_TO_OPEN = 60


def serve(memory: Recall, port: int | None, announce: Callable[[str, Tokens], None]) -> None:
    """Serve until the process is interrupted. `announce` gets the address once connections are accepted."""
    tokens = Tokens.for_this_run()
    memory.name  # noqa: B018 - a missing or unusable store is an error now, and not on every page
    config = uvicorn.Config(
        create(memory, tokens),
        ws="none",
        proxy_headers=False,
        # An address holds a query, which may hold a secret.
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    with _listen(port) as listener:
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}", tokens)
        uvicorn.Server(config).run([listener])


def open_in_browser(link: str) -> None:
    """Open a link by way of a private file, because other users of the machine can read a command's arguments."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return  # A text browser would take over the terminal.
    folder = tempfile.TemporaryDirectory(prefix="recall-")
    page = Path(folder.name, "open.html")
    page.write_text(render("opening.html", link=link), "utf-8")
    for task in (
        threading.Thread(target=webbrowser.open, args=[page.as_uri()]),
        threading.Timer(_SECONDS_TO_OPEN, folder.cleanup),
    ):
        task.daemon = True
        task.start()


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:  # Probably by another project's page.
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise RecallError(f"port {port} cannot be used ({cause}); choose another, or give --port 0") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
