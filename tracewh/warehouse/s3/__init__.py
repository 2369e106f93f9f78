"""Warehouses and traces in an S3 object store. Only `address` loads without the extra."""
