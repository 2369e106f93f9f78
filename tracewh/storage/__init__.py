"""The layout of a warehouse, its schemas and its commits, on disk or in S3."""
