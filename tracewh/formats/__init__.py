"""Bytes to Arrow batches of one schema."""
