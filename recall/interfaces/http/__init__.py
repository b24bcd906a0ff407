"""`recall serve`: a page for the user, and a JSON API and MCP for programs."""
