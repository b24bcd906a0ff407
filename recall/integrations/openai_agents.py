"""The MCP server's tools, for the OpenAI Agents SDK and without a server."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.types import CallToolResult, TextContent

from indexer.errors import RecallError
from recall.api import Recall, redact_message
from recall.context.render import escape
from recall.integrations import needing
from recall.interfaces.mcp import Tools

with needing("openai-agents"):
    from agents import Tool, function_tool


def recall_tools(memory: Recall) -> list[Tool]:
    """Return tools that read and write this store, or this namespace, with an agent's rights."""
    memory = memory.for_agent("openai-agents")
    tools = Tools(memory)
    chosen: list[Callable[..., CallToolResult]] = [
        tools.search,
        tools.context,
        tools.get,
        tools.remember,
        tools.archive,
    ]
    return [function_tool(_as_text(tool, memory), name_override=f"memory_{tool.__name__}") for tool in chosen]


def _as_text(tool: Callable[..., CallToolResult], memory: Recall) -> Callable[..., str]:
    @wraps(tool)
    def call(*arguments: Any, **options: Any) -> str:
        try:
            return "".join(part.text for part in tool(*arguments, **options).content if isinstance(part, TextContent))
        except (RecallError, OSError) as error:
            return f"error: {escape(redact_message(str(error), memory))}"
        finally:
            memory.catch_up()

    call.__annotations__ = tool.__annotations__ | {"return": str}
    return call
