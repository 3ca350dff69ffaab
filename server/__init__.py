"""HTTP API, web pages, MCP and workers."""
