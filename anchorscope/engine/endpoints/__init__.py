"""Models behind an OpenAI-style HTTP API."""
