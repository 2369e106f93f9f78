"""The layout on disk, commits, table schemas, the library of views, and queries."""
