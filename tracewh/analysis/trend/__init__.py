"""Step time over many runs: where its level changed, and what moved."""
