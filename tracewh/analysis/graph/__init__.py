"""The dependency graph of a window of a trace, its longest path, and replays."""
