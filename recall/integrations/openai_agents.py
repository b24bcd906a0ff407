"""The MCP server's tools, for the OpenAI Agents SDK and without a server."""

from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import TextContent

from recall.api import Recall
from recall.arguments import taking
from recall.integrations import needing
from recall.interfaces import mcp

with needing("openai-agents"):
    from agents import Tool, function_tool


def recall_tools(memory: Recall) -> list[Tool]:
    """Return tools that read and write this store, or this namespace, with an agent's rights."""
    memory = memory.for_agent("openai-agents")
    return [_for_the_sdk(tool, memory) for tool in mcp.TOOLS if tool.name != "status"]


def _for_the_sdk(tool: mcp.Tool, memory: Recall) -> Tool:
    function = tool.of(memory)

    def call(**arguments: Any) -> str:
        try:
            return "".join(part.text for part in function(**arguments).content if isinstance(part, TextContent))
        except ToolError as error:
            return f"error: {error}"

    return function_tool(
        taking(call, tool.parameters, str), name_override=f"memory_{tool.name}", description_override=tool.description
    )
