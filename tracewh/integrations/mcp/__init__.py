"""Serve a warehouse to a coding agent, by the Model Context Protocol."""
