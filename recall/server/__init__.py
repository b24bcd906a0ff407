"""`recall mcp`: the memory as tools for an agent."""
