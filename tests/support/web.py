"""Runs `recall serve`'s app on a port of its own, and talks to it."""

import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
import uvicorn

from recall.interfaces.serve import Tokens, configure


@dataclass
class Server:
    url: str
    tokens: Tokens
    owner: httpx2.Client
    agent: httpx2.Client
    stranger: httpx2.Client
    app: object


def client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120)


@contextmanager
def serving(memory):
    tokens = Tokens.for_this_run()
    server = uvicorn.Server(configure(memory, tokens))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with client(url, tokens.owner) as owner, client(url, tokens.agent) as agent, client(url) as stranger:
                yield Server(url, tokens, owner, agent, stranger, server.config.app)
        finally:
            server.should_exit = True
            thread.join(30)
