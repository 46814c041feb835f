"""The risk card: an MCP App that shows an assessment in the chat."""
