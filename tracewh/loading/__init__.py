"""Find files, assign run and rank, link events and write partitions."""
