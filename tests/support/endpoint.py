"""Stand-ins for the user's models: a scripted server on loopback, and a function."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


def completion(content, finish_reason="stop"):
    text = content if isinstance(content, str) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


class Server(ThreadingHTTPServer):
    """It answers with the (status, body) pairs of `script`, or what a function there returns, and then as a model."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.headers = [], [], []
        self.weights, self.longest = 0, 10_000
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    @property
    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def answer(self, request):
        self.requests.append(request)
        if self.script:
            step = self.script.pop(0)
            return step(request) if callable(step) else step
        if "messages" in request:
            return completion(small_mind(request["messages"]))
        if max(map(len, request["input"])) > self.longest:
            return 500, {"error": "input is too large to process"}  # As llama.cpp says it.
        rows = [{"index": at, "embedding": self._vector(text)} for at, text in enumerate(request["input"])]
        return 200, {"data": rows[::-1]}

    def _vector(self, text):
        places = [zlib.crc32(f"{self.weights} {word}".encode()) % 64 for word in ["", *text.lower().split()]]
        return np.bincount(places, minlength=64).tolist()

    def handle_error(self, *_):
        """A client that has given up waiting is no fault."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        status, body = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def small_mind(messages):
    """A language model that knows of one thing: where somebody lives, which is the last word that they say of it."""
    data = json.loads(messages[-1]["content"])
    if "turns" in data:
        said = [each for each in data["turns"] if " live in " in each["text"] or " moved to " in each["text"]]
        texts = {each["turn"]: f"I live in {each['text'].split()[-1].strip('.!')}." for each in said}
        facts = [{"text": it, "category": "fact", "turns": [n], "when": ["my home town"]} for n, it in texts.items()]
        reply = {"facts": facts}
    elif "facts" in data:
        reply = {"verdicts": list(map(_verdict, data["facts"]))}
    elif "memories" in data:
        homes = [each for day in data["memories"] for each in day["passages"] if " live in " in each[2]][-1:]
        reply = {"answer": homes and homes[0][2], "sources": [each[0] for each in homes], "known": bool(homes)}
        reply["answer"] = reply["answer"] or None
    elif "rules" in data:
        reply = {"rules": [{"rule": each["rule"], "when": ["ship it"]} for each in data["rules"]]}
    else:
        reply = {"queries": ["I live in"], "correct": str(data.get("expected")) in data.get("answer", "")}
    return json.dumps(reply)


def _verdict(fact):
    homes = {each["memory"]: each["text"] for each in fact["near"] if each["text"].startswith("I live in ")}
    same = next((number for number, text in homes.items() if text == fact["text"]), None)
    return {"fact": fact["fact"], "repeats": same, "replaces": [number for number in homes if number != same]}
