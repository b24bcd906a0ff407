"""An OpenAI-compatible server that the user has named. No other module sends a user's text anywhere."""

import os
import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from platformdirs import user_data_path

from indexer.errors import RecallError, UsageError

Messages = list[dict[str, str]]

_DEFAULT_SECONDS = 60
_QUOTED_CHARS = 200
_REFUSALS = (400, 413, 422)


class EndpointError(RecallError):
    """The model's server is down, slow, busy or wrongly named."""


class BadReplyError(EndpointError):
    """The model was reached, but refused this request or gave nothing usable."""


class Reply(NamedTuple):
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    is_cut_short: bool = False


@dataclass(frozen=True)
class Endpoint:
    prefix: str
    """How its settings begin, as in RECALL_LLM_URL."""
    url: str
    model: str
    key: str = field(repr=False)
    seconds: float

    @classmethod
    def named(cls, kind: Literal["llm", "embed"]) -> Self | None:
        """Return the endpoint in the environment or the user's settings. A store's config is never asked."""
        prefix, path = f"RECALL_{kind.upper()}", user_data_path("recall") / "settings.toml"
        try:
            given = dict(tomllib.loads(path.read_text("utf-8-sig")).get(kind, {})) if path.is_file() else {}
            if os.environ.get(f"{prefix}_URL") not in (None, given.get("url")):
                given = {}  # One server's key must not go to another.
            for name in ("url", "model", "key", "timeout"):
                given[name] = str(os.environ.get(f"{prefix}_{name.upper()}", given.get(name, ""))).strip()
            seconds = float(given["timeout"] or _DEFAULT_SECONDS)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{prefix}_TIMEOUT or [{kind}] in {path} is wrong ({error}); correct it") from None
        return cls(prefix, given["url"].rstrip("/"), given["model"], given["key"], seconds) if given["url"] else None

    def chat(self, messages: Messages, schema: dict[str, Any]) -> Reply:
        """Return the model's next message. A server that can is told to keep it to this JSON schema."""
        plain = {"model": self.model, "messages": messages}
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        try:
            body = self._post("chat/completions", plain | {"temperature": 0, "response_format": form}, retries=1)
        except BadReplyError:  # Some servers know no schemas, and some models no temperature.
            body = self._post("chat/completions", plain, retries=1)
        try:
            choice, usage = body["choices"][0], body.get("usage") or {}
            tokens = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
            text = str(choice["message"]["content"] or "")
            return Reply(text, next(tokens), next(tokens), choice.get("finish_reason") == "length")
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._error("did not answer with a chat completion") from None

    def embed(self, model: str, texts: list[str], within: float | None) -> list[list[float]]:
        """Return a vector for each text. With `within`, try once and wait only so many seconds."""
        body = self._post("embeddings", {"model": model, "input": texts}, retries=0 if within else 4, seconds=within)
        try:
            rows = {row["index"]: row["embedding"] for row in body["data"]}
            return [rows[at] for at in range(len(texts))]
        except (LookupError, TypeError):
            raise self._error("did not answer with a vector for each text") from None

    def _post(self, path: str, body: dict[str, Any], *, retries: int, seconds: float | None = None) -> Any:
        import httpx2

        seconds = seconds or self.seconds
        try:
            response = self._send(path, body, retries, seconds)
        except httpx2.TimeoutException:
            raise self._error(f"gave no answer in {seconds:g} s", f"check it, or {self.prefix}_TIMEOUT") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise self._error(f"cannot be reached ({error})", f"start it, or correct {self.prefix}_URL") from None
        if not response.is_success:
            status, said = response.status_code, " ".join(response.text.split())
            remedies = {401: f"check {self.prefix}_KEY", 429: "it limits the rate, so try later"}
            remedy = "see its log" if response.is_server_error else remedies.get(status)
            kind = BadReplyError if status in _REFUSALS else EndpointError
            raise kind(self._error(f"answered {status} ({self._keyless(said)[:_QUOTED_CHARS]})", remedy))
        try:
            return response.json()
        except ValueError:
            raise self._error("did not answer with JSON") from None

    def _send(self, path: str, body: dict[str, Any], retries: int, seconds: float) -> Any:
        """Return the last response. Importing `openai`, which does the retrying, would use up a hook's time."""
        import httpx2

        if not retries:
            headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
            return _http().post(f"{self.url}/{path}", json=body, headers=headers, timeout=seconds)
        try:
            import openai
        except ImportError:
            raise EndpointError(f"{self.prefix}_URL needs the `openai` package; install Recall's `llm` extra") from None
        # The key and account that the environment holds for OpenAI itself are not for this server.
        client = openai.OpenAI(
            base_url=self.url, api_key=self.key or "none", timeout=seconds, max_retries=retries, http_client=_http()
        )
        client.organization = client.project = None
        try:
            return client.post(path, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            raise error.__cause__ or httpx2.ConnectError(str(error)) from None

    def _error(self, problem: str, remedy: str | None = None) -> EndpointError:
        remedy = remedy or f"check the model's name, and that {self.prefix}_URL is a base URL such as …/v1"
        host = self.url.split("://")[-1].partition("/")[0].rpartition("@")[2]
        return EndpointError(self._keyless(f"the server at {host} {problem}; {remedy}"))

    def _keyless(self, text: str) -> str:
        return text.replace(self.key, "[KEY]") if self.key else text


@cache
def _http() -> Any:
    """Return the shared client. It follows no redirect, and sends nothing for this machine through a proxy."""
    import httpx2

    def mend_status(response: httpx2.Response) -> None:
        # llama.cpp reports a text that is too long as its own fault, which would be tried again in vain.
        if response.status_code == 500 and b"too large to process" in response.read():
            response.status_code = 413

    direct = {f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")}
    return httpx2.Client(follow_redirects=False, mounts=direct, event_hooks={"response": [mend_status]})
