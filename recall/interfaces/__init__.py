"""The ways in: the command, MCP, HTTP, the page and the hook. Each is thin, and calls only `Recall`."""
