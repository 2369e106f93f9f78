"""What SQL alone cannot say: critical paths, replays, the diagnosis and diffs."""
