"""Results as traces that Perfetto opens."""
